import json
import random
import time
from dataclasses import replace

import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML
from small_experiment import command, started
from tiny_causal import make_causal
from tiny_seq2seq import WORDS, make_pairs, make_tiny

import sumsift
from sumsift.auto import design, recipe, rewriters
from sumsift.auto.held_out import held_out_shares
from sumsift.auto.teacher import Teacher
from sumsift.core.settings import checked
from sumsift.corpus.shards import shards_in
from sumsift.evaluation.metrics.faithfulness import Faithfulness
from sumsift.experiment.data import Data
from sumsift.experiment.schema import Experiment
from sumsift.models.seq2seq.model import Seq2Seq
from sumsift.selection.guards import Guards
from sumsift.storage.store import Store
from sumsift.tasks.data_graph import DataGraph
from sumsift.tasks.scheduler import Scheduler
from sumsift.tasks.stage import Stages

COSTS = recipe.Costs(loading=10, encoding=0.5, learning=0.4, writing=1, judging=0.5)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with 120 pairs under unusual column names, and a tiny model."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(design, "_judge_is_at_hand", lambda: False)  # it is slow beside this model
    pairs = make_pairs(120)
    pl.DataFrame(pairs, ["letter", "gist"], orient="row").write_csv("my notes.csv")
    make_tiny("bart", "bart", [document for document, _ in pairs])
    return tmp_path


def frame(count, seed=0):
    return pl.DataFrame(make_pairs(count, seed), ["document", "summary"], orient="row")


def sections(home, target, model="bart", minutes=10, teacher=None, **corpora):
    data = checked(Data, {"target": target, **corpora})
    request = design.Request(data, minutes, model, teacher)
    found = design.design(request, Scheduler(Store(home)), time.monotonic())
    given = dict(data) | {"split": found.split}
    return {"name": "x", "data": given, **found.sections}


def designed(*arguments, **settings):
    return Experiment.model_validate(sections(*arguments, **settings))


def splits_of(home, target, group_by=None):
    data, stages, scheduler = checked(Data, {"target": target}), Stages(), Scheduler(Store(home))
    shares = held_out_shares(data, group_by, 200, scheduler)
    graph = DataGraph(data.model_copy(update={"split": shares}), Guards(), stages)
    built = scheduler.obtain(stages, [graph.split("train"), graph.split("validation")])
    return [pl.read_parquet(shards_in([each.folder])) for each in built]


def kill_when(process, is_due):
    deadline = time.monotonic() + 300
    while not is_due():
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.05)
    process.kill()
    process.communicate()


@pytest.mark.slow
def test_it_writes_an_experiment_takes_edits_and_goes_on_after_a_kill(folder, home):
    columns = ["--document-column", "letter", "--summary-column", "gist"]
    line = ["train", "my notes.csv", "-o", "model", "--model", "bart", "--minutes", 5, *columns]
    kill_when(started(*line), lambda: any(home.glob("results/model-*/experiment.yaml")))
    [file] = home.glob("results/model-*/experiment.yaml")
    experiment = YAML(typ="safe").load(file)
    assert experiment["data"]["target"]["path"] == "../../../my notes.csv"
    assert list(experiment["systems"]) == ["extract", "rewrite"]

    experiment["evaluation"]["metrics"][0] = {"kind": "supported_rouge", "judge": None}
    whole = {"lora": None, "freeze": None, "minutes": None, "precision": "fp32"}  # it knows nothing
    experiment["models"]["model"] |= whole | {"epochs": 20, "learning_rate": 0.005}
    file.write_text(json.dumps(experiment), encoding="utf-8")
    kill_when(started(*line), lambda: any(home.glob("store/*/checkpoint/checkpoint.safetensors")))
    done = command(*line)
    assert done.returncode == 0, done.stderr
    stats = [json.loads(it.read_bytes())["facts"] for it in home.glob("store/*/current.json")]
    assert any(each.get("resumed_from_step") for each in stats)

    said = " ".join(done.stdout.split())
    assert "It clearly beats the simple baselines." in said
    assert "Exported 'rewrite', which then learnt from the held-out pairs too." in said
    assert "held-out summaries had a doubtful statement" in said
    assert "Use it: sumsift summarize model documents.csv" in said
    assert said.count("Your summary") == said.count("The model's") == 3
    assert f"Report: {file.with_name('report.html')}" in done.stdout
    assert not list(folder.glob("model/.*"))
    [summary] = sumsift.summarize("model", ["cat dog eel fox gnu hen owl pig ram"])["prediction"]
    assert summary.startswith("cat dog")

    with pytest.raises(sumsift.InputError, match=r"other settings \(data, minutes\)"):
        sumsift.train(frame(50), "model", model="bart", minutes=6)


