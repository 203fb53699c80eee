"""The parts that local files make: tables, files of aligned lines, stories and folders of texts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path, PurePath

from sumsift.corpus import formats
from sumsift.corpus.listing import data_files_in
from sumsift.corpus.names import SPLIT_SPELLINGS, split_in, split_named_in
from sumsift.corpus.pairing import (
    Pair,
    is_plain_text,
    names_documents,
    names_one_summary,
    names_summaries,
    paired,
)
from sumsift.corpus.part import Part
from sumsift.errors import InputError

_FILES_LOOKED_INTO = 20


def file_part(location: str, below: PurePath, folder: str = "") -> Part:
    """A file that is whole by itself. `below` is its path within the corpus called `folder`."""
    bare = formats.uncompressed(below).with_suffix("")
    name, format_name = _name(folder / bare), formats.format_of(location)
    return Part(name=name, location=location, format=format_name, split=split_in(bare))


def part_of_file(file: Path) -> Part:
    if is_plain_text(file) and names_documents(file.name):
        for pair in _aligned(_plain_texts_in(file.parent)):
            if pair.document == file:
                return _lines_part(pair, PurePath(file.name), "")
    return file_part(str(file), PurePath(file.name))


def parts_below(root: Path, files: Sequence[Path], pattern: str = "*") -> list[Part]:
    """`pattern` says how the files were picked, in the folders that have others too."""
    by_folder = defaultdict(list)
    for file in files:
        by_folder[file.parent].append(file)
    parts = [
        part
        for folder, listed in by_folder.items()
        for part in _parts_in(folder, listed, root, pattern)
    ]
    texts = [part for part in parts if part.format == "texts"]
    others = [part for part in parts if part.format != "texts"]
    return sorted([*others, *_joined_trees(texts, root)], key=lambda part: part.name)


def _parts_in(folder: Path, listed: list[Path], root: Path, pattern: str) -> Iterator[Part]:
    below, left = folder.relative_to(root), dict.fromkeys(listed)
    texts = _plain_texts_in(folder) if any(map(is_plain_text, listed)) else []
    for pair in [] if _is_one_pair(below, texts) else _aligned(texts):
        if pair.document in left:
            yield _lines_part(pair, below / pair.first.name, root.name)
            left = {file: None for file in left if file not in (pair.document, *pair.summaries)}

    whole = Part(
        name=_name(root.name / below),
        location=str(folder),
        format="stories",
        split=split_in(below),
        pattern="*" if pattern == "*" or listed == data_files_in(folder) else pattern,
    )
    if left and left.keys() <= set(texts) and _are_documents(texts):
        yield whole.model_copy(update={"format": "texts", "id_prefix": _prefix(below)})
        return
    tables = [file for file in left if formats.known_format(file) != "stories"]
    if len(tables) < len(left):
        yield whole
    yield from (file_part(str(file), below / file.name, root.name) for file in tables)


def _plain_texts_in(folder: Path) -> list[Path]:
    """None of them, if one is a table that was saved as .txt."""
    texts = list(filter(is_plain_text, data_files_in(folder)))
    for file in islice(filter(_may_be_table, texts), _FILES_LOOKED_INTO):
        from sumsift.corpus.readers.delimited import is_table  # which imports Polars

        if is_table(file):
            return [file for file in texts if not _may_be_table(file)]
    return texts


def _may_be_table(file: Path) -> bool:
    return formats.known_format(file) == "csv"


def _is_one_pair(below: PurePath, texts: Sequence[Path]) -> bool:
    """As in `case_7/note.txt` and `case_7/summary.txt`, whose lines do not go with each other."""
    names = [below.name, *(file.name for file in texts)]
    is_own_folder = bool(below.name) and not any(map(split_named_in, names))
    return is_own_folder and any(names_one_summary(file.stem) for file in texts)


def _aligned(texts: Sequence[Path]) -> list[Pair]:
    """The files that have a document on each line, with the files of their summaries."""
    pairs = paired(texts)

    def by_ending(pair: Pair) -> bool:
        return not {".source", ".src"}.isdisjoint(map(str.lower, pair.first.suffixes))

    def by_name(pair: Pair) -> bool:
        name = pair.first.name
        if any(map(str.isdigit, name)):  # one of many files, each a document
            return False
        if split_named_in(name):
            return bool(pair.summaries) or names_documents(name)
        return bool(pair.summaries) and len(pairs) == 1

    return list(filter(by_ending, pairs)) or (pairs if all(map(by_name, pairs)) else [])


def _lines_part(pair: Pair, below: PurePath, folder: str) -> Part:
    bare = formats.uncompressed(below).with_suffix("")
    return Part(
        name=_name(folder / bare),
        location=str(pair.document),
        format="lines",
        split=split_in(bare),
        summaries=tuple(map(str, pair.summaries)),
    )


def _are_documents(texts: Sequence[Path]) -> bool:
    """Not XSum's .summary files, a .target without its .source, or a whole split in train.txt."""
    names = [formats.uncompressed(pair.first) for pair in paired(texts)]
    return not any(
        name.stem.lower() in SPLIT_SPELLINGS or names_summaries(name.suffix) for name in names
    )


def _joined_trees(texts: Sequence[Part], root: Path) -> list[Part]:
    """`Articles/sport` takes `Summaries/sport` for its summaries."""
    parts = {Path(part.location).relative_to(root): part for part in texts}
    joined, alone = set(), {}
    alike = defaultdict(list)  # the folders whose paths differ only at one level
    for below in parts:
        for depth, name in enumerate(below.parts):
            if not names_summaries(name):
                alike[depth, _without(below, depth)].append(below)
    for below in list(parts):
        level = next((n for n, name in enumerate(below.parts) if names_summaries(name)), None)
        if level is None:
            continue
        top, location = root.joinpath(*below.parts[: level + 1]), parts[below].location
        shared = _without(below, level)
        if (partner := _partner(below, level, alike[level, shared], parts)) is None:
            alone[location] = top
            continue
        update = {
            "name": _name(root.name / shared),
            "summaries": (*parts[partner].summaries, location),
            "id_prefix": _prefix(shared),
        }
        parts[partner] = parts[partner].model_copy(update=update)
        del parts[below]
        joined.add(top)
    for location, top in alone.items():
        if top in joined:
            raise InputError(
                f"{location} has no folder of documents. Add it, or move this one out."
            )
    return list(parts.values())


def _partner(below: Path, level: int, others: list[Path], parts: dict[Path, Part]) -> Path | None:
    """Of the folders whose path differs from that of the summaries only at `level`."""
    alike = [other for other in others if other in parts]

    def shares_names(other: Path) -> bool:
        trial = parts[other].model_copy(update={"summaries": (parts[below].location,)})
        return any(pair.document and pair.summaries for pair in trial.pairs())

    found = [other for other in alike if names_documents(other.parts[level])]
    found = found or list(filter(shares_names, alike))
    if len(found) > 1:
        raise InputError(
            f"{parts[below].location} could hold the summaries of {parts[found[0]].location} or of "
            f"{parts[found[1]].location}. Move one of them out of the corpus."
        )
    return next(iter(found), None)


def _without(path: PurePath, level: int) -> PurePath:
    return PurePath(*path.parts[:level], *path.parts[level + 1 :])


def _name(path: PurePath) -> str:
    return formats.name_as_text(path.as_posix())


def _prefix(folder: PurePath) -> str:
    return f"{_name(folder)}/" if folder.parts else ""
