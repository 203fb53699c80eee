"""Time and peak memory of `sumsift select`, from JSON Lines and an empty store, beside DSIR's.

DATA_FOLDER holds cnn.parquet, the target, and headlines.parquet. The pool is made from the
latter's text. Each document also has words that no other has, so the vocabulary keeps growing.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import psutil

CHOSEN, FILES, BATCH = 1000, 2, 5000
PASSAGES, PASSAGE_WORDS, NEW_WORDS = 13, 50, 10

DSIR = f"""
from pathlib import Path
from data_selection import HashedNgramDSIR

def document(row):
    return row["document"]

dsir = HashedNgramDSIR(
    raw_datasets=sorted(map(str, Path("pool").iterdir())),
    target_datasets=["train.jsonl"],
    cache_dir="dsir-cache",
    raw_parse_example_fn=document,
    target_parse_example_fn=document,
    min_example_length=0,
)
dsir.fit_importance_estimator(num_tokens_to_fit="auto")
dsir.compute_importance_weights()
dsir.resample("dsir-chosen", {CHOSEN}, top_k=True)
"""


def write_corpora(data: Path, folder: Path, documents: int) -> None:
    target, news = (pl.read_parquet(data / f"{name}.parquet") for name in ("cnn", "headlines"))
    target.write_ndjson(folder / "target.jsonl")
    target.filter(split="train").write_ndjson(folder / "train.jsonl")
    passages = news["document"].str.extract_all(rf"(?:\S+\s+){{{PASSAGE_WORDS}}}").explode()
    passages, rng = passages.drop_nulls(), np.random.default_rng(0)
    (folder / "pool").mkdir()
    for number, start in enumerate(range(0, documents, BATCH)):
        ids = pl.int_range(start, min(documents, start + BATCH), eager=True)
        text = [
            pl.lit(passages[rng.integers(len(passages), size=len(ids))]) for _ in range(PASSAGES)
        ]
        new = [pl.format(f"w{word}n{{}} ", pl.lit(ids)) for word in range(NEW_WORDS)]
        summary = news["summary"][rng.integers(news.height, size=len(ids))]
        rows = pl.select(
            id=ids.cast(pl.String), document=pl.concat_str(text + new), summary=summary
        )
        with (folder / "pool" / f"{number % FILES}.jsonl").open("ab") as file:
            rows.write_ndjson(file)


def run(command: list[str], folder: Path, home: str = "") -> tuple[float, float]:
    """Seconds, and the peak resident gigabytes of its main process, mapped files included."""
    started, peak = time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen(
        command, cwd=folder, env=os.environ | {"SUMSIFT_HOME": home}, **quiet
    ) as child:
        while child.poll() is None:
            peak = max(peak, child.memory_info().rss)
            time.sleep(0.01)
    if child.returncode:
        sys.exit(f"{command[0]} failed with status {child.returncode}.")
    return time.perf_counter() - started, peak / 2**30


def seconds_by_stage(home: str) -> Counter[str]:
    seconds: Counter[str] = Counter()
    for path in Path(home).glob("store/*/current.json"):
        manifest = json.loads(path.read_bytes())
        seconds[manifest["recipe"]["settings"]["kind"]] += manifest["seconds"]
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--documents", type=int, default=60_000)
    parser.add_argument("--scorers", nargs="+", default=["kl", "pair"])
    parser.add_argument("--dsir-python", help="an interpreter with the package data-selection")
    options = parser.parse_args()
    select = [sys.executable, "-m", "sumsift", "select", "--pool", "pool", "-o", "chosen.parquet"]
    select += ["--target", "target.jsonl", "-n", str(CHOSEN), "--scorer"]
    with TemporaryDirectory() as name:
        folder, peer = Path(name), None
        write_corpora(options.data_folder, folder, options.documents)
        if options.dsir_python:
            peer, _ = run([options.dsir_python, "-c", DSIR], folder)
            print(f"DSIR: {options.documents / peer:,.0f} documents/s")
        for scorer in options.scorers:
            with TemporaryDirectory() as home:
                seconds, peak = run([*select, scorer], folder, home)
                stages = seconds_by_stage(home).most_common(6)
            ratio = f", {peer / seconds:.1f} times DSIR" if peer else ""
            print(
                f"{scorer}: {options.documents / seconds:,.0f} documents/s in {peak:.2f} GB{ratio}"
            )
            print(
                "  " + ", ".join(f"{kind} {own / seconds:.0%}" for kind, own in stages), flush=True
            )


if __name__ == "__main__":
    main()