@pytest.mark.slow
def test_a_worse_model_stays_out_of_the_folder_and_another_style_is_quick(
    folder, home, monkeypatch
):
    """Its first choice runs out of memory, and the next has nothing to learn from."""
    make_tiny("large", "t5", frame(40)["document"])
    monkeypatch.setattr(rewriters, "ENGLISH", (str(folder / "large"), str(folder / "bart")))
    monkeypatch.setattr(design, "is_other_language", lambda _: False)
    train, trained = Seq2Seq.train, []

    def small_memory(self, job):
        trained.append(self.pretrained)
        if self.pretrained.endswith("large"):
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return train(self, job)

    monkeypatch.setattr(Seq2Seq, "train", small_memory)
    rng, said = random.Random(0), []
    lines = [[f"{' '.join(rng.sample(WORDS.split(), 4))}!" for _ in range(4)] for _ in range(60)]
    pairs = [("\n".join([own[0], f"so {own[1]}", *own[2:]]), own[1]) for own in lines]
    pl.DataFrame(pairs, ["document", "summary"], orient="row").write_csv("notes.csv")

    def run(**settings):
        sumsift.train("notes.csv", "model", explain=said.append, **settings)
        return " ".join(said[-1].split())

    assert "Exported 'extract'" in run()
    assert [name.rpartition("/")[2] for name in dict.fromkeys(trained)] == ["large", "bart"]
    exported = (folder / "model/extract.json").read_bytes()

    [file] = home.glob("results/*/experiment.yaml")
    file.write_text(file.read_text().replace("{kind: extract}", "{kind: extract, words: 99}"))
    assert "model keeps the model that it had: the new one is clearly worse" in run()
    assert (folder / "model/extract.json").read_bytes() == exported

    assert "Exported 'rewrite'" in run(style="rewrite", refit=False)
    assert "do not rely on its summaries" in said[-1]
    assert trained.count(trained[-1]) == 1
    assert not (folder / "model/extract.json").exists()


def test_with_a_pool_it_trains_first_on_the_rows_like_the_target(folder, home):
    experiment = designed(home, frame(60), pool=frame(500, seed=1))
    assert experiment.systems["adapted"].first.train_on == ("similar",)
    assert 80 <= experiment.selections["similar"].n <= 250
    assert (experiment.baseline, experiment.evaluation.prefer) == (
        "rewrite",
        ("rewrite", "extract"),
    )


@pytest.mark.parametrize(
    ("pairs", "is_alike", "why"),
    [(700, True, "with 500 pairs"), (60, False, "nothing like your pairs")],
)
def test_a_pool_that_would_not_pay_gets_no_minutes(folder, home, caplog, pairs, is_alike, why):
    pool = frame(500, seed=1)
    pool = pool if is_alike else pool.select(pl.all().str.reverse())
    experiment = designed(home, frame(pairs), minutes=60, pool=pool)
    assert list(experiment.systems) == ["extract", "rewrite"]
    assert sum("The pool is left out" in it and why in it for it in caplog.messages) == 1


def test_a_causal_student_learns_from_a_teacher_that_is_asked_once(folder, home, endpoint):
    make_causal("llama")
    teacher, documents = Teacher(endpoint.url, None, None), frame(90, seed=1).select("document")
    written = sections(home, frame(60), "llama", teacher=teacher, unlabelled=documents)
    experiment = Experiment.model_validate(written)
    assert experiment.models["teacher"].settings[0].model == "big"
    assert experiment.models["model"].settings[0].kind == "causal"
    assert experiment.labels["taught"].limit == 90
    assert experiment.evaluation.prefer[0] == "student"

    reasons = dict(sumsift.plan(written)["stage", "reason"].rows())
    assert len(endpoint.requests) == 4
    assert "86 requests" in reasons["generate/teacher/labels/taught"]


