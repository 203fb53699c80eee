"""`sumsift train` beside a plain script, on four targets, and what each part of its recipe adds.

    python benchmarks/transfer.py DATA WORK [--targets NAME ...] [--steps NAME ...] [--test N]

DATA holds corpora/ and more_corpora/, with a NAME.parquet for each corpus. Every step keeps its
result in WORK. Only the step `train` is timed, and needs an idle machine.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl

import sumsift
from sumsift.allocator import keep_freed_memory
from sumsift.experiment.schema import Experiment
from sumsift.models.decoding import Decode
from sumsift.models.saved import exported_decode, load_summariser
from sumsift.reranking import Reranked, load_exported
from sumsift.storage.store import Store
from sumsift.tasks.build import build_only
from sumsift.tasks.graph import Graph

TARGETS = ("samsum", "meqsum", "scitldr", "mts_dialog")  # the recipe was designed on the first two
MODEL, GIVEN, MINUTES = "google-t5/t5-small", 150, 15
JUDGE = {"kind": "entailment", "model": "facebook/bart-large-mnli"}
GREEDY = Decode(beams=1, engine="ctranslate2")
SMALLER = {  # for twenty further models
    "kind": "seq2seq",
    "pretrained": MODEL,
    "prefix": "summarize: ",
    "source_tokens": 160,
    "summary_tokens": 64,
    "epochs": 3,
    "learning_rate": 5e-4,
    "dropout": "fast",
    "keep_weights": "last",
}
HELD_OUT, FIRST_ROWS = 8, 400
EMBEDDING = {"kind": "embedding", "shortlist": 3000}
SCORERS = {
    "adapted": EMBEDDING,
    "random_first": "random",
    "neighbours": EMBEDDING | {"method": "neighbours"},
    "pair": "pair",
}

# Each part, as the predictions with it and without it.
COMPARISONS = {
    "`train`, against the script": ("train", "script"),
    "Reranking": ("train", "unreranked"),
    "`first` on `embedding`'s rows, against none": ("adapted", "plain"),
    "`first` on random rows, against none": ("random_first", "plain"),
    "`embedding`, against random rows": ("adapted", "random_first"),
    "`method: neighbours`, against random rows": ("neighbours", "random_first"),
    "`pair`, against random rows": ("pair", "random_first"),
}


def split(corpus: Path, work: Path, test: int) -> None:
    rows = pl.read_parquet(corpus).select("id", "document", "summary")
    rows = rows.unique("document", keep="first", maintain_order=True)
    rows = rows[np.random.default_rng(0).permutation(rows.height)]
    work.mkdir(parents=True, exist_ok=True)
    for name, part in {"given": rows[:GIVEN], "test": rows[GIVEN : GIVEN + test]}.items():
        if not (work / f"{name}.parquet").exists():
            part.write_parquet(work / f"{name}.parquet")


def script(work: Path, pool: list[Path]) -> None:
    if not (work / "script.parquet").exists():
        files = [work / f"{name}.parquet" for name in ("given", "test", "script")]
        program = Path(__file__).with_name("plain_script.py")
        subprocess.run([sys.executable, program, *files], check=True)


def train(work: Path, pool: list[Path]) -> None:
    """Each target has a home of its own, so its time includes reading and embedding the pool."""
    if (work / "seconds").exists():
        return
    line = [sys.executable, "-m", "sumsift", "train", work / "given.parquet", "-o", work / "model"]
    line += ["--model", MODEL, "--minutes", str(MINUTES), *(f"--pool={file}" for file in pool)]
    started = time.monotonic()
    subprocess.run(line, check=True, env=os.environ | {"SUMSIFT_HOME": str(work / "home")})
    (work / "seconds").write_text(f"{time.monotonic() - started:.0f}")


def predict(work: Path, pool: list[Path]) -> None:
    """The exported model's summaries, and on the way those that it writes before reranking."""
    if (work / "train.parquet").exists():
        return
    test, decode = pl.read_parquet(work / "test.parquet"), exported_decode(work / "model")
    documents = test["document"].to_list()
    own = chosen = load_summariser(work / "model").summarise(documents, decode)
    if isinstance(model := load_exported(work / "model"), Reranked):
        chosen = model.improve(documents, decode, own)
    for name, summaries in {"unreranked": own, "train": chosen}.items():
        test.select("id", prediction=pl.Series(summaries)).write_parquet(work / f"{name}.parquet")


def faithfulness(work: Path, pool: list[Path]) -> None:
    """`faithfulness` helped to choose `train`'s summaries, so another model judges them."""
    test = pl.read_parquet(work / "test.parquet")
    ours, theirs = (
        sumsift.score(
            test.join(pl.read_parquet(work / f"{name}.parquet"), "id", maintain_order="left"), JUDGE
        )["entailment"].fill_null(0)
        for name in ("train", "script")
    )
    gain = _interval([100 * (ours - theirs).to_numpy()])
    print(f"{work.name}: entailment {ours.mean():.3f} against {theirs.mean():.3f}, {gain} points")


