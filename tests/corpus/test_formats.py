"""JSON as other tools lay it out, workbooks and Arrow."""

import io
import json
from datetime import datetime

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from sumsift.core.errors import InputError

ROWS = [{"text": "It rained.", "summary": "Rain"}, {"text": "Sun shone.", "summary": "NA"}]
PAIRS = [tuple(row.values()) for row in ROWS]
COLUMNS = {name: [row[name] for row in ROWS] for name in ROWS[0]}
JSON_LAYOUTS = {
    "array": ROWS,
    "wrapped": {"version": 1, "data": ROWS},
    "by split": {"train": ROWS[:1], "test": ROWS[1:]},
    "by id": {"a": ROWS[0], "b": ROWS[1]},
    "by column": COLUMNS,
    "pandas": {name: dict(enumerate(values)) for name, values in COLUMNS.items()},
    "pandas split": {"columns": list(COLUMNS), "index": [0, 1], "data": PAIRS},
}


@pytest.mark.parametrize("layout", JSON_LAYOUTS)
def test_json_layouts(save, pairs_in, layout):
    assert pairs_in(save("a.json", json.dumps(JSON_LAYOUTS[layout], indent=2))) == PAIRS


@pytest.mark.parametrize("write", [pl.DataFrame.write_ipc, pl.DataFrame.write_ipc_stream])
def test_a_saved_data_set(save, whole, tmp_path, write):
    save("set/test/data-00000-of-00001.arrow", write(pl.DataFrame(ROWS), None).getvalue())
    for name in ["dataset_dict.json", "test/state.json", "test/dataset_info.json"]:
        save(f"set/{name}", '{"splits": ["train", "test"]}')
    rows = whole(tmp_path / "set").select("document", "summary", "split").rows()
    assert rows == [(*pair, "test") for pair in PAIRS]


def test_cells_are_read_as_a_spreadsheet_shows_them(save, ingest, workbook):
    cells = [
        ["Notes of March"],
        [],
        [None, "ID", "Text ", "Summary", "seen", "done"],
        [None, "007", "It rained.", 2024.0, datetime(2024, 3, 1), True],
        [],
        [None, 8, "Sun shone.", "NA"],
    ]
    rows, stats = ingest(save("a.xlsx", workbook(notes=cells)))
    assert rows.select("id", "summary", "seen", "done").rows() == [
        ("007", "2024", "2024-03-01", "TRUE"),
        ("8", "NA", "", ""),
    ]
    assert not stats.dropped


def test_sheets_name_splits_and_one_without_documents_is_told(save, ingest, workbook, caplog):
    sheets = {"train": [["text", "summary"], PAIRS[0]], "Test": [["Text", "Summary"], PAIRS[1]]}
    rows, _ = ingest(save("a.xlsx", workbook(about=[["Made by Ann"]], **sheets)))
    assert rows.select("document", "summary").rows() == PAIRS
    assert rows["split"].to_list() == ["train", "test"]
    assert "sheet 'about' lacks the column of documents" in caplog.text


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"description": "A long patent", "abstract": "Gist"}, ("A long patent", "Gist", [])),
        ({"article_text": ["A.", "B."], "abstract_text": ["C.", "D."]}, ("A. B.", "C.\nD.", [])),
        ({"text": "Text", "summary1": "", "summary2": "A", "summary3": "B"}, ("Text", "A", ["B"])),
        ({"text": "Text", "summaries": '["A", "B"]'}, ("Text", "A", ["B"])),
    ],
)
def test_the_ways_to_hold_summaries(save, ingest, row, expected):
    rows, _ = ingest(save("a.jsonl", [row]))
    assert rows.select("document", "summary", "references").rows() == [expected]


def test_a_nul_in_the_name_of_a_column(save, ingest):
    assert ingest(save("a.jsonl", [{"text": "Rain", "ward\0": "7"}]))[0]["ward"].item() == "7"


def parquet(table):
    file = io.BytesIO()
    pq.write_table(table, file, compression="none", store_schema=False)
    return file.getvalue()


BROKEN = {
    "text.parquet": (parquet(pa.table(COLUMNS)).replace(b"rained", b"r\xffined"), "UTF8"),
    "name.parquet": (parquet(pa.table({"text": ["a"], "b\0": [1]})), "name is damaged"),
    "date.parquet": (
        parquet(pa.table({"text": ["a"], "seen": pa.array([2**60], pa.timestamp("ms"))})),
        "a date in 'seen'",
    ),
    "table.xlsx": ("text,summary\na,b\n", "cannot be read as a workbook"),
    "table.arrow": ("text,summary\na,b\n", "cannot be read as Arrow"),
    "headless.csv": ("It rained all day in the north,Rain\nSun,Sun\n", "add a header"),
    "nested.jsonl": ([{"data": ROWS[0]}], "within a nested value"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_refusals(save, ingest, name):
    content, message = BROKEN[name]
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        ingest(save(name, content))


REPEATED = [["Summary", "Labels", "Labels", "Labels[1]", "Description"], [*"abcd", "Rain fell."]]


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.parquet", "a.json"])
def test_repeated_columns_without_a_role_are_all_kept(save, ingest, workbook, name):
    header, row = REPEATED
    content = {
        "a.csv": "\n".join(map(",".join, REPEATED)),
        "a.xlsx": workbook(issues=REPEATED),
        "a.parquet": parquet(pa.table([[cell] for cell in row], header)),
        "a.json": json.dumps({"columns": header, "data": [row]}),
    }
    rows, _ = ingest(path := save(name, content[name]))
    assert rows.select("document", "summary", "Labels[2]", "Labels[3]", "Labels[1]").rows() == [
        ("Rain fell.", *"abcd")
    ]
    assert ingest(path, summary="Labels[3]")[0]["summary"].item() == "c"


def test_a_hidden_or_empty_sheet_is_left_out(tmp_path, pairs_in):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        shown, hidden, _ = (book.add_worksheet() for _ in range(3))
        shown.write_column("A1", ["text", "Rain", "text", "Sun"])
        shown.write_blank("XFD1048576", None, book.add_format({"bold": True}))
        hidden.write_column("A1", ["text", "Old"])
        hidden.hide()
    assert pairs_in(tmp_path / "a.xlsx") == [("Rain", None), ("Sun", None)]


def test_an_id_keeps_the_zeros_that_its_number_format_shows(tmp_path, ingest):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["id", "text"])
        sheet.write_row("A2", [7, "Rain"], book.add_format({"num_format": "000"}))
    assert ingest(tmp_path / "a.xlsx")[0]["id"].item() == "007"