def test_a_test_split_that_the_user_has_set_apart_gives_the_verdict(folder, home):
    assert designed(home, frame(60)).evaluation.split == "validation"
    target = frame(60).with_columns(split=pl.Series(["train", "train", "test"] * 20))
    assert designed(home, target).evaluation.split == "test"
    labels = pl.Series(["train"] * 40 + ["test"] * 2000)
    assert 8 <= splits_of(home, frame(2040).with_columns(split=labels))[1].height <= 12


def test_several_small_files_fill_the_held_out_set(folder, home):
    train, held_out = splits_of(home, [frame(5, seed) for seed in range(4)])
    assert 4 <= held_out.height == 20 - train.height <= 6
    with pytest.raises(sumsift.InputError, match="12 usable pairs, and training needs at least 20"):
        splits_of(home, frame(12))


def test_near_copies_and_a_patients_rows_stay_on_one_side(folder, home):
    rng = random.Random(0)
    texts = [" ".join(rng.choices(WORDS.split(), k=40)) for _ in range(20)]
    tickets = [(f"Ticket {rng.random()}. {text}", text[:30]) for text in texts * 5]
    train, held_out = splits_of(home, pl.DataFrame(tickets, ["document", "summary"], orient="row"))
    assert held_out.height >= 20
    assert not set(train["summary"]) & set(held_out["summary"])

    people = pl.Series([f"p{row % 20}" for row in range(100)])
    for column, flag in [("Patient ID", None), ("who", "who")]:
        train, held_out = splits_of(home, frame(100).with_columns(people.alias(column)), flag)
        person = dict(zip(frame(100)["document"], people, strict=True)).get
        assert not set(map(person, train["document"])) & set(map(person, held_out["document"]))
    with pytest.raises(sumsift.InputError, match=r"--group-by: .* has no column 'ward'"):
        splits_of(home, frame(100), "ward")


def test_a_shared_signature_makes_no_copies_and_a_large_target_is_sampled(folder, home):
    rng = random.Random(0)
    signatures = [" ".join(rng.choices(WORDS.split(), k=60)) for _ in range(5)]
    mails = [
        (f"{' '.join(rng.choices(WORDS.split(), k=40))} {it}", it[-30:]) for it in signatures * 100
    ]
    train, held_out = splits_of(home, pl.DataFrame(mails, ["document", "summary"], orient="row"))
    assert held_out["summary"].n_unique() == 5
    assert 160 < train.height < 240


def test_it_takes_the_largest_model_that_fits_the_time_and_the_memory(folder, home, monkeypatch):
    make_tiny("t5", "t5", frame(40)["document"])
    monkeypatch.setattr(rewriters, "ENGLISH", ("./missing", "t5", "bart"))
    monkeypatch.setattr(design, "is_other_language", lambda _: False)
    weights, size = {}, rewriters.Size.of

    def scaled(name):
        found = size(name)
        return replace(found, **weights) if name == "t5" else found

    def chosen():
        return designed(home, frame(60), None).models["model"].settings[0].pretrained

    monkeypatch.setattr(rewriters.Size, "of", scaled)
    assert chosen().endswith("t5")
    for weights in ({"decoder": 10**13}, {"total": 10**10}):  # noqa: B007
        monkeypatch.setattr(rewriters, "free_memory", lambda _: 8e9)
        assert chosen().endswith("bart")
    monkeypatch.setattr(rewriters, "free_memory", lambda _: 1e9)
    with pytest.raises(sumsift.InputError, match=r"needs about 1\.5 GB of memory, and 1\.0 GB"):
        chosen()


def test_without_a_pretrained_model_or_a_judge_it_still_quotes(tmp_path, home, monkeypatch, caplog):
    monkeypatch.setattr(rewriters, "ENGLISH", ("./missing",))
    monkeypatch.setattr(design, "is_other_language", lambda _: False)
    monkeypatch.setattr(design, "Faithfulness", lambda: Faithfulness(model="./missing"))
    experiment = designed(home, frame(60), None)
    assert list(experiment.systems) == ["extract"]
    assert experiment.evaluation.metrics[0].judge is None
    assert "Only `extract` is trained" in caplog.text
    assert "Only the summaries' figures will be checked" in caplog.text


