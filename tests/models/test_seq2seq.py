import json
import shutil
import subprocess
import sys

import pytest
import torch
import transformers
from tiny_seq2seq import ARCHITECTURES, WORDS, make_pairs, make_tiny
from training_runs import job, toy_data
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from sumsift.core.errors import InputError
from sumsift.models.decoding import Decode
from sumsift.models.saved import exported_decode, save_decode
from sumsift.models.seq2seq.model import Seq2Seq
from sumsift.models.seq2seq.network import Seq2SeqNetwork, SharingNetwork, fastest_network
from sumsift.models.seq2seq.settings import TEXT_CONFIG
from sumsift.models.seq2seq.summariser import Seq2SeqSummariser
from sumsift.models.seq2seq.training import fine_tune
from sumsift.networks.network import DocumentIndex

DOCUMENTS = [document for document, _ in make_pairs(18, seed=2)] + [""]

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=ARCHITECTURES)
def trained(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    settings = Seq2Seq(
        pretrained=str(make_tiny(folder / "tiny", request.param, [WORDS])),
        steps=160,
        learning_rate=5e-3,
        prefix="owl ",
        source_tokens=14,
        summary_tokens=6,
        keep_weights="best",
    )
    fine_tune(settings, job(folder, toy_data(folder)))
    return folder / "out"


@pytest.mark.parametrize("decode", [Decode(beams=1), Decode(no_repeat_ngram=2, max_tokens=9)])
def test_plain_generate_on_an_export_writes_what_batches_write(tmp_path, trained, decode):
    summariser = Seq2SeqSummariser.load(trained, "cpu")
    export = shutil.copytree(trained, tmp_path / "export")
    summariser.write_generation_config(export, decode)

    model = AutoModelForSeq2SeqLM.from_pretrained(export)
    tokeniser = AutoTokenizer.from_pretrained(export)
    sources = [tokeniser(f"owl {text}", truncation=True, return_tensors="pt") for text in DOCUMENTS]
    plain = [
        tokeniser.decode(model.generate(**source)[0], skip_special_tokens=True).strip()
        for source in sources
    ]
    assert summariser.summarise(DOCUMENTS, decode) == plain
    assert len(set(plain)) > 1


@pytest.mark.skipif(sys.platform != "linux", reason="its OpenMP library may clash with PyTorch's")
@pytest.mark.parametrize("settings", [{}, {"min_tokens": 8}, {"max_tokens": 2}, {"beams": 4}])
def test_ctranslate2_writes_what_transformers_writes(trained, settings):
    summariser = Seq2SeqSummariser.load(trained, "cpu")
    plain, fast = (
        summariser.summarise(DOCUMENTS, Decode(**{"beams": 1} | settings, engine=engine))
        for engine in ("transformers", "ctranslate2")
    )
    same = sum(a == b for a, b in zip(plain, fast, strict=True)) / len(plain)
    assert same >= (0.75 if "beams" in settings else 1)  # the two end their beams differently


@pytest.mark.parametrize("tokens", [2, 9])
def test_lengths_count_the_summarys_own_tokens(trained, tokens):
    summariser = Seq2SeqSummariser.load(trained, "cpu")
    summaries = summariser.summarise(DOCUMENTS[:4], Decode(min_tokens=tokens, max_tokens=tokens))
    assert [len(summary.split()) for summary in summaries] == [tokens] * 4


def test_truncated_documents_are_counted_with_prefix_and_special_tokens(trained):
    summariser = Seq2SeqSummariser.load(trained, "cpu")
    room = 14 - len(AutoTokenizer.from_pretrained(trained)("owl")["input_ids"])
    assert (
        summariser.input_stats([" ".join(["ant"] * n) for n in (room, room + 1, 500)])[
            "truncated_documents"
        ]
        == 2
    )
    assert (summariser.input_stats([])["truncated_share"], summariser.summarise([], Decode())) == (
        0,
        [],
    )


def test_other_folders_are_refused(tmp_path, trained):
    with pytest.raises(InputError, match="no readable"):
        Seq2SeqSummariser.load(tmp_path, "cpu")
    for content, message in [("{", "damaged"), (json.dumps({"format_version": 99}), "Upgrade")]:
        (tmp_path / TEXT_CONFIG).write_text(content)
        with pytest.raises(InputError, match=message):
            Seq2SeqSummariser.load(tmp_path, "cpu")


def test_bart_and_t5_share_their_documents_keys(trained):
    assert isinstance(
        fastest_network(AutoModelForSeq2SeqLM.from_pretrained(trained)), SharingNetwork
    )


def test_another_architecture_falls_back_to_its_own_forward_pass():
    sizes = {
        "vocab_size": 20,
        "d_model": 16,
        "d_kv": 8,
        "d_ff": 16,
        "num_layers": 1,
        "num_heads": 2,
    }
    config = transformers.LongT5Config(**sizes, local_radius=2, decoder_start_token_id=0)
    model = transformers.LongT5ForConditionalGeneration(config).eval()
    expected = model(torch.tensor([[5, 6, 7]]), labels=torch.tensor([[8, 9]])).logits[0]

    network = fastest_network(model)
    states = network.forced_states(
        network.encode([[5, 6, 7]]), [[8, 9]], DocumentIndex(torch.tensor([0]), 1)
    )
    assert type(network) is Seq2SeqNetwork
    torch.testing.assert_close(network.logits(states), expected)


def test_settings_do_not_import_torch():
    kinds = ("seq2seq", "causal", "pointer_generator")
    modules = ", ".join(f"sumsift.models.{kind}.model" for kind in kinds)
    code = f"import sys, {modules}; assert not {{'torch', 'polars'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_share_of_text_that_is_cut_off_is_counted(trained):
    room = 14 - len(AutoTokenizer.from_pretrained(trained)("owl")["input_ids"])
    documents = [" ".join(["ant"] * n) for n in (2, room + 10)]
    stats = Seq2SeqSummariser.load(trained, "cpu").input_stats(documents)
    assert stats == {"truncated_documents": 1, "truncated_share": 10 / (room + 14)}


def test_an_export_has_no_least_length_by_default(tmp_path, trained):
    export = shutil.copytree(trained, tmp_path / "export")
    save_decode(export, Decode())
    config = transformers.GenerationConfig.from_pretrained(export)
    assert config.min_new_tokens == 1 + (config.forced_bos_token_id is not None)
    assert exported_decode(export).min_tokens is None


def test_exported_weights_are_as_readable_as_the_other_files(tmp_path, trained):
    export = shutil.copytree(trained, tmp_path / "export")
    save_decode(export, Decode())
    assert len({file.stat().st_mode for file in export.iterdir()}) == 1


def test_the_length_penalty_favours_longer_summaries(trained):
    def words(penalty):
        summaries = summariser.summarise(DOCUMENTS, Decode(length_penalty=penalty))
        return len(" ".join(summaries).split())

    summariser = Seq2SeqSummariser.load(trained, "cpu")
    assert words(-2) < words(None) == words(1) <= words(4)
