"""A run on private text, with a real Prefect server, a proxy, and an endpoint that quotes."""

import os

import polars as pl
import pytest
from mock_endpoint import completion, document_of, failure, first_words, serving
from small_experiment import command, write_experiment
from tiny_seq2seq import make_pairs

SECRET = "zebrafinch"


def quoting(request):
    """`picky` refuses some documents, `broken` every prompt, and `judge` repeats what it reads."""
    if request["model"] == "judge":
        return completion(request["messages"][-1]["content"])
    if request["model"] == "broken" or "banned" in document_of(request):
        return failure(400, f"Invalid input: {request['messages']}")
    return first_words(request)


@pytest.mark.slow
def test_without_log_text_no_word_reaches_prefect_mlflow_a_log_or_a_proxy(tmp_path, home, endpoint):
    endpoint.reply = quoting
    pairs = [
        (f"{SECRET} {document} {'banned' if number % 2 else ''}", f"{SECRET} {summary}")
        for number, (document, summary) in enumerate(make_pairs(50))
    ]
    rows = pl.DataFrame(pairs, ["document", "summary"], orient="row")
    rows.head(40).write_csv(tmp_path / "target.csv")
    rows.tail(10).drop("summary").write_csv(tmp_path / "inbox.csv")
    server = {"kind": "endpoint", "url": endpoint.url}
    judged = {"kind": "faithfulness", "judge": server | {"model": "judge"}}
    changes = {
        "log_text": False,
        "seeds": [1],
        "data.pool": [],
        "data.unlabelled": "inbox.csv",
        "selections": {},
        "labels.taught": {"by": "picky", "keep": {"metric": judged}},
        "models.picky": server | {"model": "picky", "examples": 2},
        "models.broken": server | {"model": "broken", "examples": 2},
        "systems": {
            "picky": {"model": "picky", "train_on": []},
            "broken": {"model": "broken", "train_on": []},
            "student": {"model": "tiny", "train_on": ["taught"]},
        },
    }
    with serving() as proxy:
        proxied = {"http_proxy": proxy.url.removesuffix("/v1"), "no_proxy": "", "NO_PROXY": ""}
        done = command("run", write_experiment(tmp_path, changes), env=os.environ | proxied)
    assert not proxy.headers
    assert done.returncode == 2, done.stderr
    assert "(refused) for id" in done.stderr
    assert SECRET not in done.stdout + done.stderr

    patterns = ["prefect/**/*", "logs/*", "mlflow*", "mlflow*/**/*", "results/*/failures.log"]
    files = [file for pattern in patterns for file in home.glob(pattern) if file.is_file()]
    recorded = b"".join(file.read_bytes() for file in files)
    for told in (b"answered 400", b"starts with Yes or No", b"task-run.Failed", b"rouge1_f"):
        assert told in recorded
    assert SECRET.encode() not in recorded
