"""Settings, metrics and what the stages did, in a newcomer's words."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from sumsift.selection.take import Selection

_ROUGE_PARTS = {"f": "F", "p": "precision", "r": "recall"}
_ROUGE_UNITS = {"1": "words", "2": "word pairs"}
_METRICS = {
    "faithfulness": "how well the document supports each sentence of the summary",
    "completeness": "the share of the reference's statements that the summary makes",
    "entailment": "the probability that the document entails the summary",
    "feqa": "how often the document answers questions as the summary does",
    "pll": "how fluent the summary is",
    "supported_rouge": "the words shared with the reference, at half for a doubtful sentence",
    "supported": "the share of summaries without a doubtful sentence",
}
_RANKED_BY = {
    "pair": "how well a classifier takes the document and its summary for the target's",
    "classifier": "how well a classifier takes the document for the target's",
    "moore_lewis": "how much likelier its words are in the target than in the pool",
    "dsir": "how much likelier its words and word pairs are in the target than in the pool",
    "kl": "how near its word frequencies are to the target's (KL divergence)",
    "random": "chance",
}
MATCHED = {"ratio": "compression", "length": "summary length"}
_SOURCES_NAMED = 3
_MANY_DUPLICATES = 0.25  # of a selection's size


def metric_name(column: str) -> str:
    if rouge := re.fullmatch(r"rouge(\w+)_([fpr])", column):
        return f"ROUGE-{rouge[1]} {_ROUGE_PARTS[rouge[2]]}"
    return "supported ROUGE" if column == "supported_rouge" else column


def metric_meaning(column: str) -> str | None:
    if rouge := re.fullmatch(r"rouge(\w+)_[fpr]", column):
        shared = _ROUGE_UNITS.get(rouge[1], "word order")
        return f"how far a summary shares its {shared} with the reference, from 0 to 1"
    return _METRICS.get(column)


def about_ranking(selection: Selection) -> str:
    kind = selection.scorer.kind
    said = f"Each pair of the pool is ranked by {_RANKED_BY.get(kind, f'the scorer {kind}')}."
    if selection.take == "bottom":
        said += " This selection takes the worst."
    if selection.match:
        said += f" It keeps to the target's spread of {MATCHED[selection.match.by]}."
    return said


def number(value: float | None, column: str = "", sign: str = "") -> str:
    if value is None:
        return "–"
    decimals = 0 if column == "pairs" else 1 if column.endswith("words") else 3
    return f"{value:{sign},.{decimals}f}"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(items: Sequence[str], most: int = 4) -> str:
    *others, last = [*items[: most - 1], f"{len(items) - most + 1} more"] if items[most:] else items
    return f"{', '.join(others)} and {last}" if others else last


def named(systems: Iterable[str]) -> str:
    """Their names in quotes, as a list in a sentence."""
    return listed([f"'{name}'" for name in systems])


def interval(comparison: Mapping[str, Any]) -> str:
    """The interval that a comparison's finding rests on."""
    return "{verdict_low:+.3f} to {verdict_high:+.3f}".format_map(comparison)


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
    if scorer := stats.get("removed_scorer"):
        yield f"The scorer `{scorer}` is gone, so `pair` ranked the pool. Write `pair` instead."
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
        fix = " Raise decode.max_tokens." if "cut off" in problems else ""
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
