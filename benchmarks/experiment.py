"""Runs one of benchmarks/experiments. Its `data` is DATA_FOLDER, which has folders of corpora."""

import argparse
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

EXPERIMENTS = Path(__file__).parent / "experiments"
JAPANESE = "wikinews_ja"
JAPANESE_TARGET_PAIRS = 500
FEW_PAIRS = {"train": 100, "validation": 24, "test": 200, "unlabelled": 600}


def divide_japanese(data: Path, folder: Path) -> None:
    """There is only one Japanese corpus, so a random part of it is the target and the rest pool."""
    rows = pl.read_parquet(data / "corpora" / f"{JAPANESE}.parquet")
    rows = rows.sample(fraction=1, shuffle=True, seed=0)
    folder.mkdir()
    rows[:JAPANESE_TARGET_PAIRS].write_parquet(folder / "target.parquet")
    rows[JAPANESE_TARGET_PAIRS:].write_parquet(folder / "pool.parquet")


def divide_few(data: Path, corpus: str, folder: Path) -> None:
    """A file for each of FEW_PAIRS, drawn at random. The unlabelled one has no summaries."""
    file = next(data.glob(f"*corpora/{corpus}.parquet"))
    rows = pl.read_parquet(file).select("id", "document", "summary")
    rows = rows.unique("document", keep="first", maintain_order=True)
    rows = rows.sample(fraction=1, shuffle=True, seed=0)
    folder.mkdir(parents=True)
    for name, count in FEW_PAIRS.items():
        part, rows = rows[:count], rows[count:]
        part.drop(["summary"] * (name == "unlabelled")).write_parquet(folder / f"{name}.parquet")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=sorted(file.stem for file in EXPERIMENTS.glob("*.yaml")))
    parser.add_argument("data_folder", type=Path)
    options = parser.parse_args()
    data, text = options.data_folder.resolve(), (EXPERIMENTS / f"{options.name}.yaml").read_text()
    with TemporaryDirectory() as folder:
        experiment = Path(folder, f"{options.name}.yaml")
        experiment.write_text(text)
        Path(folder, "data").symlink_to(data)
        if options.name == JAPANESE:
            divide_japanese(data, Path(folder, "japanese"))
        for corpus in set(re.findall(r"few/(\w+)/", text)):
            divide_few(data, corpus, Path(folder, "few", corpus))
        sys.exit(subprocess.run([sys.executable, "-m", "sumsift", "run", experiment]).returncode)


if __name__ == "__main__":
    main()
