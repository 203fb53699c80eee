"""Child processes that cannot outlive sumsift, even if it is killed.

This file, run as a script, stands between sumsift and the child. It holds one end of a pipe,
which closes however sumsift ends, and then stops the child and all that the child started.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

_GRACE_SECONDS = 3

OWN_GROUP: dict[str, Any] = {"start_new_session": True}
if sys.platform == "win32":
    OWN_GROUP = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}


@contextmanager
def child_process(
    command: Sequence[str], environment: Mapping[str, str], log: Path
) -> Iterator["subprocess.Popen[bytes]"]:
    """Run the command until the block ends. What it yields ends with the command."""
    with (
        log.open("ab") as output,
        subprocess.Popen(
            [sys.executable, "-P", __file__, *command],
            env={**os.environ, **environment},
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            **OWN_GROUP,  # Ctrl-C is for sumsift, which still has things to report
        ) as process,
    ):
        yield process


def _guard(command: Sequence[str]) -> None:
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    descendants: list[psutil.Process] = []

    def stop_when_released() -> None:
        sys.stdin.buffer.read()
        with suppress(psutil.Error):
            descendants.extend(psutil.Process(child.pid).children(recursive=True))
        child.terminate()
        with suppress(subprocess.TimeoutExpired):
            child.wait(_GRACE_SECONDS)
        child.kill()

    threading.Thread(target=stop_when_released, daemon=True).start()
    child.wait()
    if hasattr(os, "killpg"):
        os.killpg(0, signal.SIGKILL)  # this process group: whatever the child left, and this script
    for process in descendants:  # on Windows
        with suppress(psutil.Error):
            process.kill()
    os._exit(0)  # an orderly exit would wait for the thread that reads the pipe


if __name__ == "__main__":
    _guard(sys.argv[1:])
