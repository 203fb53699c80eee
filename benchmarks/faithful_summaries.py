"""Which ways make t5-small's summaries more faithful, as a model that had no part in them judges.

    python benchmarks/faithful_summaries.py DATA WORK [--targets NAME ...]

DATA holds corpora/NAME.parquet. WORK keeps the models and the judged summaries.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
import torch

import sumsift
from sumsift.core.allocator import keep_freed_memory
from sumsift.experiment.schema import Experiment
from sumsift.storage.store import Store
from sumsift.tasks.actions.evaluation import PREDICTIONS
from sumsift.tasks.graph import Graph
from sumsift.tasks.scheduler import Scheduler
from sumsift.text.sentences import sentences

PAIRS = {"train": 150, "validation": 16, "test": 300, "unlabelled": 240}
WORDS, SOURCE_TOKENS = 80, 192  # so that summariser, chooser and judge all read the whole text
NEWS = {"xsum"}  # whose articles are cut. Of other corpora, the short documents are taken.
PRECISION = "bfloat16" if torch.cpu.get_capabilities().get("avx512_bf16") else "float32"
CHOOSER = {"kind": "faithfulness", "precision": PRECISION}
JUDGE = {"kind": "entailment", "model": "facebook/bart-large-mnli", "precision": PRECISION}
# Chosen on 160 of the unlabelled documents of each corpus, by ROUGE and the chooser.
RERANK = {"candidates": 48, "recall_weight": 1.25, "shortlist": 16, "weight": 1, "enough": 0.8}
STRICT = {"shortlist": 32, "weight": 3}
FURTHER = {"steps": 60, "accumulation": 1, "validation_pairs": 16}
SYSTEMS = {
    "tuned": {"model": "t5", "train_on": ["target"]},
    "reranked": {"from": "tuned", "rerank": RERANK | {"metric": CHOOSER}},
    "strict": {"from": "tuned", "rerank": RERANK | {"metric": CHOOSER} | STRICT},
    "control": {"from": "tuned", "scst": FURTHER | {"gamma": 0}},
    "paper": {"from": "tuned", "scst": FURTHER | {"gamma": 0.9, "baseline": "greedy"}},
    "distilled": {"from": "tuned", "scst": FURTHER | {"gamma": 0}, "train_on": ["chosen"]},
}
# Each system that is judged, with those that it is set against.
RIVALS = {
    "tuned": [],
    "reranked": ["tuned"],
    "control": ["tuned"],
    "paper": ["tuned", "control"],
    "distilled": ["tuned", "control"],
    "strict": ["tuned"],
}


def opening(article: str) -> str:
    """Its first sentences, up to WORDS."""
    every = sentences(article)
    ends = np.cumsum([len(sentence.split()) for sentence in every])
    return " ".join(every[: (ends <= WORDS).sum()])


def short_pairs(corpus: Path) -> pl.DataFrame:
    rows, document = pl.read_parquet(corpus).select("id", "document", "summary"), pl.col("document")
    if corpus.stem in NEWS:
        rows = rows.with_columns(document.map_elements(opening, pl.String))
    rows = rows.filter(document.str.count_matches(r"\S+").is_between(1, WORDS))
    return rows.unique("document", keep="first", maintain_order=True)


def experiment(corpus: Path, work: Path) -> Experiment:
    rows = short_pairs(corpus)
    rows = rows[np.random.default_rng(1).permutation(rows.height)]
    work.mkdir(parents=True, exist_ok=True)
    for name, count in PAIRS.items():
        part, rows = rows[:count], rows[count:]
        if name == "unlabelled":
            part = part.drop("summary")
        part.write_parquet(work / f"{name}.parquet")
    target = {split: f"{split}.parquet" for split in ("train", "validation", "test")}
    model = {
        "kind": "seq2seq",
        "pretrained": "google-t5/t5-small",
        "prefix": "summarize: ",
        "source_tokens": SOURCE_TOKENS,
        "epochs": 5,
        "learning_rate": 5e-4,
        "dropout": "fast",
        "keep_weights": "last",
        "decode": {"engine": "ctranslate2"},
    }
    given = {
        "name": work.name,
        "data": {"target": target, "unlabelled": "unlabelled.parquet"},
        "labels": {"chosen": {"by": "reranked", "keep": {"metric": CHOOSER}}},
        "models": {"t5": model},
        "systems": SYSTEMS,
    }
    return Experiment.model_validate(given, context={"folder": work})


def judged(graph: Graph, system: str, work: Path) -> pl.DataFrame:
    if not (file := work / f"judged-{system}.parquet").exists():
        [made] = Scheduler(Store(work / "home")).obtain(
            graph.stages, [graph.runs[system][0].predictions]
        )
        test = pl.read_parquet(work / "test.parquet")
        rows = test.join(pl.read_parquet(made.folder / PREDICTIONS), "id", maintain_order="left")
        rouge = sumsift.score(rows["id", "summary", "prediction"])["rouge1"] * 100
        rows.with_columns(rouge, entailment=entailment(rows, work)).write_parquet(file)
    return pl.read_parquet(file)


def entailment(rows: pl.DataFrame, work: Path) -> pl.Series:
    """The judge is slow, so it is not asked again about a summary that another system wrote."""
    key, columns = ["id", "prediction"], ["id", "prediction", "entailment"]
    known = [pl.read_parquet(file, columns=columns) for file in work.glob("judged-*.parquet")]
    new = rows.select(*key, "document")
    for each in known:
        new = new.join(each, key, how="anti")
    known += [sumsift.score(new, JUDGE).select(columns)] if new.height else []
    return rows.join(pl.concat(known).unique(key), key, maintain_order="left")["entailment"]


def gain(ours: pl.Series, theirs: pl.Series, digits: int) -> str:
    """With a 95% interval over the paired documents."""
    gains = (ours - theirs).drop_nulls().to_numpy()
    return f"{gains.mean():+.{digits}f} ± {1.96 * gains.std(ddof=1) / len(gains) ** 0.5:.{digits}f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--targets", nargs="+", default=["samsum", "xsum"])
    given = parser.parse_args()
    keep_freed_memory()
    for target in given.targets:
        work = given.work.resolve() / target
        graph, scores = Graph(experiment(given.data / f"corpora/{target}.parquet", work)), {}
        for system, rivals in RIVALS.items():
            own = scores[system] = judged(graph, system, work)
            means = own.select("entailment", "rouge1", "words", "copied_sentences").mean().row(0)
            line = "entailment {:.3f}, ROUGE-1 {:.1f}, {:.1f} words, {:.0%} of sentences copied"
            print(f"{target}, {system}: {line.format(*means)}", flush=True)
            for rival in rivals:
                entailment = gain(own["entailment"], scores[rival]["entailment"], 3)
                rouge = gain(own["rouge1"], scores[rival]["rouge1"], 1)
                print(f"  against {rival}: entailment {entailment}, ROUGE-1 {rouge}", flush=True)


if __name__ == "__main__":
    main()
