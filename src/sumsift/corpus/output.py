"""Write rows for the user, in the format that the file's extension names."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import polars as pl
import polars.selectors as cs
import pyarrow.parquet as pq

from sumsift.core.errors import InputError
from sumsift.core.files import PathLike, atomic_file, expand_user
from sumsift.corpus import generated
from sumsift.corpus.discovery.files import would_list
from sumsift.corpus.discovery.parts import list_parts
from sumsift.corpus.formulas import protected
from sumsift.corpus.readers.base import as_flat, as_text, warn_once
from sumsift.corpus.sheet import check_replaceable
from sumsift.corpus.source import Corpus
from sumsift.corpus.spreadsheet import write_workbook


def check_output(path: Path) -> None:
    """Refuse a path that `write_rows` could not write, before any long work."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, such as {path / 'rows.parquet'}.")
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"{path}: the output's name must end in one of {', '.join(_WRITERS)}.")
    nearest = next(folder for folder in path.absolute().parents if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{path}: {nearest} is not a folder that you can write to. Pick another.")
    check_replaceable(path)


def checked_output(output: PathLike | None, corpora: Sequence[Corpus]) -> Path | None:
    if output is None:
        return None
    check_output(out := expand_user(output))
    check_outside(out, corpora)
    return out


def check_outside(out: Path, corpora: Sequence[Corpus]) -> None:
    """Refuse an output that would replace an input, or be read as more data next time."""
    for path in (corpus.path for corpus in corpora):
        if "://" in path or path.startswith(generated.PREFIX):
            continue
        if out.exists():
            check_apart(out, _files_of(path))
        if would_list(expand_user(path), out):
            raise InputError(
                f"{out} would be read as a part of {path} next time. Write the output elsewhere."
            )


def _files_of(path: str) -> list[Path]:
    """Empty if the path cannot be listed: whatever reads it says why."""
    try:
        return [file for part in list_parts(path) for file in part.files()]
    except InputError:
        return []


def check_apart(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse an output that would replace one of its own inputs."""
    if path.exists() and any(file.exists() and path.samefile(file) for file in inputs):
        raise InputError(f"{path} is one of the files that are read. Write the output elsewhere.")


def output_layout(chat: bool, prompt: str | None) -> Callable[[pl.DataFrame], pl.DataFrame]:
    """What turns records into the rows that the user asked for."""
    if prompt is not None and not chat:
        raise InputError("a prompt is the system message of chat data. Give --chat with it.")
    return partial(_as_chat, prompt=prompt) if chat else pl.DataFrame.clone


def _as_chat(records: pl.DataFrame, prompt: str | None) -> pl.DataFrame:
    """Records as the `messages` that TRL and Axolotl read. A prompt is the system's message."""

    def message(role: str, content: pl.Expr) -> pl.Expr:
        return pl.struct(role=pl.lit(role), content=content)

    messages = pl.concat_list(
        message("system", pl.lit(prompt, pl.String)),
        message("user", pl.col("document")),
        message("assistant", pl.col("summary")),
    ).list.filter(pl.element().struct.field("content").is_not_null())
    if records["summary"].has_nulls():
        warn_once("Some rows have no summary, so their chats have no assistant's turn.")
    return records.select("id", "source", "split", messages=messages)


def write_rows(frames: Iterable[pl.DataFrame], path: Path) -> int:
    """Stream frames that share their columns, and count their rows. All is written or nothing."""
    check_output(path)
    rows = 0

    def counted() -> Iterator[pl.DataFrame]:
        nonlocal rows
        for frame in frames:
            rows += frame.height
            yield frame

    with atomic_file(path) as file:
        _WRITERS[path.suffix.lower()](counted(), file)
    return rows


def _write_parquet(frames: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    first = next(frames, pl.DataFrame())
    schema = first.head(0).to_arrow().schema
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for frame in chain([first], frames):
            if frame.height:
                writer.write_table(frame.to_arrow().select(schema.names).cast(schema))


def _write_jsonl(frames: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    for frame in frames:
        binary = {column.name: as_text(column) for column in frame.select(cs.binary())}
        frame.with_columns(**binary).write_ndjson(file)


def _write_csv(frames: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    first = next(frames, pl.DataFrame())
    if not first.width:
        return
    names = protected(pl.Series(first.columns))
    for number, frame in enumerate(chain([first], frames)):
        columns = (protected(as_flat(frame[name])) for name in first.columns)
        cells = pl.DataFrame(dict(zip(names, columns, strict=True)))
        # Without a byte-order mark, Excel reads the file in the machine's own code page.
        cells.write_csv(file, include_bom=number == 0, include_header=number == 0)


_WRITERS: dict[str, Callable[[Iterator[pl.DataFrame], BinaryIO], None]] = {
    ".parquet": _write_parquet,
    ".jsonl": _write_jsonl,
    ".csv": _write_csv,
    ".xlsx": write_workbook,
}
