"""Divide a corpus into parts that are ingested one by one."""

import os
from pathlib import Path, PurePath, PurePosixPath

from sumsift import s3
from sumsift.corpus import bucket, formats, hub, listing
from sumsift.corpus.layout import file_part, part_of_file, parts_below
from sumsift.corpus.part import Part
from sumsift.errors import InputError


def list_parts(path: str) -> list[Part]:
    """The parts of a file, a folder or a pattern, on this machine, on S3 or on the Hub."""
    if s3.is_address(path):
        parts = _bucket_parts(*listing.divided(path))
    elif hub.is_address(path):
        parts = _hub_parts(*listing.divided(path))
    else:
        parts = _local_parts(path)
    if not parts:
        verb = "matches" if "*" in path or "?" in path else "holds"
        raise InputError(f"{path} {verb} no data files ({', '.join(formats.FORMATS)}).")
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
        raise InputError(f"{given} cannot be fetched. Download it, or use hf:// or s3://.")
    path = Path(os.path.normpath(listing.at_home(given).absolute()))
    if listing.is_pattern(path):
        return parts_below(*listing.expanded(path), path.name)
    if not given or not path.exists():
        raise InputError(f"'{given}' does not exist (looked for {path}). Check the path.")
    if path.is_dir():
        return parts_below(path, list(listing.data_files_below(path)))
    return [part_of_file(path)]


def _hub_parts(given: str, pattern: list[str]) -> list[Part]:
    address, files = hub.list_files(hub.Address.parse(given))
    root = PurePosixPath(address.path)
    if address.path in files:
        return [file_part(str(address), PurePath(root.name))]
    folder = root.name or address.repository.split("/")[1]
    return [
        file_part(str(address._replace(path=file)), below, folder)
        for file in files
        if _is_wanted(below := PurePosixPath(file).relative_to(root), pattern)
    ]


def _bucket_parts(given: str, pattern: list[str]) -> list[Part]:
    root, parts = PurePosixPath(s3.Address.parse(given).key), []
    for address, etag in bucket.list_files(given).items():
        below = PurePosixPath(address.key).relative_to(root)
        if not below.name:
            part = file_part(str(address), PurePath(root.name))
        elif _is_wanted(below, pattern):
            part = file_part(str(address), below, root.name or address.bucket)
        else:
            continue
        parts.append(part.model_copy(update={"etag": etag}))
    return parts


def _is_wanted(below: PurePath, pattern: list[str]) -> bool:
    return formats.is_data(below) and listing.matches(below.parts, pattern)
