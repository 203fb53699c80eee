"""Promotion, on real Prefect and MLflow servers."""

import json

import polars as pl
import pytest
from mlflow import MlflowClient
from rivals import reports
from small_experiment import command, write_corpora, write_experiment
from watching import Prefect, eventually

from sumsift.errors import InputError
from sumsift.experiment.load import load_experiment
from sumsift.flows.services.servers import mlflow_server, prefect_server

# It writes the last words of a document, of which the summary has seven or eight.
TAIL = """
import json
import sumsift

class Tail(sumsift.Model):
    words: int

    def train(self, job):
        (job.out / "words.json").write_text(json.dumps(self.words))

    def load(self, folder, device):
        return Writer(json.loads((folder / "words.json").read_text()))

class Writer(sumsift.Summariser):
    def __init__(self, words):
        self.words = words

    def summarise(self, documents, decode):
        return [" ".join(document.split()[-self.words:]) for document in documents]
"""


def test_a_better_model_takes_the_alias_and_a_worse_one_does_not(tmp_path, monkeypatch):
    (tmp_path / "tail.py").write_text(TAIL)
    (servers := tmp_path / "servers").mkdir()
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def run(words, rows):
        rows.write_csv(tmp_path / "reports.csv")
        experiment = {
            "name": "reports",
            "data": {"target": "reports.csv"},
            "models": {f"m{n}": {"kind": "tail:Tail", "words": n} for n in (1, words)},
            "systems": {f"s{n}": {"model": f"m{n}", "train_on": ["target"]} for n in (1, words)},
            "promote": {"name": "notes"},
        }
        (tmp_path / "reports.yaml").write_text(json.dumps(experiment))
        done = command("run", tmp_path / "reports.yaml")
        assert done.returncode == 0, done.stderr
        client = MlflowClient(mlflow)
        number = client.get_registered_model("notes").aliases.get("champion")
        return number and client.get_model_version("notes", number).tags["system"], done.stdout

    # Twenty of the first holder's training rows are test rows later.
    moved = pl.when(pl.int_range(pl.len()).is_between(2, 21)).then(pl.lit("test"))
    later = reports().with_columns(split=moved.otherwise("split"))
    with prefect_server(servers) as (address, _), mlflow_server(servers) as (mlflow, _):
        monkeypatch.setenv("PREFECT_API_URL", f"{address}/api")
        monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "client"))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow)
        assert run(2, reports())[0] is None  # it does not beat the simple baselines
        assert run(6, reports())[0] == "s6"
        holder, said = run(8, later)
        assert (holder, "on 49 test documents that neither has seen" in said) == ("s8", True)
        holder, said = run(3, later)
        assert (holder, "Version 3 stays 'champion'" in said) == ("s8", True)

        prefect = Prefect(address)
        last = {"flow_run_id": {"any_": [prefect.runs()[-1]["id"]]}}
        [table] = prefect.post("artifacts/filter", artifacts=last)
        assert {row["system"] for row in json.loads(table["data"])} == {
            "s1",
            "s3",
            "lead",
            "commonest",
        }
        logs = eventually(lambda: prefect.post("logs/filter", logs=last))
        messages = "\n".join(log["message"] for log in logs)
        assert "rows: split/test; model: train/s3/seed-1." in messages
        assert "rouge1_f 0." in messages
        assert "lungs" not in messages + json.dumps(table)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"promote.name": "team/notes"}, "cannot name a registered model"),
        ({"promote.alias": "latest"}, "is not latest"),
        ({"promote.system": "alon"}, "'alon' is not defined"),
        ({"evaluation.split": "validation"}, "cannot judge it"),
        ({"systems": {}}, "no system is trained"),
    ],
)
def test_a_promotion_that_cannot_work_is_refused_with_the_file(tmp_path, changes, message):
    write_corpora(tmp_path)
    with pytest.raises(InputError, match=message):
        load_experiment(write_experiment(tmp_path, {"promote.name": "notes"} | changes))
