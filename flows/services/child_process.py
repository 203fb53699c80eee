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

_GRACE_SECONDS = 3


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
            start_new_session=True,  # Ctrl-C is for sumsift, which still has things to report
        ) as process,
    ):
        yield process


def _guard(command: Sequence[str]) -> None:
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL)

    def stop_when_released() -> None:
        sys.stdin.buffer.read()
        child.terminate()
        with suppress(subprocess.TimeoutExpired):
            child.wait(_GRACE_SECONDS)
        child.kill()

    threading.Thread(target=stop_when_released, daemon=True).start()
    child.wait()
    os.killpg(0, signal.SIGKILL)  # this process group: whatever the child left, and this script


if __name__ == "__main__":
    _guard(sys.argv[1:])
