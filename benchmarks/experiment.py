"""Runs one of benchmarks/experiments on the corpora in DATA_FOLDER, which the files call `data`."""

import argparse
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

EXPERIMENTS = Path(__file__).parent / "experiments"
TRAINING_PAIRS = 500
NOT_ENGLISH = "wikinews_ja"
JAPANESE_TARGET_PAIRS = 500
FEW_PAIRS = {"train": 100, "validation": 24, "test": 200, "unlabelled": 600}


def lay_out(target: str, data: Path, folder: Path) -> None:
    """A target with few training pairs, and every other English corpus as the pool."""
    rows = pl.read_parquet(data / f"{target}.parquet")
    few = rows.filter(split="train").sample(TRAINING_PAIRS, seed=0)
    pl.concat([few, rows.filter(pl.col("split") != "train")]).write_parquet(
        folder / "target.parquet"
    )
    (folder / "pool").mkdir()
    for file in data.glob("*.parquet"):
        if file.stem not in (target, NOT_ENGLISH):
            (folder / "pool" / file.name).symlink_to(file)


def divide_japanese(data: Path, folder: Path) -> None:
    """There is only one Japanese corpus, so a random part of it is the target and the rest pool."""
    rows = pl.read_parquet(data / f"{NOT_ENGLISH}.parquet").sample(fraction=1, shuffle=True, seed=0)
    folder.mkdir()
    rows[:JAPANESE_TARGET_PAIRS].write_parquet(folder / "target.parquet")
    rows[JAPANESE_TARGET_PAIRS:].write_parquet(folder / "pool.parquet")


def divide_few(data: Path, corpus: str, folder: Path) -> None:
    """A file for each of FEW_PAIRS, drawn at random. The unlabelled one has no summaries."""
    file = next(data.parent.glob(f"*corpora/{corpus}.parquet"))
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
    parser.add_argument("--target", default="cnn", help="for the files whose name has TARGET")
    options = parser.parse_args()
    data, text = options.data_folder.resolve(), (EXPERIMENTS / f"{options.name}.yaml").read_text()
    with TemporaryDirectory() as folder:
        experiment = Path(folder, f"{options.name}.yaml")
        experiment.write_text(text.replace("TARGET", options.target))
        Path(folder, "data").symlink_to(data)
        if "TARGET" in text:
            lay_out(options.target, data, Path(folder))
        if options.name == NOT_ENGLISH:
            divide_japanese(data, Path(folder, "japanese"))
        for corpus in set(re.findall(r"few/(\w+)/", text)):
            divide_few(data, corpus, Path(folder, "few", corpus))
        sys.exit(subprocess.run([sys.executable, "-m", "sumsift", "run", experiment]).returncode)


if __name__ == "__main__":
    main()
