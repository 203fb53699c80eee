"""The experiment for a target: its splits, a model that suits it, and a recipe that fits."""

import logging
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from sumsift.auto import recipe
from sumsift.auto.teacher import TIMED_DOCUMENTS, Teacher, prompt_settings, seconds_per_document
from sumsift.auto.timing import Speed, Stopwatch
from sumsift.corpus.names import SPLITS
from sumsift.corpus.shards import count_rows, read_column, read_records, shards_in
from sumsift.corpus.splits import Shares, assign_splits
from sumsift.errors import InputError
from sumsift.evaluation.language import is_other_language
from sumsift.evaluation.metrics.faithfulness import Faithfulness
from sumsift.experiment.data import Data
from sumsift.models.causal.chat import is_causal
from sumsift.models.causal.model import Causal
from sumsift.models.device import choose_device
from sumsift.models.seq2seq.model import Seq2Seq
from sumsift.pretrained import model_config, model_file
from sumsift.selection.guards import Guards
from sumsift.selection.take import Selection
from sumsift.settings import checked
from sumsift.storage.store import Store
from sumsift.tasks.actions.data import Sample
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
_SAMPLED_PAIRS = 500
_SOURCE_TOKENS = (512, 1024, 256)  # as a rule, with time to spare, and with too little
_ROOM_FOR_LONGER = 5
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
    data: Data,
    pretrained: str | None,
    minutes: float,
    store: Store,
    started: float,
    teacher: Teacher | None = None,
) -> Design:
    """It reads the corpora and ranks the pool through the store, so the run does neither again."""

    def seconds_left() -> float:
        return _MARGIN * 60 * minutes - (time.monotonic() - started)

    endpoint = teacher.connected() if teacher else None
    shares, has_test_split = _shares(data, store)
    stages = Stages()
    graph = DataGraph(data.model_copy(update={"split": shares}), Guards(), stages)
    splits = build_only(stages, [graph.split(split) for split in SPLITS], store)
    train, validation, test = (each.stats["rows"] for each in splits)
    target = shards_in([splits[0].folder])
    sample = _sample(target)
    english = not is_other_language(sample["document"])
    sizes = recipe.Data(train, validation, test, may_refit=not has_test_split, is_english=english)

    if endpoint:
        check_stages([stages[name] for name in graph.unlabelled], store)
        endpoint |= prompt_settings(sample)
        few = stages.add("timed", Sample(limit=TIMED_DOCUMENTS), rows=graph.documents_to_label())
        every, timed = build_only(stages, [graph.documents_to_label(), few], store)
        documents = read_records(*shards_in([timed.folder]))["document"].to_list()
        wait = seconds_per_document(endpoint, target, documents)
        sizes = replace(sizes, unlabelled=every.stats["rows"], teacher_seconds=wait)

    log.info("Timing a few steps on this machine.")
    model, stopwatch, speed = _model(target, sizes, pretrained, seconds_left())
    if (short := recipe.least(sizes).seconds(sizes, speed, 0) - seconds_left()) > 0:
        needed = math.ceil(minutes + short / 60 / _MARGIN)
        raise InputError(
            f"{model['pretrained']} needs at least {needed} minutes for these pairs on this "
            f"machine, and has {minutes:g}. Raise --minutes, or name a smaller --model."
        )

    sizes = replace(sizes, has_judges=english and _judges_are_at_hand())
    scorer, pool_step = _scorer(minutes), 0.0
    # At most half of the pool is taken: that leaves a choice, and room for copies.
    half = sum(each.stats["rows"] for each in build_only(stages, graph.pool, store)) // 2
    if n := recipe.sized(replace(sizes, pool=half), speed, speed.step, 0.85 * seconds_left()).first:
        log.info("Ranking the pool.")
        stage = graph.select("similar", checked(Selection, {"scorer": scorer, "n": n}), 1, n)
        [chosen] = build_only(stages, [stage], store)
        rows = pl.read_parquet(chosen.folder / SELECTION)["document", "summary"].rows()
        pool_step = stopwatch.step(
            rows, model["source_tokens"], model.get("summary_tokens") or speed.summary_tokens
        )
        sizes = replace(sizes, pool=chosen.stats["ranked"] // 2)

    fitted = recipe.sized(sizes, speed, pool_step, seconds_left())
    if data.pool and not fitted.first:
        log.warning("The pool is left out: it is too small, or there are too few minutes for it.")
    split, seconds = (
        shares.model_dump(exclude_defaults=True),
        fitted.seconds(sizes, speed, pool_step),
    )
    return Design(split, fitted.sections(model, scorer, endpoint), fitted.refit, seconds)


def _shares(data: Data, store: Store) -> tuple[Shares, bool]:
    """The shares to hold out, and whether the user has set a test split apart.

    Splits are drawn by hash, so in a small target it takes the first seed that fills them.
    """
    stages = Stages()
    graph = DataGraph(data, Guards(), stages)
    check_stages(stages.values(), store)
    shards = shards_in(each.folder for each in build_only(stages, graph.target, store))
    if (pairs := count_rows(shards)) < FEWEST_PAIRS:
        raise InputError(
            f"the target has {pairs} usable pairs, and training needs at least {FEWEST_PAIRS}, "
            "since some are held out to judge the model. Add pairs: 100 or more work far better."
        )
    labels = {label for shard in shards for label in read_column(shard, "split").unique()}
    has_test_split = bool(data.target.test) or labels > {"test"}
    share = round(min(_HELD_OUT_SHARE, _MOST_HELD_OUT / pairs), 4)
    rows = _sample(shards).with_columns(split=pl.lit(None, pl.String))
    fewest = min(_FEWEST_HELD_OUT, int(share * rows.height))
    for seed in range(100):
        shares = Shares(validation=share, test=share, seed=seed)
        drawn = assign_splits(rows, (), shares)
        if all((drawn == split).sum() >= fewest for split in SPLITS):
            return shares, has_test_split
    raise InputError("the target's documents are nearly all the same. Give it different ones.")


def _sample(shards: Sequence[Path]) -> pl.DataFrame:
    step = 1 + count_rows(shards) // _SAMPLED_PAIRS
    return pl.concat(read_records(shard).gather_every(step) for shard in shards)


def _model(
    target: Sequence[Path], sizes: recipe.Data, pretrained: str | None, seconds: float
) -> tuple[dict[str, Any], Stopwatch, Speed]:
    """The model that was named, or else the largest for which the whole recipe fits."""
    names = ENGLISH if sizes.is_english else MULTILINGUAL
    model, stopwatch, speed = _timed(pretrained or next(iter(names)), target, sizes, seconds)
    needs = recipe.full(sizes).seconds(sizes, speed, speed.step)
    most = min(seconds / needs, _LARGEST_ON_A_CPU if choose_device() == "cpu" else math.inf)
    if larger := not pretrained and [name for name, cost in names.items() if 1 < cost <= most]:
        del stopwatch  # and its memory
        return _timed(larger[-1], target, sizes, seconds)
    return model, stopwatch, speed


def _timed(
    pretrained: str, target: Sequence[Path], sizes: recipe.Data, seconds: float
) -> tuple[dict[str, Any], Stopwatch, Speed]:
    """The model's settings, in which it reads as much of the documents as the time allows."""
    causal: dict[str, Any] = {
        "pretrained": pretrained,
        "lora": {"rank": 16},
        "decode": {"beams": 1},
    }
    is_decoder = is_causal(model_config(pretrained))
    settings = (
        checked(Causal, causal) if is_decoder else checked(Seq2Seq, {"pretrained": pretrained})
    )
    stopwatch = Stopwatch(settings, target)
    pairs = _sample(target)["document", "summary"].rows()
    documents, summaries = zip(*pairs, strict=True)
    needed = stopwatch.tokens(documents, 0.95) + len(stopwatch.frame) + 15  # with T5's prefix
    usual, longer, shorter = (min(n, needed, stopwatch.positions or n) for n in _SOURCE_TOKENS)
    limit, speed = usual, stopwatch.speed(pairs, usual)
    times = seconds / recipe.full(sizes).seconds(sizes, speed, 0)  # that the recipe fits
    if (other := longer if times > _ROOM_FOR_LONGER else shorter if times < 1 else usual) != usual:
        limit, speed = other, stopwatch.speed(pairs, other)
    if is_decoder:
        return {"kind": "causal", **causal, "source_tokens": limit}, stopwatch, speed
    model = {
        "kind": "seq2seq",
        "pretrained": pretrained,
        **({"prefix": "summarize: "} if stopwatch.is_t5 else {}),
        "source_tokens": limit,
        "summary_tokens": stopwatch.tokens(summaries, 0.99) + 1,
        "dropout": "fast",
        **({"decode": {"engine": "ctranslate2"}} if speed.engine else {}),
    }
    return model, stopwatch, speed


def _judges_are_at_hand() -> bool:
    """A user who is offline with a model of their own can still train."""
    metric = Faithfulness()
    try:
        for name in filter(None, (metric.model, metric.second_model)):
            model_file(name, "model.safetensors")  # now, so that the download counts in the minutes
    except InputError as error:
        log.warning("Summaries will not be chosen by their faithfulness: %s", error)
        return False
    return True


def _scorer(minutes: float) -> dict[str, Any]:
    """It does not depend on a timing, so a second start finds the ranking of the first."""
    shortlist = max(1000, min(50_000, int(200 * minutes)))
    return {"kind": "embedding", "method": "neighbours", "shortlist": shortlist}
