import codecs
import csv
import os
import stat

import openpyxl
import polars as pl
import pytest

from sumsift.core.errors import InputError
from sumsift.core.files import atomic_file, write_atomically
from sumsift.corpus.ingest import read_table
from sumsift.corpus.output import check_output, write_rows
from sumsift.corpus.schema import ReadOptions

ROWS = pl.DataFrame(
    {
        "id": ["007", "8"],
        "document": ['雨, "rain"\nand more', "Sun"],
        "summary": ["NA", "- Dry\n- Warm"],
        "references": [["Wet", "Damp"], []],
    }
)
NAMES = ["a.parquet", "a.jsonl", "a.CSV"]


@pytest.mark.parametrize("name", NAMES)
def test_what_is_written_reads_back(tmp_path, ingest, name):
    path = tmp_path / "new/folder" / name
    assert write_rows(iter([ROWS[:0], ROWS[:1], ROWS[1:]]), path) == 2
    assert ingest(path)[0].select(ROWS.columns).equals(ROWS)


@pytest.mark.parametrize("name", NAMES)
def test_no_frames_give_a_file(tmp_path, name):
    assert write_rows([], tmp_path / name) == 0
    assert (tmp_path / name).is_file()


@pytest.mark.parametrize("name", NAMES)
def test_a_failure_leaves_the_old_file_and_nothing_else(save, tmp_path, name):
    def frames():
        yield ROWS
        raise KeyboardInterrupt

    path = save(name, "old")
    with pytest.raises(KeyboardInterrupt):
        write_rows(frames(), path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_no_csv_cell_is_a_formula_and_numbers_stay_numbers(tmp_path):
    risky, safe = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\tx"], ["-0.5", "+7", "a=b"]
    write_rows([pl.DataFrame({"=name": risky + safe, "score": -1.5})], tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(newline="", encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "score"]
    assert rows == [[cell, "-1.5"] for cell in [f"'{cell}" for cell in risky] + safe]


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.ods", "must end in"), ("", "is a folder"), ("file/a.csv", "not a folder")],
)
def test_bad_outputs_are_refused(save, tmp_path, name, message):
    save("file", "")
    with pytest.raises(InputError, match=message):
        check_output(tmp_path / name)


def test_a_csv_tells_excel_once_that_it_is_utf8(tmp_path):
    write_rows([ROWS, ROWS], tmp_path / "a.csv")
    before, after = (tmp_path / "a.csv").read_bytes().split(codecs.BOM_UTF8)
    assert (before, after[:3]) == (b"", b"id,")


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666, 0o400])
def test_a_replaced_file_keeps_its_permissions_and_its_draft_has_no_more(save, tmp_path, mode):
    (path := save("a.csv", "old")).chmod(mode)
    write_rows([ROWS], path)
    assert mode_of(path) == mode
    write_atomically(path, "new")
    assert (mode_of(path), path.read_text()) == (mode, "new")
    with atomic_file(path):
        assert [mode_of(file) for file in tmp_path.iterdir()] == [mode, mode]


def test_a_new_file_has_the_usual_permissions_and_a_replaced_one_a_new_time(save, tmp_path):
    os.utime(usual := save("usual", ""), (0, 0))
    for path in (tmp_path / "new", usual):
        write_atomically(path, "")
    assert mode_of(tmp_path / "new") == mode_of(usual)
    assert usual.stat().st_mtime > 0


def test_a_text_that_cannot_be_written_leaves_no_file(tmp_path):
    with pytest.raises(UnicodeError):
        write_atomically(tmp_path / "a.txt", "half an emoji: \ud83d")
    assert not list(tmp_path.iterdir())


def test_a_workbook_keeps_text_as_text_and_reads_back_whole(tmp_path):
    texts = ["=1+1", "{=1+1}", "http://127.0.0.1/a", "007", "<r>a</r>", "<r>a & b</r>", "a\x07"]
    rows = pl.DataFrame({"document": [*texts, "😀 x" * 20_000], "n": 2**60, "share": 0.25})
    write_rows([rows], tmp_path / "rows.xlsx")
    _, *cells = openpyxl.load_workbook(tmp_path / "rows.xlsx").active.rows
    assert {(row[0].data_type, row[0].hyperlink) for row in cells} == {("s", None)}
    assert max(len(it.value.encode("utf-16-le")) for it in cells[-1][:-1]) <= 2 * 32_767
    assert [cell.value for cell in cells[0][-2:]] == [str(2**60), 0.25]
    read = read_table(str(tmp_path / "rows.xlsx"), ReadOptions(), required=["document"])
    assert read.drop("id").equals(rows.cast(pl.String))