def test_long_documents_are_shortened_and_quoting_is_their_first_choice(folder, home):
    experiment = designed(
        home, frame(40).with_columns(pl.col("document").repeat_by(40).list.join(". "))
    )
    assert experiment.models["model"].settings[0].long_documents == "passages"
    assert experiment.evaluation.prefer[0] == "extract"


def test_short_pairs_set_no_limit_and_a_pool_that_is_left_out_is_named(folder, home, caplog):
    model = designed(home, frame(60), pool=frame(20, seed=1)).models["model"].settings[0]
    assert (model.source_tokens, model.summary_tokens) == (128, None)  # all of its positions
    assert "The pool is left out: it needs at least 160 usable rows." in caplog.text


@pytest.mark.parametrize(
    ("pairs", "settings", "message"),
    [
        (60, {"minutes": 0.1}, r"needs at least \d+ minutes"),
        (60, {"style": "quote"}, "Give one of: auto, extract, rewrite"),
        (60, {"minutes": 0}, "Give a number above 0"),
        (60, {"pool": "bart", "output": "bart/model"}, "would be read as a part of bart"),
        (60, {"unlabelled": ["a b"]}, "--unlabelled and --teacher go together"),
        (60, {"output": "."}, "would be passed on with the model"),
        (60, {"output": "bart"}, "bart already exists"),
    ],
)
@pytest.mark.slow
def test_a_mistake_is_told_before_any_training(folder, home, pairs, settings, message):
    with pytest.raises(sumsift.InputError, match=message):
        sumsift.train(frame(pairs), **{"output": "model", "model": "bart"} | settings)
    assert not (folder / "model").exists()
    assert not list(home.glob("store/**/*.safetensors"))


@given(st.integers(14, 50_000), st.integers(0, 10**6), st.floats(0.01, 5), st.integers(60, 10**5))
def test_a_recipe_fits_its_time_and_is_a_valid_experiment(pairs, pool, learning, seconds):
    counts, costs = recipe.Counts(pairs, 30, 30, pool), replace(COSTS, learning=learning)
    fitted = recipe.sized(counts, costs, seconds)
    assert fitted == recipe.least(counts) or fitted.seconds(counts, costs) <= seconds
    assert fitted.first <= pool
    parts = {"model": {"kind": "seq2seq"}, "teacher": None, "is_long": False}
    sections = recipe.with_rewriting(
        recipe.extracting(True), fitted, counts, costs, seconds=seconds, **parts
    )
    Experiment.model_validate({"name": "x", "data": {"target": "a", "pool": "b"}, **sections})


@given(st.integers(14, 2000), st.floats(0.01, 5), st.integers(0, 500))
def test_the_time_that_it_names_for_the_pool_is_enough(pairs, learning, unlabelled):
    counts, costs = (
        recipe.Counts(pairs, 30, 30, 1000, unlabelled),
        replace(COSTS, learning=learning),
    )
    assert recipe.sized(counts, costs, recipe.seconds_for_pool(counts, costs)).first


def test_a_large_target_gets_the_time_before_the_pool_does():
    counts = recipe.Counts(100_000, 300, 50, 10_000)
    fitted = recipe.sized(counts, COSTS, 3000)
    assert fitted.first == 0
    assert fitted.seconds(counts, COSTS) > 2700


def test_a_trainings_clock_has_the_time_that_is_spare():
    counts, workload = recipe.Counts(100, 30, 30), recipe.Workload(3)
    parts = {"model": {}, "teacher": None, "is_long": False}
    planned = workload.seconds(counts, COSTS)
    tight, roomy = (
        recipe.with_rewriting(recipe.extracting(True), workload, counts, COSTS, seconds=it, **parts)
        for it in (planned, 3 * planned)
    )
    clocks = [60 * each["models"]["model"]["minutes"] for each in (tight, roomy)]
    assert clocks == pytest.approx([it * COSTS.training(100, 3) for it in (1.25, 3)], abs=6)
