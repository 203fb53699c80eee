"""A corpus as parts, each of which is ingested on its own."""

import hashlib
import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path, PurePath, PurePosixPath
from typing import Any

from sumsift.core.errors import InputError
from sumsift.core.files import expand_user
from sumsift.core.settings import Settings
from sumsift.corpus.discovery import files, layouts, remote
from sumsift.corpus.names import named_splits, split_in, split_named_in


class Part(Settings):
    """A file of many documents, or a folder with a file for each."""

    name: str
    location: str
    format: str
    split: str | None = None
    etag: str | None = None  # of an object on S3
    size: int | None = None  # in bytes, of a single file on this machine
    summaries: tuple[str, ...] = ()  # the files or folders that run parallel to `location`
    pattern: str = "*"  # which of a folder's files
    id_prefix: str = ""  # names of files repeat from folder to folder

    def files(self) -> list[Path]:
        """The local files whose content decides the result."""
        if remote.is_remote(self.location):
            return []
        path = Path(self.location)
        if self.format == "texts":
            pairs = self.pairs()
            return [file for pair in pairs for file in (pair.document, *pair.summaries) if file]
        if not path.is_dir():
            return [path, *map(Path, self.summaries)]
        stories = (f for f in files.data_files_in(path) if files.known_format(f) == self.format)
        return [file for file in stories if fnmatch(file.name, self.pattern)]

    def pairs(self) -> list[layouts.TextPair]:
        """The files of each row, in a folder of texts."""
        pairs = layouts.pairs_in(Path(self.location), map(Path, self.summaries))
        return [pair for pair in pairs if fnmatch(pair.first.name, self.pattern)]

    def identity(self) -> dict[str, Any]:
        """What decides the result, beside the files' content. It is the same wherever they lie."""
        identity = self.model_dump(exclude={"location", "size", "summaries", "pattern"})
        if self.etag:
            return identity | {"file_name": PurePosixPath(self.location).name}
        if remote.is_remote(self.location):
            address = remote.HubAddress.parse(self.location)
            return identity | {"commit": address.revision, "path": address.path}
        # Names matter too: a story's is its id, and an extension says how to read the file.
        names = (
            f"summary/{file.name}" if str(file.parent) in self.summaries else file.name
            for file in self.files()
        )
        digest = hashlib.sha256(b"/".join(map(os.fsencode, names))).hexdigest()
        return identity | {"file_names": digest}


def list_parts(path: str) -> list[Part]:
    """The parts of a file, a folder or a pattern, on this machine, on S3 or on the Hub."""
    if remote.is_remote(path):
        parts = [_file_part(*file) for file in remote.list_files(path)]
    else:
        parts = _local_parts(path)
    if not parts:
        verb = "matches" if "*" in path or "?" in path else "holds"
        raise InputError(f"{path} {verb} no data files ({', '.join(files.FORMATS)}).")
    named: dict[str, Part] = {}
    for part in parts:
        if (other := named.setdefault(part.name, part)) != part:
            raise InputError(
                f"{other.location} and {part.location} would both be called '{part.name}'. "
                "If they hold the same rows, give only one of them; otherwise rename one."
            )
    return list(named.values())


def with_checked_splits(parts: Sequence[Part]) -> list[Part]:
    """The parts of one corpus, without the splits that their names only seem to give."""
    names = []
    for part in parts:  # the innermost name that holds the split gave it
        inner = part.name.split("/")[::-1]
        own = (name for name in inner if part.split and split_named_in(name))
        names.append(next(own, part.split or ("" if split_named_in(inner[0]) else inner[0])))
    checked = []
    for part, (split, doubt) in zip(parts, named_splits(names), strict=True):
        if doubt:
            logging.getLogger(__name__).warning(
                "%s %s. If that is wrong, rename it, or give an experiment's target as "
                "{train: …, validation: …, test: …}.",
                part.location,
                doubt,
            )
        checked.append(part.model_copy(update={"split": split}))
    return checked


