"""Prompted systems, labels and long documents in an experiment."""

import json

import polars as pl
import pytest
from mock_endpoint import completion, except_for, failure
from small_experiment import build_all, command, write_experiment
from tiny_causal import make_causal
from tiny_seq2seq import make_pairs

import sumsift
from sumsift.api import graph_of
from sumsift.core.errors import UnavailableError
from sumsift.corpus.shards import read_records, shards_in
from sumsift.evaluation.metric import Metric
from sumsift.models.endpoint import transport
from sumsift.storage.store import Store
from sumsift.tasks.outputs.report import publish
from sumsift.tasks.traffic import check_endpoints

KEY = "sk-very-secret"

pytestmark = pytest.mark.slow


class Length(Metric):
    needs_summary = False

    def columns(self):
        return ("length",)

    def score(self, rows):
        return rows.select(length=pl.col("document").str.count_matches(r"\w+").cast(pl.Float64))


def write_inbox(folder, count, more=()):
    documents = [*(document for document, _ in make_pairs(count, seed=9)), *more]
    pl.DataFrame({"text": documents}).write_csv(folder / "inbox.csv")


def rows_of(artifact):
    return read_records(*shards_in([artifact.folder]))


@pytest.fixture
def taught(tmp_path, endpoint):
    """Writes an experiment with a teacher, with further changes."""
    pairs = [(d, f"{s} mark{number}x") for number, (d, s) in enumerate(make_pairs(50))]
    pl.DataFrame(pairs, ["document", "summary"], orient="row").write_csv(tmp_path / "target.csv")
    write_inbox(tmp_path, 30)
    usual = {
        "seeds": [1],
        "data.pool": [],
        "data.unlabelled": "inbox.csv",
        "guards": {},
        "selections": {},
        "labels.taught": {"by": "prompted"},
        "models.big": {"kind": "endpoint", "url": endpoint.url, "model": "big", "examples": 3},
        "systems": {
            "alone": {"model": "tiny", "train_on": ["target"]},
            "prompted": {"model": "big", "train_on": []},
            "student": {"model": "tiny", "first": ["taught"], "train_on": ["target"]},
        },
    }
    return lambda changes=None: write_experiment(tmp_path, usual | (changes or {}))


def test_plan_counts_the_requests_and_ten_more_documents_cost_ten(taught, endpoint, tmp_path, home):
    said = []
    reasons = dict(sumsift.plan(taught(), explain=said.append)["stage", "reason"].rows())
    host = endpoint.url.split("/")[2]
    assert f"30 requests to {host}, with about" in reasons["generate/prompted/labels/taught"]
    assert not endpoint.headers
    assert not list(home.glob("store/*/current.json"))

    _, artifacts = build_all(taught())
    sent = len(endpoint.requests)
    assert sent == 30 + artifacts["split/test"].stats["rows"]
    assert said[0].startswith(f"A run sends {sent} requests to {host}")
    assert artifacts["first/student/seed-1"].stats["pairs"] == 30

    write_inbox(tmp_path, 40)
    sumsift.plan(taught(), explain=said.append)
    assert said[1].startswith("A run sends 10 requests")
    build_all(taught())
    assert len(endpoint.requests) == sent + 10


def test_no_held_out_summary_enters_a_prompt_and_no_held_out_document_is_taught(
    taught, endpoint, tmp_path
):
    _, artifacts = build_all(taught())
    held_out = pl.concat(rows_of(artifacts[f"split/{it}"]) for it in ("validation", "test"))
    sent = json.dumps(endpoint.requests)
    assert not any(summary in sent for summary in held_out["summary"])
    assert all(len(request["messages"]) == 7 for request in endpoint.requests)

    write_inbox(tmp_path, 30, [held_out["document"][0].upper(), held_out["document"][-1]])
    _, artifacts = build_all(taught())
    assert sum(artifacts["guard/unlabelled/leaks"].stats["dropped"].values()) == 2
    assert not artifacts["train/student/seed-1"].built_now


