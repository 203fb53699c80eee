import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from types import SimpleNamespace

import huggingface_hub
import pytest
import torch
from tiny_bert import save_tiny_bert
from transformers import (
    AutoModel,
    AutoModelForMaskedLM,
    AutoModelForSequenceClassification,
    BertForMaskedLM,
    BertModel,
)

from sumsift.core.components import AsIdentity
from sumsift.core.errors import InputError, UnavailableError
from sumsift.core.settings import Settings
from sumsift.networks.pretrained import (
    ModelName,
    load_model,
    load_tokeniser,
    model_config,
    model_fingerprint,
)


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


def test_models_that_threads_load_at_once_have_their_tied_weights(tmp_path):
    save_tiny_bert(BertForMaskedLM, tmp_path)
    with ThreadPoolExecutor(4) as threads:
        models = list(threads.map(load_model, [AutoModelForMaskedLM] * 24, [str(tmp_path)] * 24))
    for model in models:
        assert model.get_output_embeddings().weight is model.get_input_embeddings().weight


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


COMMIT, CONVERTED = "a" * 40, "b" * 40


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """An empty cache, and a hub on loopback that gives `status` to every request."""
    state = SimpleNamespace(
        status=404, code="", requests=[], cache=tmp_path / "hub" / "models--org--bert"
    )

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            self.send_response(state.status)
            self.send_header("X-Error-Code", state.code)
            self.end_headers()

        do_HEAD = do_GET  # noqa: N815

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url, constants = f"http://127.0.0.1:{server.server_port}", huggingface_hub.constants
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", url)
        monkeypatch.setattr("transformers.utils.hub._hf_api", None)  # or later tests get this hub
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr("huggingface_hub.utils._http.time.sleep", lambda seconds: None)
        yield state
        server.shutdown()


def cache(hub, folder, commit):
    (hub.cache / "refs").mkdir(parents=True, exist_ok=True)
    (hub.cache / "refs" / "main").write_text(COMMIT)
    return shutil.copytree(folder, hub.cache / "snapshots" / commit)


@pytest.mark.parametrize(("status", "is_transient"), [(503, True), (429, True), (404, False)])
def test_a_download_that_may_work_later_says_so(hub, status, is_transient):
    hub.status = status
    with pytest.raises(InputError, match="org/bert") as raised:
        model_fingerprint("org/bert")
    assert isinstance(raised.value, UnavailableError) == is_transient


@pytest.mark.parametrize("status", [401, 403])
def test_a_gated_model_is_told_to_log_in(hub, status):
    hub.status, hub.code = status, "GatedRepo"
    with pytest.raises(InputError, match=r"'org/bert' is gated.*hf auth login"):
        model_config("org/bert")


def test_a_folder_with_only_an_adapter_is_told_how_to_merge_it(tmp_path):
    with pytest.raises(InputError, match=r"no config\.json"):
        model_config(str(tmp_path))
    (tmp_path / "adapter_config.json").write_text('{"peft_type": "LORA"}')
    with pytest.raises(InputError, match=r"only a LoRA adapter.*merge_and_unload"):
        model_config(str(tmp_path))


def test_a_cached_model_loads_while_the_hub_is_down(hub, folder):
    hub.status = 503
    cache(hub, folder, COMMIT)
    assert load_tokeniser("org/bert").vocab == load_tokeniser(str(folder)).vocab
    assert isinstance(load_model(AutoModel, "org/bert"), BertModel)
    assert not hub.requests


@pytest.mark.parametrize("parent", [COMMIT, "c" * 40])
def test_pickled_weights_give_way_to_the_hubs_conversion_of_that_commit(
    hub, folder, monkeypatch, parent
):
    cache(hub, folder, CONVERTED)
    (cache(hub, folder, COMMIT) / "model.safetensors").unlink()
    change = SimpleNamespace(author="SFconvertbot", git_reference="refs/pr/1")
    commits = [SimpleNamespace(commit_id=commit) for commit in (CONVERTED, parent)]
    answers = {"file_exists": False, "get_repo_discussions": [change], "list_repo_commits": commits}
    for method, answer in answers.items():
        monkeypatch.setattr(huggingface_hub.HfApi, method, lambda *_, answer=answer, **__: answer)
    if parent == COMMIT:
        assert isinstance(load_model(AutoModel, "org/bert"), BertModel)
    else:
        with pytest.raises(InputError, match="org/bert"):
            load_model(AutoModel, "org/bert")
