"""The store and corpora on a real S3 server. Each home stands for a machine."""

import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from small_experiment import build_all, command, write_corpora, write_experiment
from watching import eventually

from sumsift.core import s3
from sumsift.core.errors import InputError, UnavailableError
from sumsift.storage.backends.base import BusyError
from sumsift.storage.backends.s3 import Lease
from sumsift.storage.manifest import Recipe
from sumsift.storage.store import Store

RECIPE = Recipe(settings={"kind": "test"}, inputs={})
DOOMED = """
import sys, time
from pathlib import Path
from sumsift.storage.manifest import Recipe
from sumsift.storage.store import Store

def make(out, checkpoints):
    checkpoints.mkdir()
    (checkpoints / "state.safetensors").write_text("step 7")
    time.sleep(600)

Store(Path(sys.argv[1]), sys.argv[2]).obtain(Recipe(settings={"kind": "test"}, inputs={}), make)
"""


@pytest.fixture
def place(bucket):
    return f"s3://sumsift/{uuid.uuid4().hex}"


def test_racing_machines_build_once_and_all_read_it(place, tmp_path):
    def make(out, checkpoints):
        time.sleep(1)
        (out / "file").write_text(uuid.uuid4().hex)
        return {}

    stores = [Store(tmp_path / f"machine-{number}", place) for number in range(4)]
    with ThreadPoolExecutor(4) as threads:
        artifacts = list(threads.map(lambda store: store.obtain(RECIPE, make), stores))
    assert sum(artifact.built_now for artifact in artifacts) == 1
    assert len({(artifact.folder / "file").read_text() for artifact in artifacts}) == 1


def test_another_machine_takes_over_from_a_killed_one_at_its_checkpoint(place, tmp_path):
    store = Store(tmp_path / "heir", place)
    with subprocess.Popen([sys.executable, "-c", DOOMED, tmp_path / "doomed", place]) as doomed:
        eventually(lambda: store.backend.sizes(f"{RECIPE.key}/checkpoint"))
        with pytest.raises(BusyError), store.backend.locked(RECIPE.key, wait=False):
            pass
        doomed.kill()

    def resume(out, checkpoints):
        return {"from": (checkpoints / "state.safetensors").read_text()}

    assert store.obtain(RECIPE, resume).stats == {"from": "step 7"}
    assert list(store.backend.sizes(RECIPE.key)) == ["current.json"]


def test_a_lease_lasts_while_it_is_renewed_and_its_loss_is_noticed(place, bucket):
    lock = s3.Address.parse(place) / "lock"
    with Lease(lock, 4).held(wait=False) as confirm:
        time.sleep(6)
        with pytest.raises(BusyError), Lease(lock, 4).held(wait=False):
            pass
        bucket.put_object(Key=lock.key, Body="another holder")
        with pytest.raises(UnavailableError, match="took over"):
            confirm()
    assert bucket.Object(lock.key).get()["Body"].read() == b"another holder"


def test_only_a_changed_object_is_downloaded(place, bucket, tmp_path, monkeypatch):
    write_corpora(tmp_path)
    folder = s3.Address.parse(place) / "pool"
    first, *_ = files = sorted((tmp_path / "pool").iterdir())
    for file in files:
        bucket.upload_file(file, (folder / file.name).key)
    experiment = write_experiment(tmp_path, {"data.pool": str(folder), "systems": {}})
    build_all(experiment)

    bucket.put_object(Key=(folder / first.name).key, Body='{"document": "New.", "summary": "N."}')
    downloaded, download = [], s3.download
    monkeypatch.setattr(s3, "download", lambda *both: (downloaded.append(both[0]), download(*both)))
    _, artifacts = build_all(experiment)
    assert downloaded == [folder / first.name]
    read = [name for name, it in artifacts.items() if it.built_now and name.startswith("ingest")]
    assert len(read) == 1


def test_gc_clears_the_bucket(place, tmp_path, home, monkeypatch):
    monkeypatch.setenv("SUMSIFT_STORE", place)
    write_corpora(tmp_path)
    build_all(experiment := write_experiment(tmp_path, {"systems": {}}))
    before = Store(home).backend.sizes("")
    Store(home).obtain(RECIPE, lambda out, _: {"bytes": (out / "file").write_text("stray")})
    assert "Removed 1 artifact" in command("gc", experiment, "--delete").stdout
    assert Store(home).backend.sizes("") == before


def test_wrong_keys_are_a_mistake_and_are_not_shown(place, home, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
    with pytest.raises(InputError, match="your keys") as raised:
        Store(home, place).find(RECIPE.key)
    assert not isinstance(raised.value, UnavailableError)
    assert "hunter2" not in str(raised.value)
