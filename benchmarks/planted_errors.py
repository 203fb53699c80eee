"""How well a metric finds errors that a program planted. It needs nobody's labels.

The temperature of `faithfulness` is chosen here, by log-loss, so that people's labels stay a test.
DATA_FOLDER holds cnn.parquet. Half of the claims are left as they are, and count as supported.
"""

import argparse
import re
from pathlib import Path
from random import Random

import polars as pl

from sumsift.evaluation.metric import Metric
from sumsift.text.sentences import sentences

NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+(?: [A-Z][a-z]+)*")
NUMBER = re.compile(r"\b\d[\d,.]*\b")
JOINT = re.compile(r" (?:was|were|is|are|has|have|had|will) ")


def swap(claim: str, donor: str, rng: Random) -> str | None:
    for kind in rng.sample([NAME, NUMBER], 2):
        others = [other for other in kind.findall(donor) if other not in claim]
        if others and (own := list(kind.finditer(claim))):
            place = rng.choice(own)
            return claim[: place.start()] + rng.choice(others) + claim[place.end() :]
    return None


def splice(claim: str, donor: str, rng: Random) -> str | None:
    """The claim's subject, with what another sentence says of its own."""
    ends = [
        sentence[joint.start() :]
        for sentence in sentences(donor)
        if (joint := JOINT.search(sentence)) and sentence[joint.start() :][:20] not in claim
    ]
    joint = JOINT.search(claim)
    return claim[: joint.start()] + rng.choice(ends) if joint and ends else None


def claims(data_folder: Path, count: int) -> pl.DataFrame:
    pairs = pl.read_parquet(data_folder / "cnn.parquet").filter(
        pl.col("split") == "train", pl.col("summary").str.contains("\n")
    )
    documents, rng, rows = pairs["document"].to_list(), Random(0), []
    while len(rows) < count:
        document, summary = pairs["document", "summary"].row(rng.randrange(pairs.height))
        copied = [text for text in sentences(document) if 10 <= len(text.split()) <= 35]
        claim = rng.choice(rng.choice([sentences(summary), copied or [summary]]))
        donor = rng.choice([document, document, rng.choice(documents)])
        # Supported claims too are ones that an error could have been planted in.
        if wrong := rng.choice([swap, splice])(claim, donor, rng):
            supported = len(rows) % 2
            rows.append((document, claim if supported else wrong, supported))
    return pl.DataFrame(rows, schema=["document", "prediction", "supported"], orient="row")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--metric", default="faithfulness")
    parser.add_argument("--rows", type=int, default=400)
    parser.add_argument("--set", action="append", default=[], metavar="SETTING=VALUE")
    options = parser.parse_args()
    settings = dict(setting.split("=", 1) for setting in options.set)
    metric = Metric.model_validate({"kind": options.metric, **settings})
    rows = claims(options.data_folder, options.rows)
    scores = metric.score(rows).with_columns(rows["supported"])
    for column in metric.columns():
        chance_of_truth = 1 - (pl.col("supported") - pl.col(column)).abs()
        r, loss = scores.select(pl.corr(column, "supported"), -chance_of_truth.log().mean()).row(0)
        print(f"{column}: r {r:.3f}, log-loss {loss:.3f}")


if __name__ == "__main__":
    main()
