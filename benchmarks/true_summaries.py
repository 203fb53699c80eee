"""`sumsift train` beside a plain script: ROUGE, length, speed, and sheets for blind labels.

    python benchmarks/true_summaries.py DATA WORK [--targets NAME ...] [--steps NAME ...]

DATA holds a NAME.parquet for each target, in any of its folders. Every step keeps its result in
WORK. The steps `train` and `predict` are timed, and need an idle machine. Have each sheet in
WORK/sheets labelled, and count the labels with blind_sheet.py.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

import blind_sheet
import numpy as np
import polars as pl

import sumsift
from sumsift.corpus.names import SPLITS
from sumsift.evaluation.style import style

TARGETS = ("dialogsum", "meqsum", "mts_dialog", "xrays")
GIVEN, VALIDATION, TEST, LABELLED = 150, 60, 200, 60
OWN_SPLITS = ("earnings_calls",)  # every other target is divided here


def shuffled(corpus: Path) -> pl.DataFrame:
    rows = pl.read_parquet(corpus).unique("document", keep="first", maintain_order=True)
    return rows[np.random.default_rng(0).permutation(rows.height)]


def split(corpus: Path, work: Path) -> None:
    """Designs are tried on the validation pairs. `train` and the script get only the given ones."""
    if work.name in OWN_SPLITS:
        parts = [pl.read_parquet(corpus).filter(split=name) for name in SPLITS]
    else:
        rows = shuffled(corpus)
        parts = [rows[:GIVEN], rows[GIVEN:][:VALIDATION], rows[GIVEN + VALIDATION :][:TEST]]
    work.mkdir(parents=True, exist_ok=True)
    for name, part in zip(("given", "validation", "test"), parts, strict=True):
        if not (work / f"{name}.parquet").exists():
            part.select("id", "document", "summary").write_parquet(work / f"{name}.parquet")


def script(work: Path) -> None:
    if not (work / "script.parquet").exists():
        files = [work / f"{name}.parquet" for name in ("given", "test", "script")]
        program = Path(__file__).with_name("plain_script.py")
        subprocess.run([sys.executable, program, *files], check=True)


def train(work: Path) -> None:
    _timed(work, "train", "given.parquet", "-o", "model")


def predict(work: Path) -> None:
    _timed(work, "summarize", "model", "test.parquet", "-o", "train.parquet")


def _timed(work: Path, command: str, *arguments: str) -> None:
    """Each target is the working folder, and so has a home of its own."""
    if not (file := work / f"{command}.json").exists():
        started = time.monotonic()
        subprocess.run([sys.executable, "-m", "sumsift", command, *arguments], check=True, cwd=work)
        file.write_text(json.dumps({"seconds": time.monotonic() - started}))


def sheet(work: Path) -> None:
    if not (folder := work.parent / "sheets" / work.name).exists():
        systems = [f"{file.stem}={file}" for file in _predictions(work)]
        blind_sheet.write(folder, work / "test.parquet", systems, work / "given.parquet", LABELLED)


def _predictions(work: Path) -> list[Path]:
    return [file for name in ("script", "train") if (file := work / f"{name}.parquet").exists()]


def table(folders: list[Path]) -> None:
    print("| Target | ROUGE-1 | The script's | Difference | Words | Minutes | Seconds each |")
    print("|---" * 7 + "|")
    gains = []
    for work in folders:
        test = pl.read_parquet(work / "test.parquet")
        scored = {file.stem: scored_rows(test, file) for file in _predictions(work)}
        ours, against = scored["train"]["rouge1"], ["", ""]
        if "script" in scored:
            gains.append((ours - scored["script"]["rouge1"]).to_numpy())
            against = [f"{scored['script']['rouge1'].mean():.1f}", interval(gains[-1:])]
        wanted = style(test.with_columns(prediction="summary"))["words"].sum()
        words = f"{style(scored['train'])['words'].sum() / wanted:.0%}"
        training, writing = (
            json.loads((work / f"{it}.json").read_text())["seconds"]
            for it in ("train", "summarize")
        )
        times = f"{training / 60:.1f}", f"{writing / test.height:.2f}"
        print(f"| {' | '.join([work.name, f'{ours.mean():.1f}', *against, words, *times])} |")
    if gains:
        print(f"| Mean | | | {interval(gains)} | | | |")


def scored_rows(test: pl.DataFrame, predictions: Path) -> pl.DataFrame:
    written = pl.read_parquet(predictions)["id", "prediction"]
    rows = sumsift.score(test.join(written, "id", maintain_order="left"))
    return rows.with_columns(pl.col("rouge1") * 100)


def interval(gains: list[np.ndarray]) -> str:
    """The mean over targets, with a 95% interval over their paired documents."""
    error = sum(each.var(ddof=1) / len(each) for each in gains) ** 0.5 / len(gains)
    return f"{np.mean([each.mean() for each in gains]):+.1f} ± {1.96 * error:.1f}"


def main() -> None:
    steps = {step.__name__: step for step in (script, train, predict, sheet)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--targets", nargs="+", default=TARGETS)
    parser.add_argument("--steps", nargs="+", choices=[*steps, "table"], default=[*steps, "table"])
    given = parser.parse_args()
    corpora = {file.stem: file for file in given.data.resolve().glob("*/*.parquet")}
    folders = [given.work.resolve() / target for target in given.targets]
    for work in folders:
        split(corpora[work.name], work)
        for step in (steps[name] for name in given.steps if name in steps):
            step(work)
    if "table" in given.steps:
        table(folders)


if __name__ == "__main__":
    main()
