"""Settings, metrics and what the stages did, in a newcomer's words."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from sumsift.experiment.schema import LEAD, REFERENCES, Experiment
from sumsift.models.prompts import PromptSettings
from sumsift.selection.take import Selection

_ROUGE_PARTS = {"f": "F", "p": "precision", "r": "recall"}
_ROUGE_UNITS = {"1": "words", "2": "word pairs"}
_METRICS = {
    "faithfulness": "how well the document supports each sentence of the summary",
    "entailment": "the probability that the document entails the summary",
    "feqa": "how often the document answers questions as the summary does",
    "pll": "how fluent the summary is",
}
_RANKED_BY = {
    "pair": "how well a classifier takes the document and its summary for the target's",
    "classifier": "how well a classifier takes the document for the target's",
    "moore_lewis": "how much likelier its words are in the target than in the pool",
    "dsir": "how much likelier its words and word pairs are in the target than in the pool",
    "kl": "how near its word frequencies are to the target's (KL divergence)",
    "embedding": "how near its document and its summary are to the target's in meaning",
    "random": "chance",
}
_MATCHED = {"ratio": "compression", "length": "summary lengths"}
_SOURCES_NAMED = 3
_MANY_DUPLICATES = 0.25  # of a selection's size


def metric_name(column: str) -> str:
    if rouge := re.fullmatch(r"rouge(\w+)_([fpr])", column):
        return f"ROUGE-{rouge[1]} {_ROUGE_PARTS[rouge[2]]}"
    return column


def metric_meaning(column: str) -> str | None:
    if rouge := re.fullmatch(r"rouge(\w+)_[fpr]", column):
        shared = _ROUGE_UNITS.get(rouge[1], "word order")
        return f"how far a summary shares its {shared} with the reference summary, from 0 to 1"
    return _METRICS.get(column)


def about_system(name: str, experiment: Experiment) -> str:
    if name in (LEAD, REFERENCES):
        return "the document's first sentences" if name == LEAD else "the target's own summaries"
    system = experiment.systems[name]
    if system.predictions:
        return "summaries from a file"
    if system.origin:
        said = system.origin + ", then self-critical training" * bool(system.scst)
    elif not system.train_on:
        is_prompted = isinstance(experiment.options_of(name).settings[0], PromptSettings)
        said = f"model {system.model}, {'prompted' if is_prompted else 'not trained further'}"
    else:
        sources = ", then ".join(" + ".join(phase) for phase in system.train_on)
        first = f"first on {' + '.join(system.first.train_on)}, then " if system.first else ""
        said = f"model {system.model}, {first}on {sources}"
        said += ", supported pairs only" * bool(system.keep)
    if labels := [source for source in system.sources if source in experiment.labels]:
        said += f" ({' and '.join(labels)}: model-labelled)"
    return f"{said}, best of {system.rerank.candidates} candidates" if system.rerank else said


def about_ranking(selection: Selection) -> str:
    kind = selection.scorer.kind
    said = f"Each pair of the pool is ranked by {_RANKED_BY.get(kind, f'the scorer {kind}')}."
    if selection.take == "bottom":
        said += " This selection takes the worst."
    if selection.match:
        said += f" It keeps to the target's spread of {_MATCHED[selection.match.by]}."
    return said


def number(value: float | None, column: str = "", sign: str = "") -> str:
    if value is None:
        return "–"
    decimals = 0 if column == "pairs" else 1 if column.endswith("words") else 3
    return f"{value:{sign},.{decimals}f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def about_drops(place: str, dropped: Mapping[str, int]) -> Iterator[str]:
    if dropped:
        reasons = ", ".join(f"{count:,} ({reason})" for reason, count in dropped.items())
        yield f"Rows dropped from {place}: {reasons}."


def about_overlaps(stats: Mapping[str, Any]) -> Iterator[str]:
    for overlap in stats.get("overlaps", []):
        yield (
            "{rows:,} of the target's {split} documents have a copy in its {copy_in} split "
            "({exact:,} exact), such as '{id}' in '{copy_of}'. They flatter the scores."
        ).format(**overlap)


def about_pool(stats: Mapping[str, Any]) -> Iterator[str]:
    """Warnings from the stages that guard the pool and select from it."""
    if stats.get("unlike_target"):
        yield (
            "The pool has nothing like the target: even its best rows are much less like the "
            "target's pairs than those are like each other. Add related data to the pool."
        )
    if stats.get("many_leaks"):
        yield (
            "Many rows of the pool were dropped as copies of validation or test documents. If they "
            "only share a template, keep them (--keep-leaks, or guards: {leaks: false})."
        )
    if stats.get("duplicates", 0) > _MANY_DUPLICATES * stats.get("rows", 0):
        yield (
            "Many rows were skipped as copies of rows already selected. If they only share a "
            "template, keep them (--keep-duplicates, or guards: {duplicates: false})."
        )


def about_replies(system: str, stats: Mapping[str, Any]) -> Iterator[str]:
    if problems := stats.get("problems"):
        counts = ", ".join(f"{count:,} {problem}" for problem, count in problems.items())
        fix = " Raise decode.max_tokens." * ("cut off" in problems)
        yield f"Of the {stats['rows']:,} replies to '{system}', some were not whole: {counts}.{fix}"
    if count := stats.get("fewer_examples"):
        yield (
            f"{count:,} of the {stats['rows']:,} prompts of '{system}' had no room for all their "
            "examples. Raise source_tokens, or lower `examples`."
        )


def about_languages(stats_of_stages: Iterable[Mapping[str, Any]]) -> list[str]:
    return sorted({stats.get("language_warning") or "" for stats in stats_of_stages} - {""})


def about_selection(name: str, stats: Mapping[str, Any]) -> Iterator[str]:
    sources = list(stats["sources"].items())[:_SOURCES_NAMED]
    shares = ", ".join(f"{count / stats['rows']:.0%} {source}" for source, count in sources)
    depth = f"rank {stats['deepest_rank']:,} of {stats['ranked']:,}"
    copies = f" Copies passed over: {stats['duplicates']:,}." if stats["duplicates"] else ""
    yield f"{name} reaches {depth}: {shares}.{copies}"
    if dry := [each for each in stats["bins"] if each["taken"] < each["wanted"]]:
        bins = ", ".join("{low:.3g} to {high:.3g} ({taken} of {wanted})".format(**b) for b in dry)
        yield f"{name} ran dry in some bins, and took the rest from the others: {bins}."
