import openpyxl
import polars as pl
import pytest
from rivals import good, write_rivals
from small_experiment import build_all, command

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
