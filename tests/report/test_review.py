import openpyxl
import polars as pl
from rivals import good, write_rivals
from small_experiment import build_all, command

FORMULA = '=HYPERLINK("x") invented\x07 entirely'


def test_the_sheet_starts_with_the_least_supported_and_keeps_text_as_text(tmp_path):
    def inventive(row, n):
        return {7: FORMULA, 9: "Study " * 9000}.get(n, row["summary"])

    file = write_rivals(tmp_path, {"good": good, "inventive": inventive})
    build_all(file)
    assert command("review", file, "-o", tmp_path / "review.xlsx").returncode == 0
    names, *rows = openpyxl.load_workbook(tmp_path / "review.xlsx").active.rows
    first = {name.value: cell for name, cell in zip(names, rows[0], strict=True)}
    assert (first["id"].value, first["least supported system"].value) == ("r77", "inventive")
    assert first["summary: good"].value == first["reference"].value
    assert first["summary: inventive"].value == FORMULA.replace("\x07", r"\x07")
    assert {cell.data_type for row in rows for cell in row} <= {"s", "n"}
    assert max(len(str(cell.value)) for row in rows for cell in row) == 32_767

    again = command("review", file, "-o", tmp_path / "review.xlsx")
    assert (again.returncode, "may hold comments" in again.stderr) == (2, True)

    command("review", file, "-o", tmp_path / "review.csv", "--system", "inventive")
    sheet = pl.read_csv(tmp_path / "review.csv")
    assert (sheet.height, sheet["support"].is_sorted()) == (50, True)
    assert "summary: good" not in sheet.columns
    assert sheet["summary: inventive"][0] == f"'{FORMULA}"
