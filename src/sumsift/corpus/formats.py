"""Which files are data, and in which format, judged by their names alone."""

import re
from pathlib import PurePath

from sumsift.errors import InputError

FORMATS = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json", ".dataset"), "jsonl"),
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), "csv"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".story", ".summary"), "stories"),
}

_CLUTTER = re.compile(r"\..*|~\$.*|__MACOSX|__pycache__|_SUCCESS|_(common_)?metadata")
_ABOUT_THE_DATA = re.compile(
    r"""
    (readme|licen[cs]e|copying|notice|citation|changelog)([-_.]\w{2,5})?(\.txt)?
    | (dataset_infos?|dataset_dict|dataset-metadata|state|metadata|manifest|croissant)\.json
    | (md5|sha\d+)sums(\.txt)? | requirements\.txt | makefile | thumbs\.db
    | .*\.(md|rst|cff|bib|py|ipynb|sh|ya?ml|toml|ini|cfg|lock|log|crc|md5|sha256|png|jpe?g|gif|svg)
    """,
    re.IGNORECASE | re.VERBOSE,
)


def is_clutter(name: str) -> bool:
    """Is this a hidden file or folder, or one that a tool left behind?"""
    return bool(_CLUTTER.fullmatch(name))


def is_data(path: PurePath) -> bool:
    """Whatever is not known to be something else is data, so that none is skipped unnoticed."""
    return not any(map(is_clutter, path.parts)) and not _ABOUT_THE_DATA.fullmatch(path.name)


def uncompressed(path: PurePath) -> PurePath:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def known_format(path: PurePath) -> str | None:
    return FORMATS.get(uncompressed(path).suffix.lower())


def format_of(location: str) -> str:
    if found := known_format(PurePath(location)):
        return found
    raise InputError(
        f"{location} is not in a format that sumsift reads ({', '.join(FORMATS)}). Unpack or "
        "convert it, give it the right extension, or move it out of the corpus if it is not data."
    )
