"""Which plain text files hold the summaries of which others, judged by their names."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from sumsift.corpus.formats import uncompressed
from sumsift.corpus.names import DOCUMENT_WORDS, ONE_SUMMARY_WORDS, SUMMARY_WORDS

_WORD_OR_NUMBER = re.compile(r"[^\W\d_]+|\d+")
_ENDINGS = {"txt"} | DOCUMENT_WORDS | SUMMARY_WORDS
_SAYING_NOTHING = _ENDINGS | {"gz", "zst"}


class Pair(NamedTuple):
    document: Path | None
    summaries: list[Path]

    @property
    def first(self) -> Path:
        return self.document or self.summaries[0]


def names_documents(name: str) -> bool:
    return not DOCUMENT_WORDS.isdisjoint(_words(name)) and not names_summaries(name)


def names_summaries(name: str) -> bool:
    return not SUMMARY_WORDS.isdisjoint(_words(name))


def names_one_summary(name: str) -> bool:
    return not ONE_SUMMARY_WORDS.isdisjoint(_words(name))


def is_plain_text(file: PurePath) -> bool:
    """Such as `7.txt`, `val.source`, `val.target2` or `val.tgt.tagged`."""
    endings = [ending.lower().strip(".0123456789") for ending in uncompressed(file).suffixes]
    while endings and endings[-1] in ("", "tagged", "tokenized"):
        endings.pop()
    return bool(endings) and endings[-1] in _ENDINGS - {"doc"}  # that one is Word's


def paired(files: Sequence[Path], elsewhere: Sequence[Path] = ()) -> list[Pair]:
    """The documents among one folder's files, each with its summaries there or `elsewhere`.

    `discharge_summary_7.txt` is a document, unless there is a `discharge_7.txt` for it to sum up.
    """
    summaries: dict[Path, list[Path]] = {file: [] for file in files}
    owners = _Owners([file for file in files if not names_summaries(file.name)])
    for file in files:
        if names_summaries(file.name) and (owner := owners.of(file)):
            summaries[owner].append(file)
            del summaries[file]
    owners, strays = _Owners(list(summaries)), []
    for file in elsewhere:
        if owner := owners.of(file):
            summaries[owner].append(file)
        else:
            strays.append(Pair(None, [file]))
    return [Pair(*found) for found in summaries.items()] + strays


class _Owners:
    def __init__(self, documents: Sequence[Path]) -> None:
        self._by_name = {document.name: document for document in documents}
        keys = [_key(_words(document.name)) for document in documents]
        times = Counter(keys)
        self._by_key = {k: file for k, file in zip(keys, documents, strict=True) if times[k] == 1}

    def of(self, summary: Path) -> Path | None:
        words = _words(summary.name)
        # What follows the word tells one reference from another, as in `7_summary_a.txt`.
        end = next((n for n, word in enumerate(words) if word in SUMMARY_WORDS), None)
        return (
            self._by_name.get(summary.name)
            or self._by_key.get(_key(words))
            or self._by_key.get(_key(words[:end]))
        )


def _words(name: str) -> list[str]:
    return _WORD_OR_NUMBER.findall(name.casefold())


def _key(words: Iterable[str]) -> tuple[str, ...]:
    return tuple(word for word in words if word not in _SAYING_NOTHING)
