"""A scorer's own stage for each file."""

from typing import ClassVar

import polars as pl
import pytest
from small_experiment import examples

import sumsift
from sumsift.experiment.data import Data
from sumsift.selection.guards import Guards
from sumsift.selection.take import Selection
from sumsift.storage.locations import home
from sumsift.storage.store import Store
from sumsift.tasks.data_graph import DataGraph
from sumsift.tasks.scheduler import Scheduler
from sumsift.tasks.stage import Stages


class OnGpu(sumsift.Scorer):
    runs_a_model: ClassVar[bool] = True

    def prepare(self, shard):
        return shard.rows().head(1)

    def fit(self, corpora):
        return lambda shard: shard.lengths()["document_words"]


def write(name, *documents):
    pl.DataFrame({"document": documents, "summary": "short"}).write_csv(name)


@pytest.fixture(autouse=True)
def corpora(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "prepared_scorers.py").write_text(examples("docs/selection.md", "python")[1])
    (tmp_path / "pool").mkdir()
    write("target.csv", "Who? Why?", "When? Where?")
    write("pool/a.csv", "Yes.", "Really?")


def stages_of(scorer):
    stages = Stages()
    graph = DataGraph(Data(target="target.csv", pool="pool"), Guards(), stages, hold_out=False)
    graph.select("top", Selection(scorer=scorer, n=1), seed=1, n=1)
    return stages


def test_a_pool_that_gains_a_file_prepares_only_that_file():
    scorer = "prepared_scorers:LikeQuestions"
    assert sumsift.select("pool", "target.csv", 1, scorer=scorer)["document"][0] == "Really?"
    write("pool/b.csv", "How? Now?", "No.")
    stages, scheduler = stages_of(scorer), Scheduler(Store(home()))
    scheduler.obtain(stages, list(stages))
    built = [name for name, it in scheduler.artifacts.items() if it.built_now]
    assert [name for name in built if "prepare/" in name] == [f"prepare/{scorer}/pool/pool/b"]
    assert sumsift.select("pool", "target.csv", 1, scorer=scorer)["document"][0] == "How? Now?"


def test_a_scorer_that_runs_a_model_is_placed_in_the_gpu_pool():
    def on_gpu(scorer):
        return [it.action.kind for it in stages_of(scorer).values() if it.action.placement == "gpu"]

    assert on_gpu(OnGpu()) == ["prepare", "prepare", "rank"]
    assert on_gpu("prepared_scorers:LikeQuestions") == []


def test_a_preparation_with_too_few_rows_is_refused():
    with pytest.raises(sumsift.InputError, match="gave 1 prepared rows for 2 rows"):
        sumsift.select("pool", "target.csv", 1, scorer=OnGpu())
