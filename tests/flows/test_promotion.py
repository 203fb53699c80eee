"""Promotion, on real Prefect and MLflow servers."""

import json

import polars as pl
import pytest
from mlflow import MlflowClient
from rivals import reports
from screens import in_text
from small_experiment import command, write_corpora, write_experiment
from tails import write_tails
from watching import Prefect, eventually

from sumsift.core.errors import InputError
from sumsift.experiment.load import load_experiment
from sumsift.flows.services.servers import mlflow_server, prefect_server


@pytest.mark.slow
def test_a_better_model_takes_the_alias_and_a_worse_one_does_not(tmp_path, monkeypatch):
    (servers := tmp_path / "servers").mkdir()
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def run(words, rows):
        done = command("run", write_tails(tmp_path, [1, words], rows, promote={"name": "notes"}))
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
        assert run(6, reports())[0] == "last_6"
        holder, said = run(8, later)
        assert (holder, "on 49 test documents that neither has seen" in said) == ("last_8", True)
        holder, said = run(3, later)
        assert (holder, "Version 3 stays 'champion'" in said) == ("last_8", True)

        prefect = Prefect(address)
        last = {"flow_run_id": {"any_": [prefect.runs()[-1]["id"]]}}
        [table] = prefect.post("artifacts/filter", artifacts=last)
        assert {row["system"] for row in json.loads(table["data"])} == {
            "last_1",
            "last_3",
            "lead",
            "commonest",
        }
        assert in_text(table["description"]) == in_text(said)
        assert f"{in_text(said)[0]}/seed-1 is models:/notes/" in said
        logs = eventually(lambda: prefect.post("logs/filter", logs=last))
        messages = "\n".join(log["message"] for log in logs)
        assert "rows: split/test; model: train/last_3/seed-1." in messages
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
