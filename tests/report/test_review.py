import errno
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from rivals import good, write_rivals
from small_experiment import build_all, command

from sumsift.core.errors import DiskFullError
from sumsift.report.review import write_sheet

FORMULA = '=HYPERLINK("x") invented\x07 entirely'


@pytest.mark.slow
def test_the_sheet_starts_with_the_lowest_score_and_is_never_replaced(tmp_path):
    def inventive(row, n):
        return FORMULA if n == 7 else row["summary"]

    file = write_rivals(tmp_path, {"good": good, "inventive": inventive})
    build_all(file)
    assert command("review", file, "-o", tmp_path / "review.xlsx").returncode == 0
    names, row, *_ = openpyxl.load_workbook(tmp_path / "review.xlsx").active.values
    first = dict(zip(names, row, strict=True))
    assert (first["id"], first["lowest score"]) == ("r77", 0)
    assert first["summary: good"] == first["reference"]
    assert "support" not in first  # no metric has judged it

    again = command("review", file, "-o", tmp_path / "review.xlsx")
    assert (again.returncode, "may hold comments" in again.stderr) == (2, True)

    command("review", file, "-o", tmp_path / "review.csv", "--system", "inventive")
    sheet = pl.read_csv(tmp_path / "review.csv")
    assert (sheet.height, sheet["lowest score"].is_sorted()) == (50, True)
    assert "summary: good" not in sheet.columns
    assert sheet["summary: inventive"][0] == f"'{FORMULA}"


def test_text_stays_text_in_a_workbook(tmp_path):
    texts = ["=1+1", "{=1+1}", "http://127.0.0.1/a", "007", "<r>a</r>", "<r>a & b</r>"]
    sheet = pl.DataFrame({"summary: a": [*texts, "\x07", "x" * 40_000], "summary: A": "b"})
    write_sheet(sheet, tmp_path / "review.xlsx")
    names, *rows = openpyxl.load_workbook(tmp_path / "review.xlsx").active.rows
    *cells, long = (row[0] for row in rows)
    assert [cell.value for cell in names] == ["summary: a", "summary: A (2)"]
    assert [cell.value for cell in cells] == [*texts, r"\x07"]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}
    assert len(long.value) == 32_767


def test_a_full_disk_is_named_and_leaves_no_file(tmp_path, monkeypatch):
    def write_half(path, content):
        with path.open("wb") as file:
            file.write(content[: len(content) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_half)
    with pytest.raises(DiskFullError, match=f"holds {tmp_path / 'sheets'} is full"):
        write_sheet(pl.DataFrame({"id": ["a"]}), tmp_path / "sheets" / "review.xlsx")
    assert not list((tmp_path / "sheets").iterdir())
