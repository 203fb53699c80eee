"""Which files are data, and in which format, judged by their names alone."""

import os
import re
from pathlib import PurePath

from sumsift.errors import InputError

FORMATS = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json", ".dataset"), "jsonl"),
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), "csv"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".arrow", ".feather", ".ipc"), "arrow"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    **dict.fromkeys((".story", ".summary"), "stories"),
}
_CURES = {
    **dict.fromkeys(
        (".pkl", ".pickle", ".pt", ".pth", ".joblib"),
        "Loading a pickle can run any code. Load it yourself if you trust it, and save Parquet.",
    ),
    **dict.fromkeys((".xls", ".xlsb", ".ods", ".numbers"), "Save it as .xlsx or CSV."),
    **dict.fromkeys(
        (".source", ".src", ".target", ".tgt"),
        "Files of aligned lines are read in pairs, such as val.source with val.target, and only "
        "from this machine. Put both in one folder here, and give that.",
    ),
}

_CLUTTER = re.compile(r"\..*|~\$.*|__MACOSX|__pycache__|_SUCCESS|_(common_)?metadata")
_ABOUT_THE_DATA = re.compile(
    r"""
    (readme|licen[cs]e|copying|notice|citation|changelog)([-_.][a-z]{2,5})?(\.txt)?
    | (dataset_infos?|dataset_dict|dataset-metadata|state|metadata|manifest|croissant)\.json
    | cache-[0-9a-f]{16}(_\w+)?\.arrow  # the rows again, as `datasets` has transformed them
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


def name_as_text(name: str) -> str:
    """A file's name, in which bytes that are not UTF-8 are spelt out."""
    return os.fsencode(name).decode(errors="backslashreplace")


def uncompressed(path: PurePath) -> PurePath:
    return (
        path.with_suffix("") if path.suffix.lower() in (".gz", ".gzip", ".zst", ".zstd") else path
    )


def known_format(path: PurePath) -> str | None:
    return FORMATS.get(uncompressed(path).suffix.lower())


def format_of(location: str) -> str:
    if found := known_format(PurePath(location)):
        return found
    if fix := _CURES.get(uncompressed(PurePath(location)).suffix.lower()):
        raise InputError(f"{location} cannot be read as it is. {fix}")
    raise InputError(
        f"{location} is not in a format that sumsift reads ({', '.join(FORMATS)}). Unpack or "
        "convert it, give it the right extension, or move it out of the corpus if it is not data."
    )
