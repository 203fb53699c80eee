"""An export is whole or refused, and holds nothing private that it does not need."""

import json
import re
import shutil
from dataclasses import replace

import pytest
from tiny_causal import make_causal
from tiny_seq2seq import WORDS, make_pairs, make_tiny, write_pairs
from training_runs import job

from sumsift.core.errors import InputError
from sumsift.inference.passages import Passages
from sumsift.inference.trained import load_trained
from sumsift.models.base import Model
from sumsift.models.decoding import Decode
from sumsift.models.manifest import MANIFEST
from sumsift.models.saved import MODEL, exported_decode, save_decode, save_kind, saved_model
from sumsift.training.data import TrainingData

SECRET, PRIVATE = "lemonade", "private-clinic"  # in every pair, and in every path
SHORT = {"steps": 1, "source_tokens": 60}
PASSAGES = SHORT | {"long_documents": "passages"}
KINDS = {
    "t5": {"kind": "seq2seq", "pretrained": "t5", **PASSAGES},
    "lora": {"kind": "causal", "pretrained": "llama", "lora": True, "prompt": "cat", **PASSAGES},
    "prompted": {"kind": "causal", "pretrained": "llama", "examples": 1},
    "pointer": {"kind": "pointer_generator", "hidden": 8, "embedding": 8, **SHORT},
    "lead": {"kind": "lead"},
    "commonest": {"kind": "commonest"},
}
QUOTED = {
    "prompted": ["examples.parquet"],
    "pointer": ["vocabulary.json"],
    "commonest": ["commonest.json"],
}


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    """Each kind's export by its name in KINDS. The models' bases are still there."""
    folder = tmp_path_factory.mktemp(PRIVATE)
    make_tiny(folder / "t5", "t5", [WORDS])
    make_causal(folder / "llama")
    for base in ("t5", "llama"):  # as a model that was saved by an older transformers has them
        paths = {"special_tokens_map_file": str(folder), "merges_file": str(folder)}
        edit(folder / base / "tokenizer_config.json", **paths, clean_up_tokenization_spaces=True)
    pairs = [(f"{SECRET} {text}", f"{SECRET} {gist}") for text, gist in make_pairs(8)]
    shard = write_pairs(folder / "pairs.parquet", pairs)
    found = {}
    for name, settings in KINDS.items():
        model = Model.model_validate(settings, context={"folder": folder})
        work = job(folder / "runs" / name, TrainingData([[shard]], [shard], []))
        if name == "prompted":
            work = replace(work, data=replace(work.data, phases=[]))
        if "long_documents" in settings:
            Passages.learn(model, [shard]).save(work.out)
        model.train(work)
        save_kind(work.out, model)
        (work.out / "README.md").write_text("The card.")
        save_decode(work.out, Decode(beams=1))
        found[name] = work.out
    return found


@pytest.fixture
def copy(exports, tmp_path):
    return lambda name: shutil.copytree(exports[name], tmp_path / name)


def edit(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def as_format_1(folder):
    (folder / MANIFEST).unlink()
    edit(folder / "decoding.json", format_version=1)
    return folder


@pytest.mark.parametrize("name", KINDS)
def test_each_missing_or_changed_file_is_named(copy, name):
    folder = copy(name)
    for file in sorted(set(folder.iterdir()) - {folder / "README.md"}):
        content = file.read_bytes()
        file.unlink()
        with pytest.raises(InputError, match=re.escape(file.name)):
            exported_decode(folder)
        file.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
        with pytest.raises(InputError, match=re.escape(file.name)):
            exported_decode(folder)
        file.write_bytes(content)
    assert exported_decode(folder) == Decode(beams=1)


def test_the_card_and_the_users_own_files_are_free(copy):
    folder = copy("lead")
    (folder / "README.md").write_text("My own words.")
    (folder / "notes.txt").write_text("More.")
    assert exported_decode(folder) == Decode(beams=1)


def test_a_file_that_is_left_over_from_another_export_is_refused(copy, exports):
    folder = copy("lead")
    shutil.copy(exports["t5"] / "passages.json", folder)
    with pytest.raises(InputError, match=r"passages\.json, which is no part"):
        exported_decode(folder)


def test_a_manifest_of_a_later_format_asks_for_an_upgrade(copy):
    folder = copy("lead")
    edit(folder / MANIFEST, format_version=99)
    with pytest.raises(InputError, match="Upgrade sumsift"):
        exported_decode(folder)


@pytest.mark.parametrize("name", KINDS)
def test_no_file_holds_a_path_and_only_the_named_ones_hold_words(exports, name):
    folder = exports[name]

    def holding(text):
        return [file.name for file in folder.iterdir() if text.encode() in file.read_bytes()]

    assert not holding(PRIVATE)
    assert holding(SECRET) == saved_model(folder).quoted_files(folder) == QUOTED.get(name, [])


def test_plain_transformers_is_told_to_keep_spaces(exports):
    config = json.loads((exports["t5"] / "tokenizer_config.json").read_text())
    assert config["clean_up_tokenization_spaces"] is False


def test_passages_of_format_1_load_and_lose_their_words_when_saved(copy):
    folder = as_format_1(copy("t5"))
    passages = {"characters": 20, "weights": {SECRET: 0.9}, "rare": 0.01}
    edit(folder / "passages.json", format_version=1, passages=passages)
    document = f"Ant bee cat dog. Some {SECRET}."
    assert Passages.load(folder).shortened(document) == f"Some {SECRET}."
    Passages.load(folder).save(folder)
    assert Passages.load(folder).shortened(document) == f"Some {SECRET}."
    assert SECRET not in (folder / "passages.json").read_text()


def test_a_causal_export_without_its_config_does_not_fall_back_to_its_base(copy, exports):
    folder = as_format_1(copy("lora"))
    settings = KINDS["lora"] | {"pretrained": str(exports["lora"].parents[2] / "llama")}
    edit(folder / MODEL, format_version=1, model=settings)
    (folder / "config.json").unlink()
    with pytest.raises(InputError, match=r"lacks config\.json"):
        load_trained(folder)


@pytest.mark.parametrize("name", ["passages.json", "generation_config.json", MODEL, "curve.json"])
def test_an_export_of_format_1_is_refused_without_a_file_that_it_tells_of(copy, name):
    folder = as_format_1(copy("t5"))
    (folder / "columns.json").write_text('{"format_version": 1, "columns": {}}')
    state = {"format_version": 1, "files": ["curve.json", "report.html"]}
    (folder / "sumsift_train.json").write_text(json.dumps(state))
    assert exported_decode(folder) == Decode(beams=1)
    (folder / name).unlink()
    with pytest.raises(InputError, match=f"lacks {name}"):
        exported_decode(folder)


@pytest.mark.parametrize(("name", "file"), [("t5", "sumsift.json"), ("pointer", "config.json")])
def test_an_export_that_does_not_name_its_kind_keeps_its_least_length(copy, name, file):
    folder = as_format_1(copy(name))
    (folder / MODEL).unlink()
    stored = json.loads((folder / file).read_text())[KINDS[name]["kind"]]["min_tokens"]
    assert exported_decode(folder).min_tokens == stored > 1
