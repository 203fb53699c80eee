"""The experiment for a target: its splits, a model that suits it, and a recipe that fits."""

import logging
import math
import time
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from sumsift.auto import recipe
from sumsift.auto.timing import Pairs, Speed, Stopwatch
from sumsift.corpus.names import SPLITS
from sumsift.corpus.shards import read_records, shards_in
from sumsift.corpus.splits import Shares, assign_splits
from sumsift.errors import InputError
from sumsift.evaluation.language import is_other_language
from sumsift.experiment.data import Data
from sumsift.models.device import choose_device
from sumsift.models.seq2seq.model import Seq2Seq
from sumsift.selection.guards import Guards
from sumsift.selection.take import Selection
from sumsift.settings import checked
from sumsift.storage.store import Store
from sumsift.tasks.actions.selection import SELECTION
from sumsift.tasks.build import build_only
from sumsift.tasks.data_graph import DataGraph
from sumsift.tasks.plan import check_stages
from sumsift.tasks.stage import Stages

FEWEST_PAIRS = 20

# Smallest first, each with its cost against the first.
ENGLISH = {"google/flan-t5-small": 1, "google/flan-t5-base": 4, "google/flan-t5-large": 13}
MULTILINGUAL = {"bigscience/mt0-small": 1, "bigscience/mt0-base": 3}
_LARGEST_ON_A_CPU = 4

_HELD_OUT_SHARE, _FEWEST_HELD_OUT, _MOST_HELD_OUT = 0.15, 3, 300  # of each held-out split
_TIMED_PAIRS = 500
_SOURCE_TOKENS = (1024, 768, 512, 384, 256)
_MARGIN = 0.85  # of the minutes, which leaves room for a machine that slows down

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Design:
    """An experiment without its name and its corpora, and whether to refit its winner."""

    split: dict[str, Any]
    sections: dict[str, Any]
    refit: bool
    seconds: float


