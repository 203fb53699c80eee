"""The cost of checking an artifact against its digest, as ratios within one run.

The artifact is one file of weights, of t5-small's size by default, in the system's file cache.
A process checks it at its first look-up. Later look-ups only see that it has not changed.
"""

import argparse
import os
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from sumsift.storage.manifest import Recipe, Stats
from sumsift.storage.store import Store

SETTLING_SECONDS = 2.1  # a younger file is read at every look-up


def seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def measure(home: Path, megabytes: int) -> tuple[float, float, float]:
    """Seconds to read the file, for the first look-up, and for a later one."""

    def make(out: Path, checkpoints: Path) -> Stats:
        (out / "weights").write_bytes(os.urandom(1_000_000) * megabytes)
        return {}

    store = Store(home, None)
    artifact = store.obtain(Recipe(settings={"kind": "benchmark"}, inputs={}), make)
    file = artifact.folder / "weights"
    file.touch()  # or the digest from the build might serve
    time.sleep(SETTLING_SECONDS)
    first, later = (seconds(lambda: store.find(artifact.key)) for _ in range(2))
    return seconds(file.read_bytes), first, later


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=240)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    runs = []
    for _ in range(arguments.repeats):
        with TemporaryDirectory() as home:
            runs.append(measure(Path(home), arguments.megabytes))
    read, first, later = map(median, zip(*runs, strict=True))
    print("| Step | Seconds | Times reading the file |\n|---|---|---|")
    for name, taken in [("reading", read), ("first look-up", first), ("later look-up", later)]:
        print(f"| {name} | {taken:.4f} | {taken / read:.3f} |")


if __name__ == "__main__":
    main()
