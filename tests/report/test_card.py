"""The card is passed on with the model, so it holds nothing of the user's."""

import polars as pl
import pytest
from rivals import reports
from small_experiment import build_all
from tails import write_tails

import sumsift
from sumsift.report.disclosure import about_licence, without_paths
from sumsift.tasks.outputs.results import gather


def test_it_holds_no_text_id_path_or_name_of_the_experiment(tmp_path):
    (folder := tmp_path / "secret").mkdir()
    rows = reports().with_columns(pl.col("id", "document", "summary") + " secret")
    models = {"m1": {"kind": "tail:Tail", "words": 1, "lexicon": "secret"}}
    file = write_tails(folder, [1], rows, name="secret", models=models)
    assert any("“secret”" in warning for warning in gather(*build_all(file)).warnings)
    card = (sumsift.export(file, "last_1", folder / "model") / "README.md").read_text("utf-8")
    assert "has a copy or a near copy" in card
    assert "writes nearly the same summary for 100%" in card
    assert not [word for word in ("secret", "reports", "lungs") if word in card]


@pytest.mark.parametrize(
    "settings",
    [
        {"pretrained": "/data/secret"},
        {"pretrained": "secret"},
        {"pretrained": "models/secret"},
        {"rerank": {"metric": {"kind": "faithfulness", "model": "~/secret"}}},
        {"kind": "endpoint", "model": "secret.gguf"},
        {"kind": "endpoint", "model": r"C:\secret"},
        {"kind": "secret_models:Own", "lists": ["secret"], "more": {"folder": "secret"}},
    ],
)
def test_no_setting_names_a_file(settings):
    assert "secret" not in str(without_paths(settings))


def test_other_settings_stay():
    settings = {"prompt": "/no_think Sum up.", "model": "llama3.2", "precision": "fp32", "n": 0.5}
    assert without_paths(settings) == settings


@pytest.mark.parametrize(
    ("card", "said"),
    [
        ("---\nlicense: cc-by-nc-4.0\n---\n", "whose licence is `cc-by-nc-4.0`"),
        ("---\nlicense: other\nlicense_name: qwen\n---\n", "whose licence is `qwen`"),
        ("---\nlicense: other\n---\n", "Look for it"),
        ("---\nlicense: [\n---\n", "Look for it"),
        (None, "Look for it"),
    ],
)
def test_a_local_models_licence_is_named_but_not_its_folder(tmp_path, card, said):
    if card:
        (tmp_path / "README.md").write_text(card, encoding="utf-8")
    assert said in about_licence(str(tmp_path))
    assert tmp_path.name not in about_licence(str(tmp_path))


def test_a_downloaded_model_is_named_with_its_licence(tmp_path, monkeypatch):
    repository, commit = tmp_path / "models--acme--small", "0" * 40
    for name, text in {
        "refs/main": commit,
        f"snapshots/{commit}/config.json": "{}",
        f"snapshots/{commit}/README.md": "---\nlicense: mit\n---\n",
    }.items():
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_text(text, encoding="utf-8")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    assert "`acme/small`, whose licence is `mit`" in about_licence("acme/small")
    assert without_paths({"pretrained": "acme/small"}) == {"pretrained": "acme/small"}
