"""Which system of a finished experiment to export, and a few plain lines about it."""

import textwrap
from collections.abc import Iterator

import numpy as np
import polars as pl

from sumsift.auto.recipe import ADAPTED, PLAIN, RERANKED, STUDENT
from sumsift.corpus.shards import read_records, shards_in
from sumsift.errors import InputError
from sumsift.evaluation.statistics import Scores, clear_winner, difference
from sumsift.experiment.schema import LEAD, Experiment
from sumsift.report.results import Results
from sumsift.report.wording import counted, metric_name
from sumsift.tasks.actions.evaluation import read_scores
from sumsift.tasks.build import Artifacts
from sumsift.tasks.graph import Graph
from sumsift.text.words import one_line

_WIDTH, _LABEL = 80, 14
_EXAMPLES = {"A good case": 0.85, "A typical case": 0.5, "A poor case": 0.15}


def winner(results: Results, graph: Graph, artifacts: Artifacts) -> str:
    """The recipe that does best as a rule, unless another is clearly ahead of it on validation.

    A pool with nothing like the target is not used by that rule, so it must clearly help.
    """
    column = graph.experiment.evaluation.choosing_column
    scores = {
        name: np.stack([read_scores(artifacts[str(run.validation)].folder)[column] for run in runs])
        for name, runs in graph.runs.items()
        if name not in results.failed and all(run.validation in artifacts for run in runs)
    }
    if not scores:
        raise InputError("no trained system has finished. Give one `train_on: [target]`.")
    is_unlike = any(each.stats.get("unlike_target") for each in results.selections)
    usual = [STUDENT, PLAIN] if is_unlike else [STUDENT, ADAPTED, PLAIN]
    preferred = [it for name in usual for it in (RERANKED[name], name) if it in scores]
    return clear_winner({name: scores[name] for name in [*preferred, *scores]})


def conclusion(system: str, results: Results, graph: Graph, artifacts: Artifacts) -> str:
    """What won, by how much, how sure that is, and three of its summaries."""
    experiment = results.experiment
    column, scores = experiment.evaluation.primary_column, _scores(results, system)
    run = graph.best_run(system, artifacts)
    assert run  # it has won
    pretrained = getattr(
        run.choices.chosen_model(experiment.options_of(system), artifacts),
        "pretrained",
        "the model",
    )
    paragraphs = [
        f"Chosen: '{system}', which is {pretrained} {_recipe(system, experiment)}.",
        f"It scores {np.nanmean(scores):.3f} in {metric_name(column)} on "
        f"{counted(scores.shape[1], f'{experiment.evaluation.split} document')}.",
    ]
    rivals = {experiment.baseline: "plain fine-tuning", LEAD: "the document's first sentences"}
    for rival, name in rivals.items():
        if rival != system and rival in results.ranked:
            paragraphs.append(_against(name, scores, _scores(results, rival)))
    paragraphs += [teaching.in_words() for teaching in results.teachings]
    paragraphs += results.notes
    paragraphs += [f"Warning: {warning}" for warning in results.warnings]
    lines = [textwrap.fill(text, _WIDTH, subsequent_indent="  ") for text in paragraphs]
    if experiment.log_text:
        rows = read_records(*shards_in([artifacts[run.rows].folder]))
        own = results.documents.filter(system=system, seed=run.seed).select("prediction", column)
        lines += _examples(rows.hstack(own).sort(column))
    return "\n".join(lines)


def _recipe(name: str, experiment: Experiment) -> str:
    system = experiment.systems[name]
    if system.origin:
        said = _recipe(system.origin, experiment) + ", then self-critical training" * bool(
            system.scst
        )
    elif system.first:
        sources = " + ".join(system.first.train_on)
        data = "model-labelled pairs" if experiment.labels_behind(name) else "the pool"
        said = f"trained first on {data} ('{sources}'), then on your pairs"
    else:
        said = "trained on your pairs" + " and the pool's" * bool(system.sources[1:])
    if system.rerank:
        said += f", taking the best of {system.rerank.candidates} candidates for each document"
    return said


def _scores(results: Results, system: str) -> Scores:
    column = results.experiment.evaluation.primary_column
    seeds = results.documents.filter(system=system).partition_by("seed")
    return np.stack([rows[column] for rows in seeds])


def _against(rival: str, ours: Scores, theirs: Scores) -> str:
    start = f"Against {rival} ({np.nanmean(theirs):.3f}):"
    if not (gain := difference(ours, theirs)):
        return f"{start} too few documents to compare."
    verdict = "Too few documents to be sure."
    if gain.low > 0 or gain.high < 0:
        verdict = f"It is very likely {'better' if gain.low > 0 else 'worse'}."
    interval = f"95% interval {gain.low:+.3f} to {gain.high:+.3f}"
    return f"{start} {gain.difference:+.3f}, {interval}. {verdict}"


def _examples(worst_first: pl.DataFrame) -> Iterator[str]:
    places = {round(share * (worst_first.height - 1)): title for title, share in _EXAMPLES.items()}
    for place, title in places.items():
        row = worst_first.row(place, named=True)
        yield f"\n{title}"
        for label, key in [
            ("Document", "document"),
            ("Your summary", "summary"),
            ("The model's", "prediction"),
        ]:
            yield textwrap.fill(
                one_line(row[key] or "–", 3 * (_WIDTH - _LABEL) - 30),
                _WIDTH,
                initial_indent=f"  {label:{_LABEL}}",
                subsequent_indent=" " * (2 + _LABEL),
            )
