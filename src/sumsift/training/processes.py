"""Running one training function in as many processes as SUMSIFT_PROCESSES asks for."""

import os
import pickle
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

import torch

from sumsift import progress
from sumsift.errors import InputError
from sumsift.training.data import Outcome

Message = tuple[str, Any]


def in_processes(train: Callable[[], Outcome], device: str) -> Outcome:
    """With several processes `train` is pickled, and the first one's outcome comes back.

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
                [sys.executable, "-P", "-m", "sumsift.training.worker", job, device],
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
        return _outcome(messages)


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


def _outcome(messages: "SimpleQueue[Message]") -> Outcome:
    with ExitStack() as bars:
        while True:
            match messages.get():
                case "bar", (unit, total):
                    advance = bars.enter_context(progress.bar(unit, total))
                case "advance", done:
                    advance(done)
                case "outcome", Outcome() as outcome:
                    return outcome
                case "error", error:
                    raise error
