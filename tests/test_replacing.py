"""A reader finds the old files or the new ones, wherever their replacement stops."""

import os
from itertools import count

import pytest

from sumsift.core import folders
from sumsift.core.folders import current_files, drafting, finish_move, move_files
from sumsift.inference.exported import read_whole

OLD = {"decoding.json": "old", "weights": "old", "outdated": "old"}
NEW = {"decoding.json": "new", "weights": "new", "added": "new"}


def put(folder, files, outdated=()):
    with drafting(folder) as draft:
        draft.mkdir()
        for name, text in files.items():
            (draft / name).write_text(text)
        move_files(draft, folder, outdated)


def read(folder):
    return {file.name: file.read_text() for file in folder.iterdir() if file.name[0] != "."}


def test_a_kill_at_any_step_leaves_one_whole_model(tmp_path, monkeypatch):
    seen = []
    for last in count():
        put(folder := tmp_path / str(last), OLD)
        steps = count()

        def dying(own, steps=steps, last=last):
            def step(*arguments, **options):
                if next(steps) >= last:
                    raise SystemExit
                return own(*arguments, **options)

            return step

        with monkeypatch.context() as patch:
            for name in ("rename", "unlink", "link"):
                patch.setattr(os, name, dying(getattr(os, name)))
            try:
                put(folder, NEW, OLD)
                break
            except SystemExit:
                pass
        seen.append(read(current_files(folder)))
        (folder / ".sumsift-draft").mkdir(exist_ok=True)  # as the next command does
        finish_move(folder, OLD)
        assert read(folder) == seen[-1]
    assert seen == [OLD, *[NEW] * (last - 1)]
    assert last > 6
    assert sorted(os.listdir(folder)) == sorted(NEW)  # noqa: PTH208


@pytest.mark.parametrize("has_links", [True, False])
def test_a_reader_that_is_overtaken_starts_again(tmp_path, monkeypatch, has_links):
    def no_links(*_):
        raise PermissionError

    if not has_links:
        monkeypatch.setattr(folders.os, "link", no_links)
    put(tmp_path, OLD)

    def slowly(folder):
        first = (folder / "decoding.json").read_text()
        if first == "old":
            put(tmp_path, NEW, OLD)
        return first, (folder / "weights").read_text()

    assert read_whole(tmp_path, slowly) == ("new", "new")
    assert read(tmp_path) == NEW
