"""Sentences about what a stage did, from the facts in its manifest."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

_SOURCES_NAMED = 3


def about_drops(place: str, dropped: Mapping[str, int]) -> Iterator[str]:
    if dropped:
        reasons = ", ".join(f"{count:,} ({reason})" for reason, count in dropped.items())
        yield f"Rows dropped from {place}: {reasons}."


def about_overlaps(facts: Mapping[str, Any]) -> Iterator[str]:
    for overlap in facts.get("overlaps", []):
        yield (
            "{rows:,} of the target's {split} documents have a copy in its {copy_in} split "
            "({exact:,} exact), such as '{id}' in '{copy_of}'. They flatter the scores."
        ).format(**overlap)


def about_languages(facts_of_stages: Iterable[Mapping[str, Any]]) -> list[str]:
    return sorted({facts.get("language_warning") or "" for facts in facts_of_stages} - {""})


def about_selection(name: str, facts: Mapping[str, Any]) -> Iterator[str]:
    sources = list(facts["sources"].items())[:_SOURCES_NAMED]
    shares = ", ".join(f"{count / facts['rows']:.0%} {source}" for source, count in sources)
    depth = f"rank {facts['deepest_rank']:,} of {facts['ranked']:,}"
    copies = f" Copies passed over: {facts['duplicates']:,}." if facts["duplicates"] else ""
    yield f"{name} reaches {depth}: {shares}.{copies}"
    if dry := [each for each in facts["bins"] if each["taken"] < each["wanted"]]:
        bins = ", ".join("{low:.3g} to {high:.3g} ({taken} of {wanted})".format(**b) for b in dry)
        yield f"{name} ran dry in some bins, and took the rest from the others: {bins}."
