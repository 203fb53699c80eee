"""One export gives the same summaries, however it is run."""

import os
import shutil
import subprocess
import sys

import mlflow
import openai
import polars as pl
import pytest
from served import by_command, from_card, predictions
from small_experiment import build_all, command, write_experiment
from tiny_causal import make_causal
from tiny_seq2seq import WORDS, make_pairs, make_tiny

import sumsift
from sumsift.core.home import using_home
from sumsift.storage.locations import tracking_uri

pytestmark = pytest.mark.slow

DOCUMENTS = [document for document, _ in make_pairs(6, seed=1)]
TUNED = {"steps": 30, "learning_rate": 0.02, "lora": {"rank": 4}, "precision": "fp32"}
DECODE = {"decode": {"beams": 3, "no_repeat_ngram": 3, "end_penalty": 1, "min_tokens": 2}}
MODELS = {
    "t5": {"kind": "seq2seq", "source_tokens": 24, "freeze": "encoder"},
    "bart": {"kind": "seq2seq"},
    "llama": {"kind": "causal", "prompt": 'Shorten "{document}" {{x}}\n```'},
    "gpt2": {"kind": "causal", "prompt": "Shorten", "lora": None},
}


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    pl.DataFrame(make_pairs(40), ["document", "summary"], orient="row").write_csv(folder / "a.csv")
    for name in ("t5", "bart"):
        make_tiny(folder / name, name, [WORDS, "summarize:"])
    for name in ("llama", "gpt2"):
        make_causal(folder / name, name)
    changes = {
        "seeds": [1],
        "data": {"target": "a.csv"},
        "selections": {},
        "models": {n: TUNED | DECODE | own | {"pretrained": n} for n, own in MODELS.items()},
        "systems": {name: {"model": name, "train_on": ["target"]} for name in MODELS},
    }
    with using_home(folder / "home"):
        build_all(file := write_experiment(folder, changes))
        for name in MODELS:
            registered = "notes" if name == "t5" else None
            sumsift.export(file, name, folder / "out" / name, register=registered)
            shutil.rmtree(folder / name)
    return folder / "out"


@pytest.mark.parametrize("name", MODELS)
def test_the_cards_lines_of_plain_transformers(exports, name):
    expected = sumsift.load(exports / name).summarize(DOCUMENTS)["prediction"].to_list()
    assert len(set(expected)) > 1
    assert list(map(from_card(exports / name), DOCUMENTS)) == expected


def test_the_command_load_the_server_openais_client_mlflow_and_transformers(exports, tmp_path):
    folder = shutil.copytree(exports / "t5", tmp_path / "model")
    plain = [*DOCUMENTS, " ".join(DOCUMENTS), f" {DOCUMENTS[0]}\r\nyak "]
    documents = [*plain, f"<p>{DOCUMENTS[1]}</p>"]
    expected = list(map(from_card(folder), [*plain, DOCUMENTS[1]]))

    pl.DataFrame({"document": documents}).write_csv(tmp_path / "new.csv")
    assert not command(
        "summarize", folder, tmp_path / "new.csv", "-o", tmp_path / "a.csv"
    ).returncode
    found = {"command": pl.read_csv(tmp_path / "a.csv")["prediction"].to_list()}

    model = sumsift.load(folder)
    with by_command("serve", folder) as client:
        assert not client.get("/health").json()["outdated"]
        shutil.rmtree(folder)  # neither needs it any more
        assert client.get("/health").json()["outdated"]
        found["load"] = model.summarize(documents)["prediction"].to_list()
        found["server"] = predictions(client, documents)
        chat = openai.OpenAI(base_url=f"{client.base_url}/v1", api_key="none").chat.completions
        asked = ([{"role": "user", "content": document}] for document in documents)
        found["openai"] = [
            chat.create(model="any", messages=it).choices[0].message.content for it in asked
        ]
        [long, foreign] = client.post("/summarize", json={"documents": [plain[-2], "雨"]}).json()[
            "summaries"
        ]
        assert "never saw" in long["warnings"][0]
        assert foreign["warnings"] == ["The model cannot read 雨."]

    before, path = mlflow.get_tracking_uri(), list(sys.path)
    mlflow.set_tracking_uri(tracking_uri(exports.parent / "home"))
    try:
        found["mlflow"] = mlflow.pyfunc.load_model("models:/notes/1").predict(documents)
    finally:
        mlflow.set_tracking_uri(before)
        sys.path[:] = path
    assert found == dict.fromkeys(found, expected)


def test_load_imports_neither_prefect_nor_mlflow_and_leaves_no_text_on_disk(exports, tmp_path):
    program = (
        "import os, sys, sumsift\n"
        "sumsift.load(sys.argv[1]).summarize(['ant bee'])\n"
        "assert not {'prefect', 'mlflow'} & sys.modules.keys()\n"
        "assert not [name for *_, names in os.walk('.') for name in names]"
    )
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    line = [sys.executable, "-c", program, exports / "t5"]
    assert not subprocess.run(line, cwd=tmp_path, env=environment).returncode
