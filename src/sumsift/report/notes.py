"""Sentences about what a stage did, from the stats in its manifest."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

_SOURCES_NAMED = 3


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
