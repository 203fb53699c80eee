import polars as pl
import pytest
from small_experiment import build_all, write_experiment

from sumsift.core.errors import InputError
from sumsift.corpus.shards import read_records, shards_in
from sumsift.experiment.load import load_experiment
from sumsift.storage.locations import home
from sumsift.storage.store import Store
from sumsift.tasks.graph import Graph
from sumsift.tasks.plan import check_experiment

SPLITS = ("train", "validation", "test")
ROWS = pl.DataFrame(
    {"id": f"{patient}-{visit}", "text": f"Visit {visit} of {patient}.", "summary": "A visit"}
    | {"Patient ID": patient}
    for visit in range(4)
    for patient in range(30)
)


def experiment(folder, group_by="patient_id"):
    data = {"target": "notes", "split": {"validation": 0.2, "test": 0.2, "group_by": group_by}}
    return write_experiment(folder, {"data": data, "selections": {}, "systems": {}})


def patients_by_split(folder):
    _, artifacts = build_all(experiment(folder))
    rows = (read_records(*shards_in([artifacts[f"split/{split}"].folder])) for split in SPLITS)
    return [{id.split("-")[0] for id in each["id"]} for each in rows]


@pytest.fixture
def notes(tmp_path):
    (tmp_path / "notes").mkdir()
    return tmp_path / "notes"


def test_a_patient_stays_in_one_split_as_files_of_other_formats_are_added(tmp_path, notes):
    ROWS[:60].write_csv(notes / "a.csv")
    before = patients_by_split(tmp_path)
    assert sum(map(len, before)) == 30
    ROWS[60:].cast({"Patient ID": pl.Float64}).write_parquet(notes / "b.parquet")
    assert patients_by_split(tmp_path) == before


def test_rows_without_a_group_are_split_one_by_one(tmp_path, notes):
    ROWS.with_columns(pl.lit(" ").alias("Patient ID")).write_csv(notes / "a.csv")
    assert sum(map(len, patients_by_split(tmp_path))) > 30


def test_given_splits_that_divide_a_patient_are_refused(tmp_path, notes):
    ROWS[:90].write_csv(notes / "train.csv")
    ROWS[90:].write_csv(notes / "test.csv")
    with pytest.raises(InputError, match="patient_id is '0' in both test and"):
        patients_by_split(tmp_path)


def test_a_wrong_column_is_refused_before_any_work(tmp_path, notes):
    ROWS.write_csv(notes / "a.csv")
    graph = Graph(load_experiment(experiment(tmp_path, "Patient")))
    with pytest.raises(InputError, match=r"no column 'Patient'\. Did you mean 'Patient ID'"):
        check_experiment(graph, Store(home()))
