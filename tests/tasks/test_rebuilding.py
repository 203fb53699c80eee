"""A change rebuilds exactly the stages that depend on it."""

import shutil
from fnmatch import fnmatch

import polars as pl
import pytest
from small_experiment import build_all, write_experiment

from sumsift.core.errors import InputError
from sumsift.corpus.splits import Shares, assign_splits
from sumsift.experiment.load import load_experiment
from sumsift.storage.store import Store
from sumsift.tasks.graph import Graph
from sumsift.tasks.plan import plan, with_dependants


def rebuilt(folder, changes=None):
    _, artifacts = build_all(write_experiment(folder, changes))
    return {name for name, artifact in artifacts.items() if artifact.built_now}


def test_a_copy_of_the_files_and_the_home_builds_nothing(built):
    assert rebuilt(built) == set()


@pytest.mark.parametrize(
    ("changes", "first", "allowed"),
    [
        ({"name": "renamed"}, [], []),
        ({"evaluation.baseline": "lead"}, ["compare"], []),
        ({"evaluation.choose_by": "rouge2_f"}, ["choose/*"], []),
        ({"evaluation.lead_sentences": 3}, ["*/lead", "*/lead/*", "compare"], []),
        ({"seeds": [1, 2, 3]}, ["*/seed-3*", "choose/*", "compare"], []),
        (
            {"models.tiny.decode": {"min_tokens": 20}},
            ["generate/*/seed-*", "evaluate/*/seed-*", "compare"],
            ["choose/*"],
        ),
        (
            {"selections.top.n": 30},
            ["select/top", "train/with+top/*", "generate/with+top/*"],
            ["evaluate/with+top/*", "choose/with+top", "compare"],
        ),
        (
            {"models.tiny.steps": 12},
            ["train/*/seed-*", "generate/*/seed-*"],
            ["evaluate/*/seed-*", "choose/*", "compare"],
        ),
    ],
)
@pytest.mark.slow
def test_one_setting(built, changes, first, allowed):
    """`allowed` stages are rebuilt only if what they read has come out differently."""
    names = Graph(load_experiment(write_experiment(built, changes))).stages

    def matching(patterns):
        return {name for name in names if any(fnmatch(name, pattern) for pattern in patterns)}

    assert rebuilt(built, changes) - matching(allowed) == matching(first)


def test_a_grown_pool_reads_one_file_and_the_same_selection_retrains_nothing(built):
    everything_near = {"selections.top.n": 40}  # all of the town reports, whatever their order
    rebuilt(built, everything_near)
    shutil.copy(built / "pool" / "advertisements.jsonl", built / "pool" / "new.jsonl")
    assert rebuilt(built, everything_near) == {
        "ingest/pool/pool/new",
        "tokenise/pool/pool/new",
        "distribution",
        "rank/kl",
        "select/top",
    }


def test_test_rows_reach_no_training_and_no_choice(built):
    rows = pl.read_csv(built / "target.csv", infer_schema=False)
    unsplit = rows.with_columns(split=pl.lit(None, pl.String))
    is_test = assign_splits(unsplit, set(), Shares(validation=0.2, test=0.2)) == "test"
    changed = pl.when(is_test).then(pl.lit("Changed.")).otherwise("summary")
    rows.with_columns(summary=changed).write_csv(built / "target.csv")
    kinds = {name.split("/")[0] for name in rebuilt(built)}
    assert kinds == {"ingest", "split", "tokenise", "guard", "generate", "evaluate", "compare"}


def test_editing_a_plug_in_rebuilds_its_stages(built):
    source = built / "own_length.py"
    source.write_text(
        "import polars as pl, sumsift\n"
        "class Length(sumsift.Metric):\n"
        "    def columns(self): return ['length']\n"
        "    def score(self, rows): return rows.select(length=pl.col('prediction').str.len_chars())"
    )
    changes = {"evaluation.metrics": ["rouge", "own_length:Length"]}
    rebuilt(built, changes)
    source.write_text(source.read_text() + "  # edited")
    again = rebuilt(built, changes)
    assert again
    assert all(name.endswith("/own_length:Length") for name in again)


def test_the_plan_says_what_would_run_and_why(built, home):
    build_all(write_experiment(built))
    changed = Graph(load_experiment(write_experiment(built, {"selections.top.n": 30})))
    reasons = {step.stage: step.reason for step in plan(changed, Store(home))}
    assert reasons["rank/kl"] == reasons["choose/alone"] == "up to date"
    assert reasons["select/top"] == "changed: n"
    assert reasons["train/with+top/seed-1"] == "waits for select/top"


def test_rerun_takes_a_stage_with_all_that_follows_it(built):
    stages = Graph(load_experiment(built / "experiment.yaml")).stages
    assert with_dependants(stages, "generate/alone/seed-2/test") == {
        "generate/alone/seed-2/test",
        "evaluate/alone/seed-2/test/rouge",
        "compare",
    }
    with pytest.raises(InputError, match="Did you mean 'select/top'"):
        with_dependants(stages, "selct/top")