def controls(work: Path, pool: list[Path]) -> None:
    _greedy(work, pool, ["adapted", "random_first"])


def other_scorers(work: Path, pool: list[Path]) -> None:
    _greedy(work, pool, ["neighbours", "pair"])


def plain(work: Path, pool: list[Path]) -> None:
    _greedy(work, pool, ["plain"])


def _greedy(work: Path, pool: list[Path], systems: list[str]) -> None:
    """A smaller form of `train`'s plain recipe, alone and after each selection."""
    pairs = pl.read_parquet(work / "given.parquet")
    parts = {"train": pairs[HELD_OUT:], "validation": pairs[:HELD_OUT]}
    (folder := work / "controls").mkdir(exist_ok=True)
    for name, part in parts.items():
        part.write_parquet(folder / f"{name}.parquet")
    target = {name: f"{name}.parquet" for name in parts} | {"test": "../test.parquet"}
    alone = {"model": "t5", "train_on": ["target"]}
    given = {
        "name": work.name,
        "data": {"target": target, "pool": list(map(str, pool))},
        "selections": {name: {"scorer": it, "n": FIRST_ROWS} for name, it in SCORERS.items()},
        "models": {"t5": SMALLER},
        "systems": {"plain": alone} | {name: alone | {"first": [name]} for name in SCORERS},
    }
    graph = Graph(Experiment.model_validate(given, context={"folder": folder}))
    test = pl.read_parquet(work / "test.parquet")
    for system in (name for name in systems if not (work / f"{name}.parquet").exists()):
        [model] = build_only(
            graph.stages, [graph.runs[system][0].model], Store(work.parent / "home")
        )
        written = load_summariser(model.folder).summarise(list(test["document"]), GREEDY)
        test.select("id", prediction=pl.Series(written)).write_parquet(work / f"{system}.parquet")


def tables(folders: list[Path]) -> None:
    scores = {
        (work.name, file.stem): _scored(work, file)
        for work in folders
        for file in work.glob("*.parquet")
        if file.stem not in ("given", "test")
    }
    print("| Target | System | ROUGE-1 | ROUGE-2 | Words | Minutes |\n|---|---|---|---|---|---|")
    for (target, system), rows in sorted(scores.items()):
        seconds = folders[0].parent / target / "seconds"
        minutes = f"{int(seconds.read_text()) / 60:.1f}" if system == "train" else ""
        means = "{:.1f} | {:.1f} | {:.1f}".format(*rows.mean().row(0))
        print(f"| {target} | {system} | {means} | {minutes} |")
    names = [work.name for work in folders]
    for metric in ("rouge1", "rouge2"):
        print(f"\n| {metric} | {' | '.join(names)} | Mean |\n|{'---|' * (len(names) + 2)}")
        for title, (ours, theirs) in COMPARISONS.items():
            gains = {
                name: (scores[name, ours][metric] - scores[name, theirs][metric]).to_numpy()
                for name in names
                if (name, ours) in scores and (name, theirs) in scores
            }
            cells = [_interval([gains[name]]) if name in gains else "" for name in names]
            if gains:
                print(f"| {title} | {' | '.join(cells)} | {_interval(list(gains.values()))} |")


def _scored(work: Path, predictions: Path) -> pl.DataFrame:
    test = pl.read_parquet(work / "test.parquet")
    rows = sumsift.score(test.join(pl.read_parquet(predictions), "id", maintain_order="left"))
    words = pl.col("prediction").str.count_matches(r"\S+")
    return rows.select(pl.col("rouge1", "rouge2") * 100, words)


def _interval(gains: list[np.ndarray]) -> str:
    """The mean over targets, with a 95% interval over their paired documents."""
    error = sum(each.var(ddof=1) / len(each) for each in gains) ** 0.5 / len(gains)
    return f"{np.mean([each.mean() for each in gains]):+.1f} ± {1.96 * error:.1f}"


def main() -> None:
    every = train, script, predict, faithfulness, controls, other_scorers, plain
    steps = {step.__name__: step for step in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--targets", nargs="+", default=TARGETS)
    parser.add_argument(
        "--steps", nargs="+", choices=[*steps, "tables"], default=[*steps, "tables"]
    )
    parser.add_argument("--test", type=int, default=300, help="documents")
    given = parser.parse_args()
    keep_freed_memory()
    corpora = {file.stem: file for file in sorted(given.data.resolve().glob("*corpora/*.parquet"))}
    folders = [given.work.resolve() / target for target in given.targets]
    for work in folders:
        split(corpora[work.name], work, given.test)
        for step in (steps[name] for name in given.steps if name in steps):
            step(work, [file for name, file in corpora.items() if name != work.name])
    if "tables" in given.steps:
        tables(folders)


if __name__ == "__main__":
    main()
