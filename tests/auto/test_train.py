import json
import time
from dataclasses import replace
from itertools import pairwise

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML
from small_experiment import command, started
from tiny_bert import save_tiny_bert
from tiny_causal import make_causal
from tiny_seq2seq import make_pairs, make_tiny
from transformers import BertModel

import sumsift
from sumsift.auto import design, recipe
from sumsift.auto.teacher import Teacher
from sumsift.auto.timing import Speed
from sumsift.corpus.splits import assign_splits
from sumsift.evaluation.metrics.faithfulness import Faithfulness
from sumsift.experiment.data import Data
from sumsift.experiment.schema import Experiment
from sumsift.settings import checked
from sumsift.storage.store import Store

SPEED = Speed(
    1.0, reading=0.05, token=0.001, sampled_token=0.0003, summary_tokens=50, mean_summary_tokens=25
)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with 120 pairs under unusual column names, and a tiny model."""
    monkeypatch.chdir(tmp_path)
    pairs = make_pairs(120)
    pl.DataFrame(pairs, ["letter", "gist"], orient="row").write_csv("my notes.csv")
    make_tiny("bart", "bart", [document for document, _ in pairs])
    return tmp_path


def frame(count, seed=0):
    return pl.DataFrame(make_pairs(count, seed), ["document", "summary"], orient="row")


def kill_when(process, is_due):
    deadline = time.monotonic() + 300
    while not is_due():
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.05)
    process.kill()
    process.communicate()


def test_it_writes_an_experiment_takes_edits_and_goes_on_after_a_kill(folder, home):
    columns = ["--document-column", "letter", "--summary-column", "gist"]
    line = ["train", "my notes.csv", "-o", "model", "--model", "bart", "--minutes", 5, *columns]
    file = folder / "model" / "experiment.yaml"
    kill_when(started(*line), file.exists)
    experiment = YAML(typ="safe").load(file)
    assert experiment["data"]["target"]["path"] == "../my notes.csv"
    experiment["systems"].pop("plain_faithful", None)  # whose judges are slow beside a tiny model
    assert list(experiment["systems"]) == ["plain", "plain_reranked"]

    experiment["seeds"] = [1]
    experiment["models"]["model"] |= {"epochs": 25, "learning_rate": 0.005, "precision": "fp32"}
    file.write_text(json.dumps(experiment), encoding="utf-8")
    (folder / "model" / "notes.txt").write_text("the user's own", encoding="utf-8")
    kill_when(started(*line), lambda: any(home.glob("store/*/checkpoint/checkpoint.safetensors")))
    done = command(*line)
    assert done.returncode == 0, done.stderr
    stats = [json.loads(it.read_bytes())["facts"] for it in home.glob("store/*/current.json")]
    assert any(each.get("resumed_from_step") for each in stats)
    assert any(each.get("pairs") == 120 for each in stats)

    said = " ".join(done.stdout.split())
    assert "Against the document's first sentences" in said
    assert "It is very likely better." in said
    assert said.count("Your summary") == said.count("The model's") == 3
    assert {"report.html", "README.md", "notes.txt"} <= {it.name for it in file.parent.iterdir()}
    [summary] = sumsift.summarize("model", ["cat dog eel fox gnu hen owl pig ram"])["prediction"]
    assert summary.startswith("cat dog")

    with pytest.raises(sumsift.InputError, match=r"other settings \(data, minutes\)"):
        sumsift.train(frame(50), "model", model="bart", minutes=6)


def test_with_a_pool_it_trains_first_on_the_rows_like_the_target(folder, home, monkeypatch):
    target, pool = frame(60), frame(500, seed=1)
    encoder = save_tiny_bert(BertModel, folder / "encoder")
    monkeypatch.setattr(design, "_scorer", lambda _: {"kind": "embedding", "encoder": str(encoder)})
    data = checked(Data, {"target": target, "pool": pool})
    found = design.design(data, "bart", 10, Store(home), time.monotonic())
    experiment = Experiment.model_validate({"name": "x", "data": data, **found.sections})
    assert experiment.systems["adapted"].first.train_on == ("similar",)
    assert experiment.systems["adapted_reranked"].origin == "adapted"
    assert 80 <= experiment.selections["similar"].n <= 250


def test_a_causal_student_learns_from_a_teacher_that_is_asked_once(folder, home, endpoint):
    make_causal("llama")
    data = checked(Data, {"target": frame(60), "unlabelled": frame(90, seed=1).select("document")})
    teacher = Teacher(endpoint.url, None, None)
    found = design.design(data, "llama", 10, Store(home), time.monotonic(), teacher)
    assert found.sections["models"]["teacher"]["model"] == "big"
    assert found.sections["models"]["model"]["kind"] == "causal"
    assert found.sections["labels"] == {"taught": {"by": "teacher", "limit": 90}}
    assert found.sections["systems"]["student_reranked"]["from"] == "student"

    experiment = {"name": "x", "data": dict(data) | {"split": found.split}, **found.sections}
    reasons = dict(sumsift.plan(experiment)["stage", "reason"].rows())
    assert len(endpoint.requests) == 4
    assert "86 requests" in reasons["generate/teacher/labels/taught"]


def test_the_users_own_test_split_is_never_trained_on(folder, home):
    def refits(target):
        return design.design(
            checked(Data, {"target": target}), "bart", 10, Store(home), time.monotonic()
        ).refit

    assert refits(frame(60))
    assert not refits(frame(60).with_columns(split=pl.Series(["train", "train", "test"] * 20)))


def test_several_small_files_fill_each_held_out_split(folder, home):
    parts = [frame(5, seed) for seed in range(4)]
    shares, _ = design._shares(checked(Data, {"target": parts}), Store(home))
    rows = pl.concat(parts).with_columns(split=pl.lit(None, pl.String))
    assert assign_splits(rows, (), shares).value_counts()["count"].min() >= 3


def test_a_large_target_gets_the_time_before_the_pool_does():
    data = recipe.Data(100_000, 300, 300, 10_000)
    fitted = recipe.sized(data, SPEED, 1, 1200)
    assert (fitted.first, fitted.refit) == (0, False)
    assert fitted.epochs * data.train / recipe.BATCH_SIZE > 900


def test_without_its_judges_it_warns_and_reranks_by_agreement_alone(
    folder, home, monkeypatch, caplog
):
    def systems():
        data = checked(Data, {"target": frame(60)})
        return design.design(data, "bart", 60, Store(home), time.monotonic()).sections["systems"]

    assert "plain_faithful" in systems()
    monkeypatch.setattr(design, "Faithfulness", lambda: Faithfulness(model="./missing"))
    assert list(systems()) == ["plain", "plain_reranked"]
    assert "will not be chosen by their faithfulness" in caplog.text


def test_t5_gets_its_prefix(folder, home):
    make_tiny("t5", "t5", frame(40)["document"])
    data = checked(Data, {"target": frame(40)})
    found = design.design(data, "t5", 10, Store(home), time.monotonic())
    assert found.sections["models"]["model"]["prefix"] == "summarize: "


@pytest.mark.parametrize(
    ("pairs", "settings", "message"),
    [
        (12, {}, "12 usable pairs, and training needs at least 20"),
        (60, {"minutes": 0.1}, r"needs at least \d+ minutes"),
        (60, {"minutes": 0}, "Give a number above 0"),
        (60, {"pool": "bart", "output": "bart/model"}, "would be read as a part of bart"),
        (60, {"unlabelled": ["a b"]}, "--unlabelled and --teacher go together"),
        (60, {"output": "bart"}, "bart already exists"),
    ],
)
def test_a_mistake_is_told_before_any_training(folder, home, pairs, settings, message):
    with pytest.raises(sumsift.InputError, match=message):
        sumsift.train(frame(pairs), **{"output": "model", "model": "bart"} | settings)
    assert not (folder / "model").exists()
    assert not list(home.glob("store/**/*.safetensors"))


@given(st.integers(14, 50_000), st.integers(0, 10**6), st.floats(0.01, 5), st.integers(60, 10**5))
def test_a_recipe_fits_its_time_and_is_a_valid_experiment(pairs, pool, step, seconds):
    data, speed = recipe.Data(pairs, 30, 30, pool), replace(SPEED, step=step)
    fitted = recipe.sized(data, speed, step, seconds)
    assert fitted == recipe.least(data) or fitted.seconds(data, speed, step) <= seconds
    assert fitted.first <= pool
    sections = fitted.sections({"kind": "seq2seq"}, {"kind": "pair"})
    Experiment.model_validate({"name": "x", "data": {"target": "a", "pool": "b"}, **sections})


def test_more_minutes_are_put_to_use():
    data, budgets = recipe.Data(105, 22, 23, 14_000), [300, 600, 900, 1800, 3600]
    used = [recipe.sized(data, SPEED, 1, most).seconds(data, SPEED, 1) for most in budgets]
    assert all(less < more for less, more in pairwise(used))
    assert all(spent > 0.75 * most for spent, most in zip(used, budgets, strict=True))


def test_english_candidates_are_chosen_by_faithfulness_before_time_goes_to_the_pool():
    def systems(seconds, **facts):
        fitted = recipe.sized(
            recipe.Data(105, 22, 23, 14_000, **facts), replace(SPEED, checking=0.3), 1, seconds
        )
        return fitted.sections({"kind": "seq2seq"}, {"kind": "pair"})["systems"]

    assert list(systems(300)) == ["plain", "plain_reranked", "plain_faithful"]
    assert systems(300)["plain_faithful"]["rerank"]["metric"] == "faithfulness"
    assert "plain_faithful" not in systems(10_000, has_judges=False) | systems(120)
