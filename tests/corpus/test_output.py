import csv

import polars as pl
import pytest

from sumsift.corpus.output import check_output, write_rows
from sumsift.errors import InputError

ROWS = pl.DataFrame(
    {
        "id": ["007", "8"],
        "document": ['雨, "rain"\nand more', "Sun"],
        "summary": ["NA", "Dry"],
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
    with (tmp_path / "a.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "score"]
    assert rows == [[cell, "-1.5"] for cell in [f"'{cell}" for cell in risky] + safe]


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.xlsx", "must end in"), ("", "is a folder"), ("file/a.csv", "not a folder")],
)
def test_bad_outputs_are_refused(save, tmp_path, name, message):
    save("file", "")
    with pytest.raises(InputError, match=message):
        check_output(tmp_path / name)
