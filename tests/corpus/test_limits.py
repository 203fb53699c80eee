import json

import polars as pl
import pytest
import xlsxwriter

from sumsift.core.errors import InputError
from sumsift.corpus import limits

LIMIT = 100_000


@pytest.fixture(autouse=True)
def small_rows(monkeypatch):
    monkeypatch.setattr(limits, "ROW_BYTES", LIMIT)


HOLDERS = {
    "a.csv": lambda text: f'text\n"{text}"\n',
    "a.jsonl": lambda text: [{"text": text}],
    "a.json": lambda text: json.dumps([{"text": text}]),
    "a.story": lambda text: text,
    "a.parquet": lambda text: pl.DataFrame({"text": [text]}),
}


@pytest.mark.parametrize("name", HOLDERS)
def test_a_row_is_read_up_to_the_limit_and_no_further(save, pairs_in, name):
    text = "A line of twenty.  \n" * (LIMIT // 22) + "End"
    assert pairs_in(save(name, HOLDERS[name](text))) == [(text, None)]
    with pytest.raises(InputError, match=r"a row is larger than the limit of 0\.1 MB"):
        pairs_in(save(name, HOLDERS[name](2 * text)))


@pytest.mark.parametrize("plain_rows", [0, 1001])
@pytest.mark.parametrize("depth", [limits.NESTING, 20_000])
def test_deep_nesting(save, ingest, plain_rows, depth):
    deep = '{"text": "a", "more": ' + "[" * depth + "]" * depth + "}\n"
    with pytest.raises(InputError, match=f"line {plain_rows + 1}: values are nested deeper"):
        ingest(save("a.jsonl", '{"text": "a"}\n' * plain_rows + deep))


@pytest.mark.parametrize("extension", [".gz", ".zst"])
def test_an_archive_that_unpacks_without_end(save, ingest, packed, extension):
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        ingest(save(f"a.jsonl{extension}", packed(b'{"text": "a"}\n' * 500_000, extension)))


@pytest.mark.slow
def test_a_value_far_beside_a_long_table(tmp_path, ingest):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["text", *["Rain"] * 2000])
        sheet.write("XFD2", "x")
    with pytest.raises(InputError, match="empty cells between its values"):
        ingest(tmp_path / "a.xlsx")


def test_one_text_that_parquet_repeats_without_end(save, ingest):
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        ingest(save("a.parquet", pl.DataFrame({"text": ["word " * 2000] * 1000})))


def test_a_new_key_on_every_line(save, ingest, monkeypatch):
    monkeypatch.setattr(limits, "COLUMNS", 50)
    with pytest.raises(InputError, match="more than the limit of 50 columns"):
        ingest(save("a.jsonl", [{"text": "a", f"key {n}": 1} for n in range(60)]))
