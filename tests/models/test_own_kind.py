"""The kind of model in docs/models.md, from training to a summary in another folder."""

import json
import shutil
import sys

import pytest
from small_experiment import build_all, command, examples, write_corpora, write_experiment

from sumsift.core.errors import InputError
from sumsift.experiment.load import load_experiment
from sumsift.models.base import Model
from sumsift.models.decoding import Decode
from sumsift.models.saved import load_summariser
from sumsift.storage.store import Store
from sumsift.tasks.outputs.export import export

OWN = {
    "seeds": [1],
    "data.pool": [],
    "selections": {},
    "models": {"mine": {"kind": "keywords:Keywords", "size": 30}},
    "systems": {"by_keywords": {"model": "mine", "train_on": ["target"]}},
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    (folder := tmp_path / "project").mkdir()
    [code] = examples("docs/models.md", "python")
    (folder / "keywords.py").write_text(code)
    write_corpora(folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield folder
    sys.modules.pop("keywords", None)


@pytest.mark.slow
def test_it_trains_is_evaluated_is_exported_and_summarises_elsewhere(project, tmp_path, home):
    graph, artifacts = build_all(write_experiment(project, OWN))
    assert artifacts["evaluate/by_keywords/seed-1/test/rouge"].stats["means"]["rouge1_f"] > 0.1
    export(graph.experiment, "by_keywords", tmp_path / "model", Store(home))
    words = json.loads((tmp_path / "model" / "words.json").read_text())
    assert len(words) == 30

    best = " ".join([word for word in words if "." not in word][:3])
    document = f"Zzz. {best}. Qqq"
    assert load_summariser(tmp_path / "model").candidates([document], Decode(), 4) == [[best]]

    shutil.rmtree(project)
    (tmp_path / "new.jsonl").write_text(json.dumps({"document": document}))
    done = command("summarize", "model", "new.jsonl", "-o", "out.jsonl", cwd=tmp_path)
    assert "runs the code" in " ".join(done.stderr.split())
    assert json.loads((tmp_path / "out.jsonl").read_text())["prediction"] == best


def test_it_is_not_used_untrained_unless_it_says_so(project):
    file = write_experiment(project, OWN | {"systems.by_keywords.train_on": []})
    with pytest.raises(InputError, match="cannot be used untrained"):
        load_experiment(file)


def test_only_a_users_kind_has_its_code_in_its_identity(project):
    own = load_experiment(write_experiment(project, OWN)).models["mine"].settings[0]
    built_in = Model.model_validate("pointer_generator")
    assert own.identity()["fingerprint"].startswith(f"{own.version}-")
    assert built_in.identity()["fingerprint"] == str(built_in.version)