def _local_parts(given: str) -> list[Part]:
    if "://" in given:
        raise InputError(f"{given} cannot be fetched. Download it, or use hf:// or s3://.")
    path = Path(os.path.normpath(expand_user(given).absolute()))
    if files.is_pattern(path):
        return _parts_below(*files.expanded(path), path.name)
    if not given or not path.exists():
        raise InputError(f"'{given}' does not exist (looked for {path}). Check the path.")
    if path.is_dir():
        return _parts_below(path, list(files.data_files_below(path)))
    if layouts.is_plain_text(path) and layouts.names_documents(path.name):
        for pair in layouts.aligned(layouts.plain_texts_in(path.parent)):
            if pair.document == path:
                return [_lines_part(pair, PurePath(path.name), "")]
    return [_file_part(str(path), None, PurePath(path.name), "")]


def _parts_below(root: Path, found: Sequence[Path], pattern: str = "*") -> list[Part]:
    """The parts that the files form. `pattern` picked them, where a folder has others too."""
    by_folder = defaultdict(list)
    for file in found:
        by_folder[file.parent].append(file)
    parts = {
        Path(part.location): part
        for folder, listed in by_folder.items()
        for part in _parts_in(folder, listed, root, pattern)
    }
    folders = [folder for folder, part in parts.items() if part.format == "texts"]
    for summaries, documents, shared in layouts.summary_folders(folders, root):
        update = {
            "name": _name(root.name / shared),
            "summaries": (*parts[documents].summaries, parts.pop(summaries).location),
            "id_prefix": _prefix(shared),
        }
        parts[documents] = parts[documents].model_copy(update=update)
    return sorted(parts.values(), key=lambda part: part.name)


def _parts_in(folder: Path, listed: list[Path], root: Path, pattern: str) -> Iterator[Part]:
    below, left = folder.relative_to(root), dict.fromkeys(listed)
    texts = layouts.plain_texts_in(folder) if any(map(layouts.is_plain_text, listed)) else []
    for pair in [] if layouts.is_one_pair(below, texts) else layouts.aligned(texts):
        if pair.document in left:
            yield _lines_part(pair, below / pair.first.name, root.name)
            left = {file: None for file in left if file not in (pair.document, *pair.summaries)}

    whole = Part(
        name=_name(root.name / below),
        location=str(folder),
        format="stories",
        split=split_in(below),
        pattern="*" if pattern == "*" or listed == files.data_files_in(folder) else pattern,
    )
    if left and left.keys() <= set(texts) and layouts.are_documents(texts):
        yield whole.model_copy(update={"format": "texts", "id_prefix": _prefix(below)})
        return
    tables = [file for file in left if files.known_format(file) != "stories"]
    if len(tables) < len(left):
        yield whole
    yield from (_file_part(str(file), None, below / file.name, root.name) for file in tables)


def _file_part(location: str, etag: str | None, below: PurePath, corpus: str) -> Part:
    """A file that is whole by itself. `below` is its path within the folder called `corpus`."""
    bare = files.uncompressed(below).with_suffix("")
    name, kind = _name(corpus / bare), files.format_of(location)
    size = Path(location).stat().st_size if Path(location).is_file() else None
    return Part(
        name=name, location=location, format=kind, split=split_in(bare), etag=etag, size=size
    )


def _lines_part(pair: layouts.TextPair, below: PurePath, corpus: str) -> Part:
    bare = files.uncompressed(below).with_suffix("")
    return Part(
        name=_name(corpus / bare),
        location=str(pair.document),
        format="lines",
        split=split_in(bare),
        summaries=tuple(map(str, pair.summaries)),
    )


def _name(path: PurePath) -> str:
    return files.name_as_text(path.as_posix())


def _prefix(folder: PurePath) -> str:
    return f"{_name(folder)}/" if folder.parts else ""
