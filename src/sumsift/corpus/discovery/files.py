"""Which local files a path or a pattern stands for, and their formats, judged by their names."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path, PurePath

from sumsift.core.errors import InputError
from sumsift.corpus.decoding import COMPRESSIONS

FORMATS = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json", ".dataset"), "jsonl"),
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), "csv"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".arrow", ".feather", ".ipc"), "arrow"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    **dict.fromkeys((".story", ".summary"), "stories"),
}
_FIXES = {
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
_WILDCARD = re.compile(r"[*?\[]")


def is_clutter(name: str) -> bool:
    """Whether a file or folder is hidden, or was left behind by a tool."""
    return bool(_CLUTTER.fullmatch(name))


def is_data(path: PurePath) -> bool:
    """Whether a file is data. Any unknown one is, so that none is skipped unnoticed."""
    return not any(map(is_clutter, path.parts)) and not _ABOUT_THE_DATA.fullmatch(path.name)


def name_as_text(name: str) -> str:
    """A file's name, in which bytes that are not UTF-8 are spelt out."""
    return os.fsencode(name).decode(errors="backslashreplace")


def uncompressed(path: PurePath) -> PurePath:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path


def known_format(path: PurePath) -> str | None:
    return FORMATS.get(uncompressed(path).suffix.lower())


def format_of(location: str) -> str:
    if found := known_format(PurePath(location)):
        return found
    if fix := _FIXES.get(uncompressed(PurePath(location)).suffix.lower()):
        raise InputError(f"{location} cannot be read as it is. {fix}")
    raise InputError(
        f"{location} is not in a format that sumsift reads ({', '.join(FORMATS)}). Unpack or "
        "convert it, give it the right extension, or move it out of the corpus if it is not data."
    )


def data_files_in(folder: Path) -> list[Path]:
    names = (entry.name for entry in _entries(folder) if not entry.is_dir())
    return [folder / name for name in names if is_data(PurePath(name))]


def data_files_below(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The data files at any depth. Links are followed, but not in circles."""
    if folder.resolve() in above:
        return
    yield from data_files_in(folder)
    for entry in _entries(folder):
        if entry.is_dir() and not is_clutter(entry.name):
            yield from data_files_below(folder / entry.name, (*above, folder.resolve()))


def is_pattern(path: Path) -> bool:
    """Whether the path has wildcards, and is not the name of a file that exists."""
    return not path.exists() and bool(_WILDCARD.search(str(path.relative_to(_root_of(path)))))


def expanded(pattern: Path) -> tuple[Path, list[Path]]:
    """The folder in which the pattern starts, and the data files that it matches or holds."""
    root, files = _root_of(pattern), set[Path]()
    # Path.glob would follow no link, and would match only folders with a closing `**`.
    for name in glob.iglob(str(pattern.relative_to(root)), root_dir=root, recursive=True):  # noqa: PTH207
        if is_data(PurePath(name)):
            found = root / name
            files.update(data_files_below(found) if found.is_dir() else [found])
    return root, sorted(files)


def would_list(path: Path, file: Path) -> bool:
    """Whether the folder or pattern would list this file, which need not exist yet."""
    path, file = path.absolute(), file.absolute().parent.resolve() / file.name
    root = _root_of(path) if is_pattern(path) else path
    if not (root.is_dir() and file.is_relative_to(root.resolve())):
        return False
    below = file.relative_to(root.resolve())
    return is_data(below) and _matches(below.parts, path.relative_to(root).parts)


def _matches(names: Sequence[str], pattern: Sequence[str]) -> bool:
    """Whether the pattern matches this path, or a folder that holds it."""
    if not pattern or not names:
        return not pattern
    if pattern[0] == "**":
        return any(_matches(names[skipped:], pattern[1:]) for skipped in range(len(names)))
    return fnmatch(names[0], pattern[0]) and _matches(names[1:], pattern[1:])


def _root_of(pattern: Path) -> Path:
    return next(folder for folder in pattern.parents if folder.is_dir())


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise InputError(f"{folder} cannot be listed: {error.strerror}.") from None