def design(
    data: Data, pretrained: str | None, minutes: float, store: Store, started: float
) -> Design:
    """It reads the corpora and ranks the pool through the store, so the run does neither again."""

    def seconds_left() -> float:
        return _MARGIN * 60 * minutes - (time.monotonic() - started)

    data = data.model_copy(update={"split": _shares(data, store)})
    stages = Stages()
    graph = DataGraph(data, Guards(), stages)
    splits = build_only(stages, [graph.split(split) for split in SPLITS], store)
    sizes = recipe.Data(*(each.stats["rows"] for each in splits))
    pairs = read_records(shards_in([splits[0].folder])[0]).head(_TIMED_PAIRS)

    log.info("Timing a few steps on this machine.")
    model, stopwatch, speed = _model(pairs, sizes, pretrained, seconds_left())
    if (short := recipe.least(sizes).seconds(sizes, speed, 0) - seconds_left()) > 0:
        needed = math.ceil(minutes + short / 60 / _MARGIN)
        raise InputError(
            f"{model['pretrained']} needs at least {needed} minutes for these pairs on this "
            f"machine, and has {minutes:g}. Raise --minutes, or name a smaller --model."
        )

    scorer, pool_step = _scorer(minutes), 0.0
    offered = replace(
        sizes, pool=sum(it.stats["rows"] for it in build_only(stages, graph.pool, store))
    )
    if wanted := recipe.sized(offered, speed, speed.step, 0.85 * seconds_left()).first:
        log.info("Ranking the pool.")
        selection = checked(Selection, {"scorer": scorer, "n": min(wanted, offered.pool // 2)})
        [chosen] = build_only(
            stages, [graph.select("similar", selection, 1, *selection.sizes)], store
        )
        rows = pl.read_parquet(chosen.folder / SELECTION)["document", "summary"].rows()
        pool_step = stopwatch.step(rows, model["source_tokens"], model["summary_tokens"])
        sizes = replace(sizes, pool=chosen.stats["ranked"] // 2)  # the rest may hold copies
    elif data.pool:
        log.warning("The pool is left out: it is too small, or there are too few minutes for it.")

    fitted = recipe.sized(sizes, speed, pool_step, seconds_left())
    split = data.split.model_dump(exclude_defaults=True)
    seconds = fitted.seconds(sizes, speed, pool_step)
    return Design(split, fitted.sections(model, scorer), fitted.refit, seconds)


def _shares(data: Data, store: Store) -> Shares:
    """Splits are drawn by hash, so in a small target it takes the first seed that fills them."""
    stages = Stages()
    graph = DataGraph(data, Guards(), stages)
    check_stages(stages.values(), store)
    files = build_only(stages, graph.target, store)
    if (pairs := sum(each.stats["rows"] for each in files)) < FEWEST_PAIRS:
        raise InputError(
            f"the target has {pairs} usable pairs, and training needs at least {FEWEST_PAIRS}, "
            "since some are held out to judge the model. Add pairs: 100 or more work far better."
        )
    share = round(min(_HELD_OUT_SHARE, _MOST_HELD_OUT / pairs), 4)
    rows = read_records(shards_in([each.folder for each in files])[0])
    rows = rows.with_columns(split=pl.lit(None, pl.String))
    fewest = min(_FEWEST_HELD_OUT, int(share * rows.height))
    for seed in range(100):
        shares = Shares(validation=share, test=share, seed=seed)
        drawn = assign_splits(rows, (), shares)
        if all((drawn == split).sum() >= fewest for split in SPLITS):
            return shares
    raise InputError("the target's documents are nearly all the same. Give it different ones.")


def _model(
    pairs: pl.DataFrame, sizes: recipe.Data, pretrained: str | None, seconds: float
) -> tuple[dict[str, Any], Stopwatch, Speed]:
    """The model that was named, or else the largest for which the whole recipe fits."""
    names = MULTILINGUAL if is_other_language(pairs["document"]) else ENGLISH
    rows = pairs["document", "summary"].rows()
    model, stopwatch, speed = _timed(pretrained or next(iter(names)), rows, sizes, seconds)
    needs = recipe.full(sizes).seconds(sizes, speed, speed.step)
    most = min(seconds / needs, _LARGEST_ON_A_CPU if choose_device() == "cpu" else math.inf)
    if larger := not pretrained and [name for name, cost in names.items() if 1 < cost <= most]:
        del stopwatch  # and its memory
        return _timed(larger[-1], rows, sizes, seconds)
    return model, stopwatch, speed


def _timed(
    pretrained: str, pairs: Pairs, sizes: recipe.Data, seconds: float
) -> tuple[dict[str, Any], Stopwatch, Speed]:
    """The model's settings, in which it reads as much of the documents as the time allows."""
    # Without dropout, an update takes half the time on a CPU.
    model: dict[str, Any] = {"kind": "seq2seq", "pretrained": pretrained, "dropout": False}
    stopwatch = Stopwatch(checked(Seq2Seq, {"pretrained": pretrained}))
    documents, summaries = zip(*pairs, strict=True)
    needed = stopwatch.tokens(documents, 0.95) + 16  # with the prefix and special tokens
    limits = [min(n, needed, stopwatch.positions or n) for n in _SOURCE_TOKENS]
    limit = limits[0 if choose_device() != "cpu" else 2]
    speed = stopwatch.speed(pairs, limit)
    for shorter in (n for n in limits if n < limit):
        if replace(recipe.full(sizes), refit=False).seconds(sizes, speed, 0) <= seconds:
            break
        limit, speed = shorter, stopwatch.speed(pairs, shorter)
    model |= {"prefix": "summarize: "} if stopwatch.is_t5 else {}
    model |= {"source_tokens": limit, "summary_tokens": stopwatch.tokens(summaries, 0.99) + 1}
    return model, stopwatch, speed


def _scorer(minutes: float) -> dict[str, Any]:
    """It does not depend on a timing, so a second start finds the ranking of the first."""
    return {"kind": "embedding", "shortlist": max(1000, min(50_000, int(200 * minutes)))}
