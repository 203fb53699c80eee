"""Layouts of plain text files: which hold documents, and which their summaries, by their names."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from sumsift.core.errors import InputError
from sumsift.corpus.discovery.files import data_files_in, known_format, uncompressed
from sumsift.corpus.names import (
    DOCUMENT_WORDS,
    ONE_SUMMARY_WORDS,
    SPLIT_SPELLINGS,
    SUMMARY_WORDS,
    split_named_in,
)
from sumsift.corpus.tables import is_table

_WORD_OR_NUMBER = re.compile(r"[^\W\d_]+|\d+")
_ENDINGS = {"txt"} | DOCUMENT_WORDS | SUMMARY_WORDS
_SAYING_NOTHING = _ENDINGS | {"gz", "zst"}
_FILES_LOOKED_INTO = 20


class TextPair(NamedTuple):
    document: Path | None
    summaries: list[Path]

    @property
    def first(self) -> Path:
        return self.document or self.summaries[0]


def names_documents(name: str) -> bool:
    return not DOCUMENT_WORDS.isdisjoint(_words(name)) and not names_summaries(name)


def names_summaries(name: str) -> bool:
    return not SUMMARY_WORDS.isdisjoint(_words(name))


def is_plain_text(file: PurePath) -> bool:
    """Whether the name is like `7.txt`, `val.source`, `val.target2` or `val.tgt.tagged`."""
    endings = [ending.lower().strip(".0123456789") for ending in uncompressed(file).suffixes]
    while endings and endings[-1] in ("", "tagged", "tokenized"):
        endings.pop()
    return bool(endings) and endings[-1] in _ENDINGS - {"doc"}  # that one is Word's


def paired(files: Sequence[Path], elsewhere: Sequence[Path] = ()) -> list[TextPair]:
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
            strays.append(TextPair(None, [file]))
    return [TextPair(*found) for found in summaries.items()] + strays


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


def plain_texts_in(folder: Path) -> list[Path]:
    """A folder's plain texts. If one .txt file is a table, all its .txt files are left out."""
    texts = list(filter(is_plain_text, data_files_in(folder)))
    doubtful = [file for file in texts if known_format(file) == "csv"]
    if any(map(is_table, doubtful[:_FILES_LOOKED_INTO])):
        return [file for file in texts if known_format(file) != "csv"]
    return texts


def is_one_pair(below: PurePath, texts: Sequence[Path]) -> bool:
    """Whether a folder holds one pair, such as `case_7/note.txt` and `case_7/summary.txt`."""
    names = [below.name, *(file.name for file in texts)]
    is_own_folder = bool(below.name) and not any(map(split_named_in, names))
    return is_own_folder and any(ONE_SUMMARY_WORDS & set(_words(f.stem)) for f in texts)


def aligned(texts: Sequence[Path]) -> list[TextPair]:
    """The files that have a document on each line, with the files of their summaries."""
    pairs = paired(texts)

    def by_ending(pair: TextPair) -> bool:
        return not {".source", ".src"}.isdisjoint(map(str.lower, pair.first.suffixes))

    def by_name(pair: TextPair) -> bool:
        name = pair.first.name
        if any(map(str.isdigit, name)):  # one of many files, each a document
            return False
        if split_named_in(name):
            return bool(pair.summaries) or names_documents(name)
        return bool(pair.summaries) and len(pairs) == 1

    return list(filter(by_ending, pairs)) or (pairs if all(map(by_name, pairs)) else [])


def are_documents(texts: Sequence[Path]) -> bool:
    """Whether each file is a document, and not an XSum file, a lone .target or a whole split."""
    names = [uncompressed(pair.first) for pair in paired(texts)]
    return not any(
        name.stem.lower() in SPLIT_SPELLINGS or names_summaries(name.suffix) for name in names
    )


def summary_folders(folders: Sequence[Path], root: Path) -> Iterator[tuple[Path, Path, PurePath]]:
    """Each folder of summaries, its folder of documents, and the path that the two share.

    `Summaries/sport` goes with `Articles/sport`, and they share `sport`.
    """
    paths = {folder: folder.relative_to(root).parts for folder in folders}
    alike = defaultdict(list)  # the folders whose paths differ only at one level
    for folder, names in paths.items():
        for level, name in enumerate(names):
            if not names_summaries(name):
                alike[level, names[:level] + names[level + 1 :]].append(folder)
    joined, alone = {}, {}  # each with the top of its tree
    for folder, names in paths.items():
        if not (levels := [n for n, name in enumerate(names) if names_summaries(name)]):
            continue
        level = levels[0]
        shared = names[:level] + names[level + 1 :]
        others = [other for other in alike[level, shared] if other not in joined]
        found = [other for other in others if names_documents(paths[other][level])]
        found = found or [other for other in others if _share_names(other, folder)]
        if len(found) > 1:
            raise InputError(
                f"{folder} could hold the summaries of {found[0]} or of {found[1]}. Move one of "
                "them out of the corpus."
            )
        if found:
            joined[folder] = names[: level + 1]
            yield folder, found[0], PurePath(*shared)
        else:
            alone[folder] = names[: level + 1]
    for folder, top in alone.items():
        if top in joined.values():
            raise InputError(f"{folder} has no folder of documents. Add it, or move this one out.")


def _share_names(documents: Path, summaries: Path) -> bool:
    return any(pair.document and pair.summaries for pair in pairs_in(documents, [summaries]))


def pairs_in(folder: Path, summaries: Iterable[Path]) -> list[TextPair]:
    """The documents in a folder, each with its summaries there or in the other folders."""
    elsewhere = [file for other in summaries for file in data_files_in(other)]
    return paired(*(list(filter(is_plain_text, fs)) for fs in (data_files_in(folder), elsewhere)))
