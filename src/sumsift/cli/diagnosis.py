"""What `sumsift doctor` checks: the device, the disk, the servers, and a short run of a model."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import httpx
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import torch

from sumsift.core import progress
from sumsift.core.loopback import is_loopback
from sumsift.models.base import Model
from sumsift.networks.device import describe
from sumsift.training.data import TrainingData, TrainingJob

PAIRS, DOCUMENT_WORDS, SUMMARY_WORDS = 8, 120, 15
_TEXT = "the town council voted on a new bridge and will close its old school in spring"


@dataclass(frozen=True)
class ShortRun:
    seconds_per_update: float  # the fastest one, with its checkpoint if each has one
    seconds_per_summary: float
    peak_bytes: int  # on a GPU, what PyTorch allocated; else this process's memory


def machine(device: str, home: Path) -> dict[str, str]:
    existing = next(folder for folder in (home, *home.absolute().parents) if folder.exists())
    return {
        "Device": describe(device),
        "PyTorch": f"{torch.__version__}, CUDA {torch.version.cuda or 'none'}",
        "NVIDIA driver": _driver(),
        "CPU": f"{os.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB of memory",
        "Disk": f"{shutil.disk_usage(existing).free / 2**30:.1f} GiB free for {home}",
    }


def server_problem(health_url: str) -> str | None:
    """Why the server is not well. It never holds the address, which may have a password."""
    try:
        response = httpx.get(health_url, timeout=10, trust_env=not is_loopback(health_url))
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return f"it does not answer ({type(error).__name__})"
    return None if response.is_success else f"it answers with status {response.status_code}"


def try_model(model: Model, device: str) -> ShortRun:
    """Train it as its settings say, save it, load it, and summarise with it."""
    rng = Random(0)
    words = [rng.choices(_TEXT.split(), k=DOCUMENT_WORDS) for _ in range(PAIRS)]
    documents = [" ".join(row) for row in words]
    summaries = [" ".join(row[:SUMMARY_WORDS]) for row in words]
    times: list[float] = []
    memory: list[int] = []

    @contextmanager
    def watch(unit: str, total: int | None) -> Iterator[progress.Advance]:
        def advance(done: int) -> None:
            if unit.endswith("steps"):
                times.append(time.perf_counter())
            memory.append(psutil.Process().memory_info().rss)

        yield advance

    if is_gpu := torch.device(device).type == "cuda":
        torch.cuda.init()
        torch.cuda.reset_peak_memory_stats(device)
    with TemporaryDirectory() as scratch, progress.shown_by(watch):
        shard, out = Path(scratch, "pairs.parquet"), Path(scratch, "model")
        pq.write_table(pa.table({"document": documents, "summary": summaries}), shard)
        out.mkdir()
        data = TrainingData([[shard]], [shard], [])
        model.train(TrainingJob(data, 0, out, Path(scratch, "checkpoints"), device))
        summariser = model.load(out, device)
        began = time.perf_counter()
        summariser.summarise(documents, model.decode)
        summarising = time.perf_counter() - began
    update = min(later - earlier for earlier, later in pairwise(times))
    peak = torch.cuda.max_memory_allocated(device) if is_gpu else max(memory)
    return ShortRun(update, summarising / PAIRS, peak)


def _driver() -> str:
    if not shutil.which("nvidia-smi"):
        return "none"
    command = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    return (done.stdout + done.stderr).strip().partition("\n")[0]
