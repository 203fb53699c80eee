"""Running one training function in as many processes as SUMSIFT_PROCESSES asks for.

The launchers of torch and accelerate are not used: their rendezvous listens on every interface,
and their workers outlive a parent that is killed.
"""

import os
import pickle
import socket
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

import torch

from sumsift.core import progress
from sumsift.core.errors import InputError
from sumsift.training.loop import TrainingStats

Message = tuple[str, Any]


def in_processes(train: Callable[[], TrainingStats], device: str) -> TrainingStats:
    """With several processes `train` is pickled, and the first one's stats come back.

    They are new interpreters. A fork hangs once Polars has threads, and `multiprocessing` would
    run the caller's script again.
    """
    count = _process_count(device)
    if count == 1:
        return train()
    messages: SimpleQueue[Message] = SimpleQueue()
    with TemporaryDirectory() as folder, ExitStack() as workers:
        job = Path(folder) / "job.pickle"
        job.write_bytes(pickle.dumps(train))
        for rank in range(count):
            worker = subprocess.Popen(
                [sys.executable, "-P", "-m", "sumsift.training.processes", job, device],
                stdin=subprocess.PIPE,  # closes when this process ends, however it ends
                stdout=subprocess.PIPE,
                env=_environment(rank, count),
                start_new_session=True,  # Ctrl-C is handled here, once
            )
            workers.enter_context(worker)
            listener = Thread(target=_listen, args=(worker, messages), daemon=True)
            listener.start()
            workers.callback(listener.join)
            workers.callback(worker.kill)
        return _stats(messages)


def _process_count(device: str) -> int:
    given = os.environ.get("SUMSIFT_PROCESSES") or "1"
    if not given.isdecimal() or (count := int(given)) < 1:
        raise InputError(f"SUMSIFT_PROCESSES is '{given}'. Set it to a whole number from 1 up.")
    if count > 1 and device != "cpu" and (device != "cuda" or count > torch.cuda.device_count()):
        raise InputError(
            f"SUMSIFT_PROCESSES is {count}, which needs the device 'cpu', or 'cuda' with a GPU for "
            f"each process. The device is '{device}', with {torch.cuda.device_count()} GPUs. "
            "Lower it, or choose GPUs with CUDA_VISIBLE_DEVICES."
        )
    return count


def _environment(rank: int, count: int) -> dict[str, str]:
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    return os.environ | {
        "RANK": str(rank),
        "LOCAL_RANK": str(rank),
        "WORLD_SIZE": str(count),
        "LOCAL_WORLD_SIZE": str(count),
        "GLOO_SOCKET_IFNAME": loopback,
        "NCCL_SOCKET_IFNAME": loopback,
        "OMP_NUM_THREADS": str(max(1, torch.get_num_threads() // count)),
        # A user's own reward is imported from wherever this process found it.
        "PYTHONPATH": os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path),
    }


def _listen(worker: "subprocess.Popen[bytes]", messages: "SimpleQueue[Message]") -> None:
    assert worker.stdout is not None
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            messages.put(pickle.load(worker.stdout))
    status = worker.wait()
    messages.put(("error", RuntimeError(f"A training process ended with status {status}.")))


def _stats(messages: "SimpleQueue[Message]") -> TrainingStats:
    with ExitStack() as bars:
        while True:
            match messages.get():
                case "bar", (unit, total):
                    advance = bars.enter_context(progress.bar(unit, total))
                case "advance", done:
                    advance(done)
                case "stats", TrainingStats() as stats:
                    return stats
                case "error", error:
                    raise error


def _worker(job: Path, device: str) -> None:
    """One of the processes. It reports over its standard output."""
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
        torch.distributed.init_process_group(
            "gloo" if device == "cpu" else "nccl",
            init_method=job.with_name("rendezvous").as_uri(),
            rank=int(os.environ["RANK"]),
            world_size=int(os.environ["WORLD_SIZE"]),
        )
        with progress.shown_by(display) if is_first else nullcontext():
            stats = pickle.loads(job.read_bytes())()
        if is_first:
            report("stats", stats)
    except InputError as error:
        report("error", InputError(str(error)))
    except BaseException:
        report("error", RuntimeError(f"A training process failed:\n{traceback.format_exc()}"))
    watcher.join()  # leaving now would make the others fail too, and hide the cause


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    _worker(Path(sys.argv[1]), sys.argv[2])
