import gzip
import io
import json
from itertools import count

import openpyxl
import polars as pl
import pyarrow as pa
import pytest

import sumsift
from sumsift.corpus.discovery.parts import list_parts
from sumsift.corpus.ingest import ingest_part
from sumsift.corpus.schema import ReadOptions


@pytest.fixture
def save(tmp_path):
    """Write text, bytes, a frame (as Parquet) or a list of rows (as JSON Lines) to a file."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        if isinstance(content, pl.DataFrame):
            content.write_parquet(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def ingest(tmp_path_factory):
    """Ingest a corpus of one part. Gives its records and the stats of it."""
    root, numbers = tmp_path_factory.mktemp("shards"), count()

    def run(path, **options):
        (part,) = list_parts(str(path))
        out = root / str(next(numbers))
        stats = ingest_part(part, ReadOptions(**options), out)
        return pl.read_parquet(out / "*.parquet"), stats

    return run


@pytest.fixture
def pairs_in(ingest):
    return lambda path, **options: ingest(path, **options)[0].select("document", "summary").rows()


@pytest.fixture
def whole(tmp_path_factory):
    """Ingest a corpus of any number of parts, as the command does."""
    out = tmp_path_factory.mktemp("whole") / "rows.parquet"

    def run(path, **options):
        sumsift.ingest({"path": path, **options}, out)
        return pl.read_parquet(out)

    return run


@pytest.fixture
def workbook():
    """The bytes of an .xlsx file, from the rows of each sheet."""

    def write(**sheets):
        book, file = openpyxl.Workbook(), io.BytesIO()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(file)
        return file.getvalue()

    return write


@pytest.fixture
def packed():
    """Bytes compressed as an extension says."""
    packers = {"": bytes, ".gz": gzip.compress, ".zst": lambda raw: pa.compress(raw, "zstd", True)}
    return lambda content, extension: packers[extension](content)
