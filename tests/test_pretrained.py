import re
import shutil

import pytest
import torch
from tiny_bert import save_tiny_bert
from transformers import AutoModel, AutoModelForSequenceClassification, BertModel

from sumsift.components import AsIdentity
from sumsift.errors import InputError
from sumsift.pretrained import ModelName, load_model, load_tokeniser, model_fingerprint
from sumsift.settings import Settings


class UsesModel(Settings):
    model: ModelName


@pytest.fixture
def folder(tmp_path):
    save_tiny_bert(BertModel, tmp_path / "bert")
    return tmp_path / "bert"


def test_a_model_loads_in_float32_with_dropout_off(folder):
    load_model(AutoModel, str(folder), dtype="bfloat16").save_pretrained(folder.parent / "half")
    model = load_model(AutoModel, str(folder.parent / "half"))
    assert model.dtype == torch.float32
    assert not model.training


def test_a_model_without_the_needed_layer_is_refused(folder):
    with pytest.raises(InputError, match="no weights for classifier"):
        load_model(AutoModelForSequenceClassification, str(folder))


def test_pickled_weights_are_refused(folder):
    torch.save(load_model(AutoModel, str(folder)).state_dict(), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with pytest.raises(InputError, match="safetensors"):
        load_model(AutoModel, str(folder))


def test_a_folder_without_a_tokeniser_is_refused(folder):
    for file in folder.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(InputError, match="no tokeniser"):
        load_tokeniser(str(folder))


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="absent': there is no such folder"):
        load_tokeniser(str(tmp_path / "absent"))


def test_a_folders_identity_is_its_content_and_not_its_place(folder):
    def identity(place):
        return UsesModel(model=str(place)).model_dump(context=AsIdentity())

    copy = shutil.copytree(folder, folder.parent / "copy")
    (copy / ".DS_Store").write_text("noise")
    assert identity(copy) == identity(folder)
    (copy / "config.json").write_text("{}")
    assert identity(copy) != identity(folder)


def test_a_hub_models_identity_is_its_commit():
    assert re.fullmatch("[0-9a-f]{40}", model_fingerprint("google-bert/bert-base-cased"))


def test_a_folder_is_found_beside_the_experiment(folder):
    def named(name):
        settings = UsesModel.model_validate({"model": name}, context={"folder": folder.parent})
        return settings.model_dump()["model"]

    assert named("bert") == str(folder.resolve())
    assert named("facebook/bart-base") == "facebook/bart-base"
