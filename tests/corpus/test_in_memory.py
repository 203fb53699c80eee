"""Frames, records and texts in the place of a file."""

from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import sumsift
from sumsift.core.errors import InputError
from sumsift.core.settings import checked
from sumsift.corpus.source import Corpus
from sumsift.experiment.data import Data
from sumsift.experiment.load import load_experiment

ROWS = [
    {"id": "007", "body": "It rained.", "gist": "NA"},
    {"id": "8", "body": "Sun shone.", "gist": "Sun"},
]


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        pl.DataFrame(ROWS),
        pl.LazyFrame(ROWS),
        pa.Table.from_pylist(ROWS),
        pd.DataFrame(ROWS, index=[5, 3]),
        pd.DataFrame(ROWS).set_index("id"),
    ],
)
def test_every_kind_of_table_gives_the_same_records(whole, rows):
    records = whole(rows, document="body", summary="gist")
    assert records.rows() == [(*row.values(), "frame", None, []) for row in ROWS]


def test_a_pandas_column_of_mixed_types(whole):
    rows = pd.DataFrame({"text": ["a", "b", "c"], "summary": ["One", 2024, pd.NA]})
    assert whole(rows)["summary"].to_list() == ["One", "2024"]


@pytest.mark.parametrize("column", [list, pl.Series, pd.Series])
def test_texts_are_documents(whole, column):
    rows = whole(column(["Rain", None, "Rain"]))
    assert rows.select("id", "document").rows() == [("1", "Rain"), ("3", "Rain")]


def test_scoring_a_frame_leaves_nothing_in_the_home(home):
    scores = sumsift.score(pl.DataFrame({"summary": ["a b"], "prediction": ["a c"]}))
    assert scores["rouge1"].to_list() == [0.5]
    assert not (home / "frames").exists()


def test_records_are_one_corpus_and_a_list_of_corpora_is_several(home):
    given = {"target": ROWS, "pool": [pl.DataFrame(ROWS), {"path": ROWS, "id": ""}, "a.csv"]}
    data = checked(Data, given)
    paths = [Path(corpus.path) for corpus in (*data.target.whole, *data.pool)]
    assert [path.stem for path in paths] == ["target", "pool", "pool-2", "a"]
    assert all(path.is_relative_to(home) for path in paths[:3])
    assert checked(Data, given) == data
    assert checked(Data, {"target": ROWS[:1]}).target != data.target


def test_a_frame_for_each_split(home):
    splits = {"train": pl.DataFrame(ROWS[:1]), "test": pl.DataFrame(ROWS[1:])}
    data = checked(Data, {"target": splits, "pool": splits})
    assert [split for _, split in data.target.corpora()] == ["train", "test"]
    assert len(data.pool) == 2


@pytest.mark.parametrize(
    ("rows", "message"),
    [([], "is empty"), ([__file__], "not as paths"), (["Rain", ROWS[0]], "only records")],
)
def test_refusals(rows, message):
    with pytest.raises(InputError, match=message):
        checked(Corpus, rows)


def test_in_a_file_a_corpus_without_its_path_is_not_a_record(save):
    file = save("x.yaml", "name: x\ndata:\n  target: a.csv\n  pool: [{pth: b.csv}]\n")
    with pytest.raises(InputError, match="Did you mean 'path'"):
        load_experiment(file)


def test_repeated_columns_of_a_pandas_frame_are_kept(whole):
    rows = whole(pd.DataFrame([["Rain", "a", "b"]], columns=["text", "tag", "tag"]))
    assert rows.select("tag[1]", "tag[2]").rows() == [("a", "b")]
