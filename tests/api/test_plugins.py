"""A plug-in's key describes the code that runs."""

import importlib
import sys

import pytest
from small_experiment import SMALL, write_corpora

import sumsift

SCORER = """
import sumsift
{imports}

class Constant(sumsift.Scorer):
    def fit(self, corpora):
        {first}
        return lambda shard: shard.lengths()["document_words"] * 0 + {value}
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    write_corpora(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    for name in ("edited", "edited_helper"):
        sys.modules.pop(name, None)


def write(folder, value, imports="", first="pass"):
    (folder / "edited.py").write_text(SCORER.format(value=value, imports=imports, first=first))


def score(scorer="edited:Constant"):
    rows = sumsift.select("pool", "target.csv", 1, scorer=scorer, guards=SMALL["guards"])
    return rows["score"].item()


def test_the_old_codes_result_is_not_stored_under_the_new_source(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    write(tmp_path, 1)
    module = importlib.import_module("edited")
    write(tmp_path, 2)
    old = module.Constant()
    assert score(old) == 1
    assert score(importlib.reload(module).Constant()) == 2
    assert score(old) == 1


@pytest.mark.parametrize("place", ["imports", "first"])
def test_an_edit_to_an_imported_module_is_taken_in(tmp_path, monkeypatch, place):
    monkeypatch.syspath_prepend(tmp_path)
    write(tmp_path, "VALUE", **{place: "from edited_helper import VALUE"})
    for value in (1, 2):
        (tmp_path / "edited_helper.py").write_text(f"VALUE = {value}")
        assert score() == value


def test_two_experiments_may_have_plugins_of_one_name(tmp_path):
    for name, setting in [("a", "one"), ("b", "two")]:
        (folder := tmp_path / name).mkdir()
        write(folder, 1)
        with (folder / "edited.py").open("a") as file:
            file.write(f"    {setting}: int\n")
        (folder / "x.yaml").write_text(
            "name: x\ndata: {target: ../target.csv, pool: ../pool}\n"
            f"selections: {{s: {{n: 1, scorer: {{kind: 'edited:Constant', {setting}: 1}}}}}}"
        )
        assert sumsift.plan(folder / "x.yaml")["stage"].str.starts_with("rank/edited:").any()
