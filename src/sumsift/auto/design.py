"""The experiment for a target: what is held out, the largest model that fits, and its recipe."""

import logging
import math
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from sumsift.auto import recipe
from sumsift.auto.held_out import held_out_shares
from sumsift.auto.rewriters import Rewriter, choose_rewriter
from sumsift.auto.teacher import TIMED_DOCUMENTS, Teacher, prompt_settings, seconds_per_document
from sumsift.core.errors import InputError
from sumsift.core.settings import checked
from sumsift.corpus.names import SPLITS
from sumsift.corpus.shards import count_rows, read_records, shards_in
from sumsift.evaluation.language import is_other_language
from sumsift.evaluation.metrics.faithfulness import Faithfulness
from sumsift.experiment.data import Data
from sumsift.networks.pretrained import model_file
from sumsift.selection.guards import Guards
from sumsift.selection.take import Selection
from sumsift.storage.manifest import Stats
from sumsift.tasks.actions.data import Sample
from sumsift.tasks.data_graph import DataGraph
from sumsift.tasks.scheduler import Scheduler
from sumsift.tasks.stage import Stages

_SAMPLED_PAIRS = 500
_FEWEST_JUDGED, _MOST_JUDGED = 50, 300  # of a split that the user has set apart
_JUDGED_A_MINUTE = 3
_FEWEST_KEPT, _KEPT_A_MINUTE = 2000, 400  # of a large target: the rest would only be prepared
_BEFORE_RANKING = 0.95  # of the time left, since ranking the pool takes the rest
_ENOUGH_WITHOUT_POOL = 500  # training pairs; see "When a pool pays" in docs/results.md

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    """What `train` was asked for."""

    data: Data
    minutes: float
    pretrained: str | None = None
    teacher: Teacher | None = None
    group_by: str | None = None
    style: recipe.Style = "auto"


@dataclass(frozen=True)
class Design:
    """An experiment without its name and its corpora."""

    split: dict[str, Any]
    sections: dict[str, Any]
    seconds: float = 0
    is_reduced: bool = False  # whether it lacks a model that the next try may find


def design(
    request: Request, scheduler: Scheduler, started: float, too_large: Collection[str] = ()
) -> Design:
    """Reading the corpora and ranking the pool are stages, so the run does neither again."""

    def seconds_left() -> float:
        return 60 * request.minutes - (time.monotonic() - started)

    endpoint = request.teacher.connected() if request.teacher else None
    most, stages = max(_FEWEST_KEPT, int(_KEPT_A_MINUTE * request.minutes)), Stages()
    shares = held_out_shares(request.data, request.group_by, most, scheduler)
    graph = DataGraph(request.data.model_copy(update={"split": shares}), Guards(), stages)
    splits = scheduler.obtain(stages, [graph.split(split) for split in SPLITS])
    train, validation, test = (each.stats["rows"] for each in splits)
    target = shards_in([splits[0].folder])
    sample, split = _sample(target), shares.model_dump(exclude_defaults=True)

    is_english = not is_other_language(sample["document"])
    has_judge = is_english and _judge_is_at_hand()
    limit = min(_MOST_JUDGED, max(_FEWEST_JUDGED, int(_JUDGED_A_MINUTE * request.minutes)))
    sections = recipe.extracting(has_judge)
    sections["evaluation"] |= {"split": "test" if test else "validation", "limit": limit}
    counts = recipe.Counts(train, validation, min(validation, limit) + min(test, limit))
    if endpoint:
        endpoint |= prompt_settings(sample)
        counts = _with_teacher(counts, endpoint, target, graph, stages, scheduler)

    choose = partial(choose_rewriter, request.pretrained, too_large, sample, is_english, has_judge)
    timing = partial(choose, counts, request.minutes, seconds_left(), request.style)
    rewriter = scheduler.runner.call("time/model", [graph.split("train")], timing)
    if rewriter is None:
        return Design(split, sections, is_reduced=True)

    if graph.pool:
        rank = partial(_ranking, graph, stages, scheduler)
        rows = sum(each.stats["rows"] for each in scheduler.obtain(stages, graph.pool))
        counts = _with_pool(counts, rows, rewriter, rank, seconds_left(), request.minutes)
    workload = recipe.sized(counts, rewriter.costs, seconds_left())
    sections = recipe.with_rewriting(
        sections,
        workload,
        counts,
        rewriter.costs,
        model=rewriter.settings,
        teacher=endpoint,
        is_long=rewriter.reads_little,
        seconds=seconds_left(),
    )
    return Design(
        split, sections, workload.seconds(counts, rewriter.costs), is_english and not has_judge
    )


def _sample(shards: Sequence[Path]) -> pl.DataFrame:
    step = 1 + count_rows(shards) // _SAMPLED_PAIRS
    return pl.concat(read_records(shard).gather_every(step) for shard in shards)


def _judge_is_at_hand() -> bool:
    """A user who is offline with a model of their own can still train."""
    try:
        model_file(str(Faithfulness().model), "model.safetensors")
    except InputError as error:
        log.warning("Only the summaries' figures will be checked: %s", error)
        return False
    return True


def _with_teacher(
    counts: recipe.Counts,
    endpoint: dict[str, Any],
    target: Sequence[Path],
    graph: DataGraph,
    stages: Stages,
    scheduler: Scheduler,
) -> recipe.Counts:
    few = stages.add(
        "sample/timing", Sample(limit=TIMED_DOCUMENTS), rows=graph.documents_to_label()
    )
    every, timed = scheduler.obtain(stages, [graph.documents_to_label(), few])
    documents = read_records(*shards_in([timed.folder]))["document"].to_list()
    timing = partial(seconds_per_document, endpoint, target, documents)
    wait = scheduler.runner.call("time/teacher", [few], timing)
    return replace(counts, unlabelled=every.stats["rows"], teacher_seconds=wait)


def _with_pool(
    counts: recipe.Counts,
    rows: int,
    rewriter: Rewriter,
    rank: Callable[[int], Stats],
    seconds: float,
    minutes: float,
) -> recipe.Counts:
    """At most half of the pool is taken: that leaves a choice, and room for copies."""
    counts = replace(counts, pool=rows // 2)
    if counts.train >= _ENOUGH_WITHOUT_POOL:
        why = f"a pretrained model has gained nothing from one with {_ENOUGH_WITHOUT_POOL} pairs"
    elif counts.pool < recipe.FEWEST_FIRST:
        why = f"it needs at least {2 * recipe.FEWEST_FIRST} usable rows"
    elif n := recipe.sized(counts, rewriter.costs, _BEFORE_RANKING * seconds).first:
        log.info("Ranking the pool.")
        ranking = rank(n)
        if not ranking["unlike_target"]:
            return replace(counts, pool=min(n, ranking["ranked"] // 2))
        why = "it has nothing like your pairs, and only their own kind helps a pretrained model"
    else:
        more = recipe.seconds_for_pool(counts, rewriter.costs) / _BEFORE_RANKING - seconds
        enough = math.ceil(minutes + more / 60) + 1
        why = f"your own pairs take up the time. It needs about --minutes {enough}"
    log.warning("The pool is left out: %s.", why)
    return replace(counts, pool=0)


def _ranking(graph: DataGraph, stages: Stages, scheduler: Scheduler, n: int) -> Stats:
    stage = graph.select("similar", checked(Selection, {"n": n}), 1, n)
    return scheduler.obtain(stages, [stage])[0].stats
