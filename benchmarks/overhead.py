"""What bookkeeping costs: a pool in many small files, and a run with nothing to build.

    python benchmarks/overhead.py DATA_FOLDER [--documents N] [--files N]

The pool is that of selection_speed.py, and the experiment is the demo.
"""

import argparse
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from selection_speed import run, write_corpora

SUMSIFT = [sys.executable, "-m", "sumsift"]
DEMO = Path(__file__).resolve().parent.parent / "experiments" / "demo.yaml"
REPEATS = 3


def many_files(data: Path, folder: Path, documents: int, files: int) -> None:
    write_corpora(data, folder, documents)
    lines = [it for file in (folder / "pool").iterdir() for it in file.read_bytes().splitlines()]
    seconds = []
    for count in (1, files):
        (pool := folder / f"in-{count}").mkdir()
        for number in range(count):
            (pool / f"{number}.jsonl").write_bytes(b"\n".join(lines[number::count]))
        select = ["select", "--pool", pool.name, "--target", "target.jsonl", "-n", "1000"]
        line = [*SUMSIFT, *select, "-o", f"{count}.parquet"]
        seconds.append(run(line, folder, str(folder / f"home-{count}"))[0])
    one, many = seconds
    print(f"{files} files: {many / one:.1f} times one file's time ({one:.1f} s)", flush=True)


def nothing_to_build(folder: Path) -> None:
    def seconds(command: str) -> float:
        return run([*SUMSIFT, command, str(DEMO)], folder, str(folder / "home"))[0]

    seconds("run")
    plan, again = (median(seconds(it) for _ in range(REPEATS)) for it in ("plan", "run"))
    print(f"run with nothing to build: {again / plan:.1f} times plan's time ({plan:.1f} s)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--documents", type=int, default=60_000)
    parser.add_argument("--files", type=int, default=500)
    given = parser.parse_args()
    with TemporaryDirectory() as name:
        many_files(given.data_folder, Path(name), given.documents, given.files)
        nothing_to_build(Path(name))


if __name__ == "__main__":
    main()
