"""Which system of a finished experiment to export, and a few plain lines about it."""

import textwrap
from collections.abc import Iterator

import numpy as np

from sumsift.auto.recipe import ADAPTED, FAITHFUL, PLAIN, RERANKED, STUDENT
from sumsift.errors import InputError
from sumsift.evaluation.statistics import clear_winner, difference
from sumsift.experiment.schema import LEAD, Experiment
from sumsift.report.examples import cases
from sumsift.report.results import Results
from sumsift.report.wording import counted, metric_name, number
from sumsift.tasks.actions.evaluation import read_scores
from sumsift.tasks.build import Artifacts
from sumsift.tasks.graph import Graph
from sumsift.text.words import one_line

_WIDTH, _LABEL = 80, 14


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
    variants = (it for name in usual for it in (FAITHFUL[name], RERANKED[name], name))
    preferred = [name for name in variants if name in scores]
    return clear_winner({name: scores[name] for name in [*preferred, *scores]})


def conclusion(system: str, results: Results, graph: Graph, artifacts: Artifacts) -> str:
    """What won, by how much, how sure that is, and three of its summaries."""
    experiment = results.experiment
    column, scores = experiment.evaluation.primary_column, results.scores(system)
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
            paragraphs.append(_against(name, system, rival, results))
    paragraphs += [teaching.in_words() for teaching in results.teachings]
    paragraphs += results.notes
    paragraphs += [f"Warning: {warning}" for warning in results.warnings]
    lines = [textwrap.fill(text, _WIDTH, subsequent_indent="  ") for text in paragraphs]
    if experiment.log_text:
        lines += _examples(system, results)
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
        said += f" by {system.rerank.metric.kind}" if system.rerank.metric else ""
    return said


def _against(name: str, system: str, rival: str, results: Results) -> str:
    start = f"Against {name} ({number(results.mean(rival))}):"
    if not (gain := difference(results.scores(system), results.scores(rival))):
        return f"{start} too few documents to compare."
    low, high = gain.low, gain.high
    if rival == results.experiment.baseline:  # the report's, which allows for the other systems
        low, high = (results.verdicts[system][end] for end in ("verdict_low", "verdict_high"))
    verdict = "Too few documents to be sure."
    if low > 0 or high < 0:
        verdict = f"It is very likely {'better' if low > 0 else 'worse'}."
    return f"{start} {gain.difference:+.3f}, 95% interval {low:+.3f} to {high:+.3f}. {verdict}"


def _examples(system: str, results: Results) -> Iterator[str]:
    for title, texts in cases(system, results).items():
        yield f"\n{title}"
        for label, text in texts.items():
            yield textwrap.fill(
                one_line(text, 3 * (_WIDTH - _LABEL) - 30),
                _WIDTH,
                initial_indent=f"  {label:{_LABEL}}",
                subsequent_indent=" " * (2 + _LABEL),
            )
