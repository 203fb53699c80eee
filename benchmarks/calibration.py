"""A metric on the five sets that the constants of `faithfulness` were chosen on. QAGS is not one.

DATA holds corpora/cnn.parquet, in whose summaries a program plants errors, and in faithfulness/ the
labels of Maynez et al. (2020) and of Zhu, Qi and Lau (2023), with their raters.
"""

import argparse
import re
from pathlib import Path
from random import Random

import polars as pl
from ruamel.yaml import YAML
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from sumsift.evaluation.metric import SUPPORTED, Metric
from sumsift.text.sentences import sentences

NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+(?: [A-Z][a-z]+)*")
NUMBER = re.compile(r"\b\d[\d,.]*\b")
JOINT = re.compile(r" (?:was|were|is|are|has|have|had|will) ")
ASIDE = re.compile(r", (?:who|which|an?|\d+)\b[^,]*, | \([^)]*\) | -- .*? -- ")
CLAUSE = re.compile(r",? (?:but|because|after|while|when|which|according to|including) ")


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
    """Half of them are left as they are, and count as supported."""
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


def shorten(sentence: str, rng: Random) -> str | None:
    """Without an aside, or without its last clauses."""
    options = [
        f"{sentence[: it.start()]} {sentence[it.end() :]}" for it in ASIDE.finditer(sentence)
    ]
    starts = (sentence[: it.start()] for it in CLAUSE.finditer(sentence))
    options += [f"{start}." for start in starts if len(start.split()) >= 8]
    return rng.choice(options) if options else None


def fuse(sentence: str, others: list[str], rng: Random) -> str | None:
    """At a word that they share, it goes on in another sentence, as a model that copies does."""
    own = sentence.split()
    options = [
        " ".join(own[:i] + other[j:])
        for other in (text.split() for text in others if text != sentence)
        for i in range(4, len(own) - 3)
        for j in range(2, len(other) - 3)
        if own[i] == other[j] and own[i + 1] != other[j + 1] and 10 <= i + len(other) - j <= 30
    ]
    return rng.choice(options) if options else None


def copies(data_folder: Path, count: int) -> pl.DataFrame:
    """Shortened sentences count as supported, and fused ones as not."""
    documents = pl.read_parquet(data_folder / "cnn.parquet").filter(split="train")["document"]
    rng, rows = Random(0), []
    while len(rows) < count:
        document = rng.choice(documents.to_list())
        plain = [it for it in sentences(document) if 10 <= len(it.split()) <= 45 and '"' not in it]
        if not (first := plain[:12]):
            continue
        sentence = rng.choice(first)
        right, wrong = shorten(sentence, rng), fuse(sentence, first, rng)
        if right and wrong:
            supported = len(rows) % 2
            rows.append((document, right if supported else wrong, supported))
    return pl.DataFrame(rows, schema=["document", "prediction", "supported"], orient="row")


def probes() -> pl.DataFrame:
    given = YAML(typ="safe").load(Path(__file__).with_name("probes.yaml"))
    rows = [
        (each["document"], summary, int(label == "true"))
        for each in given
        for label in ("true", "false")
        for summary in each[label]
    ]
    return pl.DataFrame(rows, schema=["document", "prediction", "supported"], orient="row")


def labelled(rows: pl.DataFrame, count: int) -> pl.DataFrame:
    """As many supported summaries as unsupported ones, as far as there are enough."""
    rows = rows.sample(fraction=1, shuffle=True, seed=0)
    rows = rows.filter(pl.int_range(pl.len()).over("human_label") < count // 2)
    return rows.select("document", "prediction", supported="human_label")


def without_qags(folder: Path) -> pl.DataFrame:
    """The articles of XSumFaith that share no long stretch of letters with one of QAGS."""
    letters = pl.col("document").str.to_lowercase().str.replace_all("[^a-z]", "")
    qags = pl.read_parquet(folder / "qags_xsum.parquet").select(letters).to_series()
    stretches = [text[at : at + 80] for text in qags for at in (200, 400) if len(text) > at + 80]
    rows = pl.read_parquet(folder / "xsumfaith.parquet")
    return rows.remove(letters.str.contains_any(stretches))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--metric", default="faithfulness")
    parser.add_argument("--rows", type=int, default=200, help="of each set")
    parser.add_argument("--set", action="append", default=[], metavar="SETTING=VALUE")
    options = parser.parse_args()
    settings = dict(setting.split("=", 1) for setting in options.set)
    metric = Metric.model_validate({"kind": options.metric, **settings})
    folder, count = options.data / "faithfulness", options.rows
    dialogues = pl.read_parquet(folder / "diasumfact.parquet")
    sets = {
        "probes": probes().head(count),
        "planted errors": claims(options.data / "corpora", count),
        "fused sentences": copies(options.data / "corpora", count),
        "xsumfaith": labelled(without_qags(folder), count),
        "diasumfact": labelled(dialogues.filter(pl.col("source").str.contains("(?i)sam")), count),
    }
    for name, rows in sets.items():
        scores = metric.score(rows)[metric.columns()[0]].fill_null(0)
        area = roc_auc_score(rows["supported"], scores)
        accuracy = balanced_accuracy_score(rows["supported"], (scores >= SUPPORTED).cast(int))
        print(
            f"{name}: AUC {area:.3f}, balanced accuracy at {SUPPORTED} {accuracy:.2f}", flush=True
        )


if __name__ == "__main__":
    main()
