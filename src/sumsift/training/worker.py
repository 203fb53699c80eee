"""One of the processes that `processes.py` starts. It reports over its standard output."""

import os
import pickle
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from threading import Thread

from sumsift import progress
from sumsift.errors import InputError


def main(job: Path, device: str) -> None:
    channel = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a reward prints must stay out of the reports
    watcher = Thread(target=_end_with_parent)
    watcher.start()

    def report(kind: str, content: object) -> None:
        channel.write(pickle.dumps((kind, content)))
        channel.flush()

    @contextmanager
    def display(unit: str, total: int | None) -> Iterator[progress.Advance]:
        report("bar", (unit, total))
        yield lambda done: report("advance", done)

    is_first = os.environ["RANK"] == "0"
    try:
        _meet(job.with_name("meeting"), device)
        with progress.shown_by(display) if is_first else nullcontext():
            outcome = pickle.loads(job.read_bytes())()
        if is_first:
            report("outcome", outcome)
    except InputError as error:
        report("error", InputError(str(error)))
    except BaseException:
        report("error", RuntimeError(f"A training process failed:\n{traceback.format_exc()}"))
    watcher.join()  # leaving now would make the others fail too, and hide the cause


def _meet(file: Path, device: str) -> None:
    """Through a file, because PyTorch's usual meeting point listens on every interface."""
    from torch import distributed

    distributed.init_process_group(
        "gloo" if device == "cpu" else "nccl",
        init_method=file.as_uri(),
        rank=int(os.environ["RANK"]),
        world_size=int(os.environ["WORLD_SIZE"]),
    )


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
