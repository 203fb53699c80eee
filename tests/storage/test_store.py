import json
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sumsift.core import files
from sumsift.core.errors import InputError
from sumsift.storage import liveness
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


def write_with_diagnostics(out, checkpoints):
    (out / "about").mkdir()
    (out / "about" / "notes").write_text("notes")
    return write(out, checkpoints) | {"rows": 40}


def flip_a_bit(file):
    content = bytearray(file.read_bytes())
    content[0] ^= 1
    file.write_bytes(content)


def as_the_first_release_wrote_it(manifest):
    fields = json.loads(manifest.read_bytes())
    del fields["checksum"], fields["file_digests"]
    manifest.write_text(json.dumps(fields))


@pytest.mark.parametrize("name", ["file", "about/notes"])
def test_a_flipped_bit_is_named_and_the_artifact_is_built_again(store, name):
    first = store.obtain(RECIPE, write_with_diagnostics)
    assert store.damage(RECIPE.key) is None
    flip_a_bit(first.folder / name)
    assert (store.find(RECIPE.key), store.damage(RECIPE.key)) == (None, f"{name} has changed")
    second = store.obtain(RECIPE, write_with_diagnostics)
    assert (second.built_now, second.manifest.digest) == (True, first.manifest.digest)
    assert store.find(RECIPE.key).folder == second.folder


def test_a_released_manifest_opens_and_its_one_digest_is_checked(store):
    folder = store.obtain(RECIPE, write_with_diagnostics).folder
    as_the_first_release_wrote_it(folder.with_name("current.json"))
    assert store.find(RECIPE.key).folder == folder
    flip_a_bit(folder / "file")
    assert store.damage(RECIPE.key) == "a file has changed"


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: bytes(len(content)),
        lambda content: b"\xff" + content[1:],
        lambda content: b"[]",
        lambda content: content.replace(b'"rows": 40', b'"rows": 41'),
        lambda content: content.replace(b"format_version", b"gormat_version"),
    ],
)
def test_a_damaged_manifest_is_built_again(store, damage):
    manifest = store.obtain(RECIPE, write_with_diagnostics).folder.with_name("current.json")
    manifest.write_bytes(damage(manifest.read_bytes()))
    assert store.damage(RECIPE.key) == "its manifest has changed"
    assert store.obtain(RECIPE, write_with_diagnostics).stats["rows"] == 40


def test_a_process_reads_a_file_again_only_after_it_has_changed(store, monkeypatch):
    read, digest_of_file = [], files.digest_of_file
    monkeypatch.setattr(files, "_SETTLED_NS", 0)
    monkeypatch.setattr(files, "digest_of_file", lambda f: read.append(f) or digest_of_file(f))
    file = store.obtain(RECIPE, write).folder / "file"
    assert all(store.find(RECIPE.key) for _ in range(3))
    assert read == [file]
    flip_a_bit(file)
    os.utime(file, (1, 1))  # the file system's clock may not have moved yet
    assert store.find(RECIPE.key) is None


def test_a_damaged_entry_in_the_cache_of_digests_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_SETTLED_NS", 0)
    (file := tmp_path / "large").write_bytes(bytes(2**20))
    digest = files.cached_digest(file, tmp_path / "digests")
    [entry] = (tmp_path / "digests").iterdir()
    entry.write_bytes(bytes(64))
    assert files.cached_digest(file, tmp_path / "digests") == digest == files.digest_of_file(file)


def test_a_process_ends_normally_where_an_open_file_cannot_be_removed(home, monkeypatch):
    def as_on_windows(path, missing_ok=False):
        if path.suffix == ".lock":
            raise PermissionError
        unlink(path, missing_ok)

    marker, unlink = liveness.run_marker(home, "run"), Path.unlink
    monkeypatch.setattr(Path, "unlink", as_on_windows)
    with liveness.mark_alive(marker):
        assert liveness.is_alive(marker)
    assert not liveness.run_markers(home)
