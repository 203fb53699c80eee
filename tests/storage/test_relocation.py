"""MLflow's runs and registered models in a home that was moved or copied."""

import shutil
from pathlib import Path

import pytest
from mlflow import MlflowClient

from sumsift.storage.locations import ARTIFACTS, tracking_uri
from sumsift.storage.mlflow.client import connected, experiment_id, follow_home


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    home = tmp_path_factory.mktemp("a home")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        with connected(home) as client:
            fill(client, home)
    return home


def fill(client, home):
    """Two runs, and the versions 1 and 3 of a model."""
    experiment = experiment_id(client, "study", home)
    client.set_experiment_tag(experiment, "view", "saved")
    for name in ("first", "second"):
        run = client.create_run(experiment, tags={"mine": name}, run_name=name).info.run_id
        client.log_param(run, "seed", 1)
        for step in (1, 2):
            client.log_metric(run, "loss", 1 / step, step=step)
        client.log_text(run, name, "sample.txt")
        client.set_terminated(run)
    client.create_registered_model("it's", {"team": "a"}, "Notes")
    for number in "123":
        (folder := home / ARTIFACTS / "models" / number).mkdir(parents=True)
        client.create_model_version("it's", folder.as_uri(), tags={"n": number}, description="d")
    client.delete_model_version("it's", "2")
    client.set_registered_model_alias("it's", "champion", "3")


def seen_in(home):
    """What a user of plain MLflow finds, with the home's path taken out."""
    client = MlflowClient(tracking_uri(home))
    experiment = client.get_experiment_by_name("study")
    runs = [
        (
            run.data.to_dictionary(),
            (run.info.status, run.info.start_time, run.info.end_time),
            [(p.step, p.value) for p in client.get_metric_history(run.info.run_id, "loss")],
            run.info.artifact_uri.startswith(home.as_uri()),
            Path(client.download_artifacts(run.info.run_id, "sample.txt")).read_text(),
        )
        for run in client.search_runs([experiment.experiment_id], order_by=["run_name"])
    ]
    [model] = client.search_registered_models()
    versions = {
        each.version: (each.source.removeprefix(home.as_uri()), each.tags, each.description)
        for each in client.search_model_versions()
    }
    return {
        "experiments": sorted(each.name for each in client.search_experiments()),
        "experiment": (experiment.tags, experiment.artifact_location.removeprefix(home.as_uri())),
        "runs": runs,
        "model": (model.name, model.tags, model.description, model.aliases),
        "versions": versions,
    }


def files_in(home):
    return {file: file.read_bytes() for file in home.rglob("*") if file.is_file()}


@pytest.mark.slow
def test_a_copy_has_everything_as_its_own_and_leaves_the_original_alone(original, tmp_path):
    expected, files = seen_in(original), files_in(original)
    assert (len(expected["runs"]), sorted(expected["versions"])) == (2, [1, 3])
    copy = original
    for name in ("copy", "copy of the copy"):
        copy = shutil.copytree(copy, tmp_path / name)
        follow_home(copy)
        assert seen_in(copy) == expected
        assert len(list(copy.rglob("sample.txt"))) == 2
    assert files_in(original) == files


@pytest.mark.slow
@pytest.mark.parametrize("call", ["create_run", "create_registered_model", "delete_model_version"])
def test_an_interrupted_move_is_finished(original, tmp_path, monkeypatch, call):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    copy = shutil.copytree(original, tmp_path / "copy")
    with monkeypatch.context() as patch:
        patch.setattr(MlflowClient, call, interrupt)
        with pytest.raises(KeyboardInterrupt):
            follow_home(copy)
    follow_home(copy)
    assert seen_in(copy) == seen_in(original)


@pytest.mark.slow
def test_a_link_to_the_home_and_another_homes_database_are_no_move(original, tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to(original)
    files = files_in(original)
    follow_home(tmp_path / "link")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking_uri(original))
    with connected(tmp_path / "other"):
        assert files_in(original) == files
