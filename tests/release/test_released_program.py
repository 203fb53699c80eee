"""A program written against the first release's manual. Every later release must run it unchanged.

Use only the public surface here. Add to it, but change nothing that it already asks for.
"""

import inspect
import shutil
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest
from release.support import RELEASES, cli, plan, unpack
from ruamel.yaml import YAML

import sumsift
from sumsift import InputError, Metric, Reward, Scorer

RECORD = {"id", "document", "summary", "source", "split", "references"}
ODD = {"document": "Aa", "summary": "Bb", "id": "Cc", "split": "Dd", "encoding": "cp1252"}
ODD_FLAGS = "--document-column Aa --id-column Cc --encoding cp1252"
NO_GUARDS = {"leaks": False, "duplicates": False, "overlap": False}
NOTE, GIST = "The café on the pier closed on Monday.", "The café closed."


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """The archive's files with an empty home, and a table whose every column must be named."""
    shutil.rmtree(unpack(tmp_path) / "home")
    monkeypatch.chdir(tmp_path)
    rows = f"Aa,Bb,Cc,Dd,Ee\n{NOTE},{GIST},007,dev,{GIST}\nIt rained all day.,Rain.,8,train,Sun\n"
    Path("odd.csv").write_text(rows, encoding="cp1252")


@pytest.fixture
def plugins(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    return import_module("stored_plugins")


@pytest.mark.parametrize(
    ("suffix", "read"),
    [("parquet", pl.read_parquet), ("jsonl", pl.read_ndjson), ("csv", pl.read_csv)],
)
def test_ingest(suffix, read):
    said = []
    assert sumsift.ingest("pool/", f"pool.{suffix}") == 40
    assert sumsift.ingest(
        corpus={"path": "odd.csv", **ODD}, output=f"a.{suffix}", explain=said.append
    )
    assert "Aa" in "".join(said)
    cli(f"ingest odd.csv -o b.{suffix} {ODD_FLAGS} --summary-column Bb --split-column Dd")
    for rows in (read(f"a.{suffix}"), read(f"b.{suffix}")):
        assert {*RECORD, "Ee"} <= set(rows.columns)
        first = rows.select("document", "summary", "source", "split").row(0)
        assert first == (NOTE, GIST, "odd", "validation")
        assert rows["id"].cast(pl.Int64).to_list() == [7, 8]


def test_select():
    said = []
    chosen = sumsift.select(
        pool="pool/",
        target={"path": "target.csv", "document": "document"},
        n=3,
        scorer={"kind": "dsir", "resample": True},
        take="bottom",
        match="length",
        seed=2,
        guards=NO_GUARDS,
        output="chosen.parquet",
        explain=said.append,
    )
    assert chosen.height == 3
    assert {*RECORD, "score", "rank"} <= set(chosen.columns)
    assert chosen.equals(pl.read_parquet("chosen.parquet"))
    assert "".join(said)
    cli(
        "select --pool pool/ --target target.csv -n 3 -o same.parquet --take bottom --match length "
        "--scorer '{kind: dsir, resample: true}' --seed 2 "
        "--keep-leaks --keep-duplicates --ignore-overlap"
    )
    assert chosen.equals(pl.read_parquet("same.parquet"))


def test_select_by_default_finds_the_targets_like():
    chosen = sumsift.select("pool/", "target.csv", 3)
    assert chosen["source"].to_list() == ["pool/towns"] * 3
    assert chosen["score"].is_sorted(descending=True)
    assert Path("home/store").is_dir()  # where SUMSIFT_HOME says


@pytest.mark.parametrize(
    "scorer",
    ["pair", "classifier", "moore_lewis", "dsir", "kl", "random", "stored_plugins:LikeLength"],
)
@pytest.mark.slow
def test_select_with_each_scorer(scorer):
    cli(
        "select --pool pool/towns.jsonl --pool odd.csv --target target.csv -n 4 -o chosen.csv "
        f"--scorer {scorer} --match ratio {ODD_FLAGS} --summary-column Bb --split-column Dd"
    )
    assert pl.read_csv("chosen.csv")["rank"].n_unique() == 4


def test_score():
    given = {"path": "odd.csv", "prediction": "Ee", **ODD}
    scored = sumsift.score(given)
    assert scored.select("rouge1", "rouge2", "rougeL", "rougeLsum").rows() == [(1,) * 4, (0,) * 4]
    assert scored.select("rouge1_p", "rouge1_r").row(0) == (1, 1)
    again = sumsift.score(predictions=given, metrics="rouge", output="scored.parquet")
    assert scored.equals(again)
    assert scored.equals(pl.read_parquet("scored.parquet"))
    line = f"score odd.csv {ODD_FLAGS} --summary-column Bb --prediction-column Ee"
    cli(f"{line} -o a.csv")
    assert pl.read_csv("a.csv")["rouge1"].to_list() == [1, 0]
    cli(f"""{line} -o b.csv -m rouge -m '{{kind: "stored_plugins:Fits", characters: 5}}'""")
    assert pl.read_csv("b.csv").select("rouge1", "fits").rows() == [(1, 0), (0, 1)]


def test_score_with_each_metric():
    metrics = YAML(typ="safe").load(RELEASES / "f18e315" / "every_key.yaml")["evaluation"][
        "metrics"
    ][1:-1]
    pl.DataFrame({"document": [NOTE], "prediction": [GIST], "pll": [7]}).write_csv("one.csv")
    scored = sumsift.score("one.csv", metrics)
    figures = ["faithfulness", "faithfulness_entailment", "entailment", "entailed"]
    figures += [f"coverage_{n}" for n in range(1, 7)]
    assert all(0 <= figure <= 1 for figure in scored.select(figures).row(0))
    assert scored["least_supported"].item() == GIST
    assert scored["pll"].item() < 0
    assert {"feqa", "feqa_questions", "given_pll"} <= set(scored.columns)


def test_summarize(monkeypatch):
    monkeypatch.setenv("SUMSIFT_DEVICE", "cpu")
    assert sumsift.summarize("exported/tuned", "new.csv")["prediction"].count() == 4
    given = {"path": "odd.csv", "document": "Aa", "id": "Cc", "encoding": "cp1252"}
    rows = sumsift.summarize(model="exported/lead", documents=given, output="a.parquet")
    assert rows.select("id", "prediction").row(0) == ("007", NOTE)
    cli(f"summarize exported/lead odd.csv -o b.parquet {ODD_FLAGS}")
    assert rows.equals(pl.read_parquet("a.parquet"))
    assert rows.equals(pl.read_parquet("b.parquet"))


def test_a_scorer_of_ones_own(plugins):
    assert issubclass(plugins.LikeLength, Scorer)
    best = sumsift.select("pool/", "target.csv", 1, scorer=plugins.LikeLength(), guards=NO_GUARDS)
    assert -1 <= best["score"].item() <= 0
    scorer = {"kind": "stored_plugins:Shortest", "offset": 1000}
    rows = sumsift.select("pool/", "target.csv", 40, scorer=scorer, seed=7, guards=NO_GUARDS)
    assert rows["score"].to_list() == sorted(len(text) + 1000 + 7 + 40 for text in rows["document"])


def test_a_metric_of_ones_own(plugins):
    assert issubclass(plugins.Fits, Metric)
    rows = {"document": NOTE, "summary": GIST, "references": [["Shut."]] * 3}
    pl.DataFrame({"prediction": [GIST, "Shut.", "Open."], **rows}).write_parquet("rows.parquet")
    scored = sumsift.score("rows.parquet", [plugins.Fits(characters=5), "stored_plugins:Repeats"])
    assert scored.select("fits", "repeats").rows() == [(0, 1), (1, 1), (1, 0)]


def test_a_reward_of_ones_own(plugins):
    """The goldens train with it."""
    assert issubclass(plugins.KnownNumbers, Reward)
    texts = [SimpleNamespace(text=text, ids=[]) for text in ("3 of 4", "only 3", "4")]
    assert plugins.KnownNumbers(penalty=0.25).score(*texts) == 0.75


def test_a_mistake():
    assert issubclass(InputError, ValueError)
    with pytest.raises(InputError, match=r"absent\.csv"):
        sumsift.ingest("absent.csv", "out.csv")
    assert "absent.csv" in cli("ingest absent.csv -o out.csv", status=2)


@pytest.mark.parametrize(
    "line",
    [
        "demo",
        "run main.yaml --gpu-pool",
        "rerun main.yaml --stage train/alone --gpu-pool",
        "export main.yaml --system tuned -o model --register notes",
        "ui main --mlflow-port 5001 --prefect-port 4201",
        "up --pool cpu --pool gpu --mlflow-port 5001 --prefect-port 4201",
        "down",
        "schedule main.yaml --cron '0 2 * * mon' --timezone Europe/Berlin",
        "schedule main.yaml --remove",
        "schedule --list",
    ],
)
def test_the_commands_that_need_servers_take_their_flags(line):
    """An unknown flag is refused before `--help` is heeded, and nothing is started."""
    assert line.split()[0] in cli(f"{line} --help")
    assert "--unknown" in cli(f"{line} --unknown --help", status=2)


def test_plan_report_and_gc():
    steps = plan("main.yaml")
    assert {"stage", "cached", "reason"} <= set(steps["train/alone/seed-1"])
    assert steps["train/alone/seed-1"]["cached"] is False
    assert "train/alone/seed-1" in cli("plan main.yaml")
    assert "main" in cli("report main.yaml", status=2)  # nothing is built

    sumsift.select("pool/", "target.csv", 3, scorer="random")
    stored = set(Path("home/store").rglob("*"))
    cli("gc main.yaml scorers.yaml")
    assert stored <= set(Path("home/store").rglob("*"))
    cli("gc main.yaml scorers.yaml --delete")
    assert stored - set(Path("home/store").rglob("*"))


def test_the_deployment_takes_its_parameters():
    deployments = YAML(typ="safe").load(Path(__file__).parents[2] / "prefect.yaml")["deployments"]
    [entrypoint] = [each["entrypoint"] for each in deployments if each["name"] == "experiment"]
    module, _, name = entrypoint.rpartition(".")
    flow = getattr(import_module(module), name)
    assert flow.name == "sumsift"
    for given in ({}, {"rerun": "train/alone", "gpu_pool": False}):
        assert inspect.signature(flow.fn).bind(experiment="/notes.yaml", **given)


def test_every_key_of_an_experiment():
    shutil.copy(RELEASES / "f18e315" / "every_key.yaml", ".")
    assert set(plan("every_key.yaml")) >= {
        "select/own/seed-2",
        "train/swept/n-4/seed-1",
        "choose/swept/n",
        "train/untrained",
        "scst/mixed/seed-2",
        "evaluate/column/validation/feqa",
    }


def test_every_key_of_the_second_release(tmp_path, monkeypatch):
    monkeypatch.chdir(unpack(tmp_path / "second", "20342ba"))
    file = Path(shutil.copy(RELEASES / "20342ba" / "every_key.yaml", "."))
    stages = plan(file.name)
    for system in YAML(typ="safe").load(file)["systems"]:
        assert any(stage.startswith(f"evaluate/{system}/") for stage in stages)


@pytest.mark.parametrize(
    "target",
    [
        "[target.csv, pool/towns.jsonl]",
        "{train: target.csv, validation: pool/towns.jsonl, test: [pool/others.csv]}",
        "~/target.csv",
    ],
)
def test_the_other_ways_to_write_an_experiment(target, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    text = f"name: a\nseeds: 1\ndata: {{target: {target}}}\nsystems:\nevaluation: {{split: test}}\n"
    Path("a.yaml").write_text(text, encoding="utf-8")
    assert {"ingest/target/target", "evaluate/lead/test/rouge"} <= set(plan("a.yaml"))


@pytest.mark.parametrize(
    ("release", "name"),
    [(file.parts[-3], file.stem) for file in sorted(RELEASES.glob("*/experiments/*.yaml"))],
)
def test_the_released_experiments_load(release, name):
    story = f"{NOTE}\n\n@highlight\n\n{GIST}\n"
    article = f"[SN]FIRST-SENTENCE[SN]\n{GIST}\n\n[SN]RESTBODY[SN]\n{NOTE}\n"
    texts = {f"xsum/{split}/1.summary": article for split in ("train", "validation", "test")}
    for place, text in {**texts, "cnn/stories/1.story": story}.items():
        Path("data", place).parent.mkdir(parents=True)
        Path("data", place).write_text(text, encoding="utf-8")
    Path("data/newsroom").mkdir()
    pl.read_csv("target.csv").write_ndjson("data/newsroom/train.jsonl.gz", compression="gzip")
    shutil.copy("target.csv", "data")
    shutil.copytree("pool", "data/pool")
    file = Path(shutil.copy(RELEASES / release / "experiments" / f"{name}.yaml", "."))
    stages = plan(file.name)
    for system in YAML(typ="safe").load(file)["systems"]:
        assert any(stage.startswith(f"evaluate/{system}/") for stage in stages)
