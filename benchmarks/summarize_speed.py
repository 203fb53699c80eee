"""`sumsift summarize` beside the least that Python could do: how it starts, and how it writes.

EXTRACT and T5 are folders that `train` wrote with `--style extract` and `--style rewrite`.
DOCUMENTS is a Parquet file with the column `document`.
"""

import argparse
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import polars as pl
from selection_speed import run
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import sumsift
from sumsift.core.allocator import keep_freed_memory
from sumsift.inference.trained import Preparation, TrainedModel
from sumsift.models.decoding import Decode
from sumsift.models.saved import exported_decode
from sumsift.models.seq2seq.folder import read_text_config

FEW, BATCH_SIZE = 10, 16

BARE_SCRIPT = """
import csv, sys
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

folder, prefix = sys.argv[1:]
tokeniser = AutoTokenizer.from_pretrained(folder)
model = AutoModelForSeq2SeqLM.from_pretrained(folder)
texts = [prefix + row["document"] for row in csv.DictReader(open("few.csv"))]
ids = model.generate(**tokeniser(texts, padding=True, truncation=True, return_tensors="pt"))
print(*tokeniser.batch_decode(ids, skip_special_tokens=True), sep="\\n")
"""


class Generate(sumsift.Summariser):
    """transformers' `generate` in batches of like length, with the export's own settings."""

    def __init__(self, folder: Path) -> None:
        self.prefix = read_text_config(folder).prefix
        self.tokeniser = AutoTokenizer.from_pretrained(folder)
        self.model = AutoModelForSeq2SeqLM.from_pretrained(folder)

    def summarise(self, documents: Sequence[str], decode: Decode) -> list[str]:
        ordered, found = sorted(documents, key=len), []
        for start in range(0, len(ordered), BATCH_SIZE):
            texts = [self.prefix + text for text in ordered[start : start + BATCH_SIZE]]
            inputs = self.tokeniser(texts, padding=True, truncation=True, return_tensors="pt")
            ids = self.model.generate(**inputs)
            found += self.tokeniser.batch_decode(ids, skip_special_tokens=True)
        return list(map(dict(zip(ordered, found, strict=True)).__getitem__, documents))


def starting(model: Path, peer: list[str], documents: pl.DataFrame, repeats: int) -> float:
    """The command's time for a few documents, over the peer's."""
    ours = ["-m", "sumsift", "summarize", str(model), "few.csv", "-o", "out.csv"]
    with TemporaryDirectory() as name:
        documents.head(FEW).write_csv(Path(name, "few.csv"))
        seconds = [
            [run([sys.executable, *it], Path(name), f"{name}/home")[0] for it in (ours, peer)]
            for _ in range(repeats)
        ]
    own, theirs = map(median, zip(*seconds, strict=True))
    return own / theirs


def writing(model: Path, documents: pl.DataFrame) -> None:
    """Both prepare the documents and check the summaries alike. Loading is not timed."""
    ours, plain = sumsift.load(model), TrainedModel(Generate(model), Preparation.load(model))
    started = time.perf_counter()
    written = ours.summarize(documents)["prediction"]
    middle = time.perf_counter()
    expected = plain.summarise(documents["document"].to_list(), exported_decode(model))
    ratio = (time.perf_counter() - middle) / (middle - started)
    same = (written.fill_null("") == pl.Series(expected)).sum()
    print(f"{len(written)} documents: {ratio:.2f} times as fast as generate, {same} the same")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("extract", "t5", "documents"):
        parser.add_argument(name, type=lambda given: Path(given).resolve())
    given = parser.parse_args()
    keep_freed_memory()
    documents = pl.read_parquet(given.documents, columns=["document"])
    ratio = starting(given.extract, ["-c", "import polars"], documents, repeats=7)
    print(f"{FEW} documents with extract: {ratio:.2f} times `import polars`", flush=True)
    bare = ["-c", BARE_SCRIPT, str(given.t5), read_text_config(given.t5).prefix]
    ratio = starting(given.t5, bare, documents, repeats=3)
    print(f"{FEW} documents with T5: {ratio:.2f} times the bare script", flush=True)
    writing(given.t5, documents)


if __name__ == "__main__":
    main()
