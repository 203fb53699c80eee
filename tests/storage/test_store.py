import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sumsift.errors import InputError
from sumsift.storage.manifest import FORMAT_VERSION, Recipe
from sumsift.storage.store import Store

RECIPE = Recipe(settings={"kind": "test"}, inputs={})


def write(out, checkpoints):
    (out / "file").write_text("content")
    return {"resumed": checkpoints.exists()}


def crash(out, checkpoints):
    (out / "file").write_text("half")
    checkpoints.mkdir(exist_ok=True)
    raise KeyboardInterrupt


@pytest.fixture
def store(home):
    return Store(home)


def test_a_failed_build_leaves_only_its_checkpoint_which_the_next_one_uses(store, home):
    with pytest.raises(KeyboardInterrupt):
        store.obtain(RECIPE, crash)
    assert store.find(RECIPE.key) is None
    assert not list(home.rglob("file"))
    assert store.obtain(RECIPE, write).stats == {"resumed": True}
    assert not list(home.rglob("checkpoint"))


def test_a_rerun_that_was_cut_off_goes_on_and_the_old_build_serves_until_then(store):
    first = store.obtain(RECIPE, write)
    with pytest.raises(KeyboardInterrupt):
        store.obtain(RECIPE, crash, rerun="a")
    assert store.find(RECIPE.key).folder == first.folder
    second = store.obtain(RECIPE, write, rerun="b")
    assert not store.obtain(RECIPE, write, rerun="b").built_now
    assert second.stats == {"resumed": True}
    assert second.folder != first.folder
    assert second.manifest.digest == first.manifest.digest


def test_a_rerun_clears_the_checkpoint_of_an_ordinary_run(store):
    with pytest.raises(KeyboardInterrupt):
        store.obtain(RECIPE, crash)
    assert store.obtain(RECIPE, write, rerun="a").stats == {"resumed": False}


def test_an_artifact_that_lost_a_file_is_built_again(store):
    (store.obtain(RECIPE, write).folder / "file").unlink()
    assert store.obtain(RECIPE, write).built_now


def test_two_builders_at_once_build_once(store):
    def slowly(out, checkpoints):
        time.sleep(0.1)
        return write(out, checkpoints)

    with ThreadPoolExecutor() as threads:
        both = list(threads.map(lambda _: store.obtain(RECIPE, slowly), range(2)))
    assert sorted(artifact.built_now for artifact in both) == [False, True]


def test_a_home_can_be_moved(store, home, tmp_path):
    store.obtain(RECIPE, write)
    moved = Store(shutil.move(home, tmp_path / "elsewhere"))
    assert (moved.find(RECIPE.key).folder / "file").read_text() == "content"


def test_a_newer_format_is_refused_and_not_overwritten(store):
    manifest = store.obtain(RECIPE, write).folder.with_name("current.json")
    manifest.write_text(json.dumps({"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(InputError, match="Upgrade"):
        store.obtain(RECIPE, write)
