"""Divide a corpus into parts that are ingested one by one, from its listing alone."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path, PurePath, PurePosixPath
from typing import Any

from sumsift import s3
from sumsift.corpus import bucket, formats, hub
from sumsift.corpus.names import split_named_in
from sumsift.errors import InputError
from sumsift.settings import Settings


class Reading(Settings):
    """Column names and the encoding. None recognises the usual ones; "" takes no column."""

    document: str | None = None
    summary: str | None = None
    id: str | None = None
    split: str | None = None
    encoding: str | None = None


class Part(Settings):
    """One file, or one folder of .story or .summary files."""

    name: str
    location: str
    format: str
    split: str | None = None
    etag: str | None = None  # of an object on S3

    def files(self) -> list[Path]:
        """The local files whose content decides the result."""
        if self.etag or hub.is_address(self.location):
            return []
        path = Path(self.location)
        if not path.is_dir():
            return [path]
        names = (PurePath(entry.name) for entry in os.scandir(path) if not entry.is_dir())
        stories = (name for name in names if formats.known_format(name) == self.format)
        return [path / name for name in sorted(filter(formats.is_data, stories), key=str)]

    def identity(self) -> dict[str, Any]:
        """Everything else that decides the result. It is the same wherever the files lie."""
        identity = self.model_dump(exclude={"location"})
        if hub.is_address(self.location):
            address = hub.Address.parse(self.location)
            return identity | {"commit": address.revision, "path": address.path}
        if self.etag:
            return identity | {"file_name": PurePosixPath(self.location).name}
        # Names matter too: a story's is its id, and an extension says how to read the file.
        names = b"/".join(os.fsencode(file.name) for file in self.files())
        return identity | {"file_names": hashlib.sha256(names).hexdigest()}


def list_parts(path: str) -> list[Part]:
    """The parts of a file or a folder, on this machine, on S3 or on the Hub, in order."""
    if s3.is_address(path):
        parts = _bucket_parts(path)
    else:
        parts = _hub_parts(path) if hub.is_address(path) else _local_parts(path)
    if not parts:
        raise InputError(f"{path} holds no data files ({', '.join(formats.FORMATS)}).")
    named: dict[str, Part] = {}
    for part in parts:
        if (other := named.setdefault(part.name, part)) != part:
            raise InputError(
                f"{other.location} and {part.location} would both be called '{part.name}'. "
                "If they hold the same rows, give only one of them; otherwise rename one."
            )
    return list(named.values())


def _local_parts(given: str) -> list[Part]:
    if "://" in given:
        raise InputError(f"{given} cannot be fetched. Download it, or give an hf:// or s3:// address.")
    path = Path(os.path.normpath(Path(given).expanduser().absolute()))
    if not given or not path.exists():
        raise InputError(f"'{given}' does not exist (looked for {path}). Check the path.")
    if not path.is_dir():
        return [_file_part(str(path), PurePath(path.name))]
    parts: list[Part] = []
    for folder, names in _walk(path):
        below = folder.relative_to(path)
        data = [name for name in names if formats.is_data(PurePath(name))]
        tables = [name for name in data if formats.known_format(PurePath(name)) != "stories"]
        if len(tables) < len(data):
            name, split = (path.name / below).as_posix(), _split_in(below)
            parts.append(Part(name=name, location=str(folder), format="stories", split=split))
        parts += [_file_part(str(folder / name), below / name, path.name) for name in tables]
    return sorted(parts, key=lambda part: part.name)


def _walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[tuple[Path, list[str]]]:
    """Each folder with the names of its files. Links are followed, but not in circles."""
    if folder.resolve() in above:
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise InputError(f"{folder} cannot be listed: {error.strerror}.") from None
    yield folder, [entry.name for entry in entries if not entry.is_dir()]
    for entry in entries:
        if entry.is_dir() and not formats.is_clutter(entry.name):
            yield from _walk(folder / entry.name, (*above, folder.resolve()))


def _hub_parts(given: str) -> list[Part]:
    address, files = hub.list_files(hub.Address.parse(given))
    root = PurePosixPath(address.path)
    if address.path in files:
        return [_file_part(str(address), PurePath(root.name))]
    folder = root.name or address.repository.split("/")[1]
    return [
        _file_part(str(address._replace(path=file)), below, folder)
        for file in files
        if formats.is_data(below := PurePosixPath(file).relative_to(root))
    ]


def _bucket_parts(given: str) -> list[Part]:
    root, parts = PurePosixPath(s3.Address.parse(given).key), []
    for address, etag in bucket.list_files(given).items():
        below = PurePosixPath(address.key).relative_to(root)
        if not below.name:
            part = _file_part(str(address), PurePath(root.name))
        elif formats.is_data(below):
            part = _file_part(str(address), below, root.name or address.bucket)
        else:
            continue
        parts.append(part.model_copy(update={"etag": etag}))
    return parts


def _file_part(location: str, below: PurePath, folder: str = "") -> Part:
    format_name = formats.format_of(location)
    bare = formats.uncompressed(below).with_suffix("")
    name = (folder / bare).as_posix()
    return Part(name=name, location=location, format=format_name, split=_split_in(bare))


def _split_in(path: PurePath) -> str | None:
    """The innermost name that holds a split decides."""
    return next(filter(None, map(split_named_in, reversed(path.parts))), None)