def test_broken_replies_are_dropped_and_keep_filters_the_rest(taught, endpoint, tmp_path, home):
    write_inbox(tmp_path, 30, ["cut", "empty"])
    broken = {"cut": completion("Half", "length"), "empty": completion(" ")}
    endpoint.reply = except_for(broken)
    keep = {"metric": f"{__name__}:Length", "at_least": 12}
    graph, artifacts = build_all(taught({"labels.taught.keep": keep}))
    assert artifacts["label/taught"].stats["dropped"] == {"reply cut off": 1, "reply empty": 1}
    long = [document for document, _ in make_pairs(30, seed=9) if len(document.split()) >= 12]

    [teaching] = publish(graph, artifacts, Store(home)).teachings
    assert [each.system for each in teaching.systems] == ["prompted", "student", "alone"]
    pairs = pl.read_parquet(home / "results/small" / teaching.file)
    assert pairs["document"].to_list() == long
    assert pairs["summary"].to_list() == [" ".join(document.split()[:4]) for document in long]
    assert set(pairs["labelled_by"]) == {"model: prompted"}
    assert f"{len(long)} model-labelled pairs" in (home / "results/small/report.html").read_text()
    card = sumsift.export(tmp_path / "experiment.yaml", "student", tmp_path / "out") / "README.md"
    assert "are model-labelled: the system `prompted`" in card.read_text()


def test_a_bad_document_is_named_and_one_that_may_yet_succeed_is_asked_for_again(
    taught, endpoint, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(transport, "FIRST_WAIT", 0)
    inbox = {"id": ["n1", "n2", "n3"], "text": ["a good one", "a banned one", "an unlucky one"]}
    pl.DataFrame(inbox).write_csv(tmp_path / "inbox.csv")
    banned = {"a banned one": failure(400, "Blocked")}
    endpoint.reply = except_for(banned | {"an unlucky one": completion("Half", "abort")})
    with pytest.raises(UnavailableError, match="out of the data: id 'n3' of inbox"):
        build_all(taught())

    endpoint.reply = except_for(banned)
    _, artifacts = build_all(taught())
    assert rows_of(artifacts["label/taught"])["summary"].to_list() == inbox["text"][::2]
    assert "(refused) for id 'n2' of inbox" in caplog.text


def test_a_tuned_causal_model_teaches_after_a_sweep_and_is_registered(taught, tmp_path):
    import mlflow.pyfunc

    make_causal(tmp_path / "llama")
    model = {"kind": "causal", "pretrained": "llama", "prompt": "Shorten", "lora": {"rank": 4}}
    model |= {"steps": 20, "learning_rate": [0.01, 0.02], "decode": {"beams": 1}}
    tuned = {"model": "big", "train_on": ["target"], "rerank": {"candidates": 3}}
    file = taught({"models.big": model, "systems.prompted": tuned, "labels.taught.limit": 12})
    _, artifacts = build_all(file)
    assert artifacts["first/student/seed-1"].stats["pairs"] == 12

    out = sumsift.export(file, "prompted", tmp_path / "out", register="lm")
    pairs = rows_of(artifacts["label/taught"])
    assert sumsift.summarize(out, pairs["document"].to_list())["prediction"].equals(
        pairs["summary"]
    )
    [packaged] = tmp_path.glob("home/mlflow-artifacts/**/MLmodel")
    served = mlflow.pyfunc.load_model(str(packaged.parent))
    assert served.predict([pairs["document"][0]]) == [pairs["summary"][0]]


def test_the_key_reaches_no_file_and_a_wrong_one_stops_the_run_at_once(
    taught, endpoint, home, monkeypatch
):
    file, endpoint.key = taught({"models.big.api_key_variable": "MY_KEY"}), KEY
    monkeypatch.setenv("MY_KEY", "sk-wrong")
    with pytest.raises(sumsift.InputError, match="Check the key in MY_KEY"):
        sumsift.run(file)
    assert len(endpoint.requests) == 1  # a probe

    monkeypatch.setenv("MY_KEY", KEY)
    done = command("run", file)
    assert done.returncode == 0, done.stderr
    assert "30 model-labelled pairs" in " ".join(done.stdout.split())
    assert KEY not in done.stdout + done.stderr
    assert not [it for it in home.rglob("*") if it.is_file() and KEY.encode() in it.read_bytes()]

    monkeypatch.delenv("MY_KEY")
    check_endpoints(graph_of(file), Store(home))  # with nothing to send, it needs no key


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"labels.taught.by": "student"}, "'student' learns from 'taught'"),
        ({"labels.taught.by": "promted"}, "Did you mean 'prompted'"),
        ({"data.unlabelled": []}, "Add data.unlabelled"),
        ({"data.unlabelled": "target.csv"}, "only files of the target"),
        ({"systems.prompted.train_on": ["target"]}, r"cannot be trained. Write train_on: \[\]"),
        ({"models.big.long_documents": "passages"}, "Set source_tokens"),
    ],
)
def test_mistakes_are_named(taught, changes, message):
    with pytest.raises(sumsift.InputError, match=message):
        sumsift.plan(taught(changes))
