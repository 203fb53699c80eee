"""Encoder-decoders that need more than BART and T5 do, each tiny and real."""

import pytest
import sentencepiece
import torch
import transformers
from safetensors.torch import load_file, save_file
from tiny_seq2seq import WORDS, make_pairs, make_tiny
from training_runs import job, toy_data

from sumsift.core.errors import InputError
from sumsift.models.decoding import Decode
from sumsift.models.seq2seq.folder import load, read_text_config
from sumsift.models.seq2seq.model import Seq2Seq

BART_SIZES = {"d_model": 16} | {
    f"{side}_{name}": size
    for side in ("encoder", "decoder")
    for name, size in {"layers": 1, "attention_heads": 2, "ffn_dim": 16}.items()
}
T5_SIZES = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}


def saved(folder, config, tokeniser_of="bart"):
    make_tiny(folder, tokeniser_of, [WORDS])
    transformers.AutoModelForSeq2SeqLM.from_config(config).save_pretrained(folder)
    return str(folder)


def trained(tmp_path, pretrained, **settings):
    model = Seq2Seq(pretrained=pretrained, steps=1, batch_size=2, precision="fp32", **settings)
    model.train(job(tmp_path, toy_data(tmp_path)))
    return model, model.load(tmp_path / "out", "cpu")


def test_led_reads_all_its_positions_with_global_attention(tmp_path):
    sizes = {"max_encoder_position_embeddings": 2048, "attention_window": 4, "vocab_size": 200}
    pretrained = saved(tmp_path / "led", transformers.LEDConfig(**BART_SIZES, **sizes))
    _, summariser = trained(tmp_path, pretrained)
    assert summariser.text_config.source_tokens == 2048

    def first_state(last):
        ids = torch.tensor([[5] * 39 + [last]])
        return summariser.model.get_encoder()(input_ids=ids).last_hidden_state[0, 0]

    assert not first_state(6).equal(first_state(7))  # far outside the window
    name = "led.encoder.layers.0.self_attn.longformer_self_attn.value_global.weight"
    before, after = (load_file(f"{f}/model.safetensors") for f in (pretrained, tmp_path / "out"))
    assert not before[name].equal(after[name])
    assert len(summariser.summarise(["ant bee", "cat"], Decode())) == 2


def test_long_t5_reads_4096_tokens(tmp_path):
    config = transformers.LongT5Config(**T5_SIZES, vocab_size=60, decoder_start_token_id=0)
    trained(tmp_path, saved(tmp_path / "long", config, "t5"))
    assert read_text_config(tmp_path / "out").source_tokens == 4096


@pytest.mark.parametrize("kind", ["MBartTokenizer", "MBart50Tokenizer"])
def test_mbart_labels_texts_with_the_language(tmp_path, caplog, kind):
    config = transformers.MBartConfig(**BART_SIZES, vocab_size=200, decoder_start_token_id=2)
    transformers.AutoModelForSeq2SeqLM.from_config(config).save_pretrained(tmp_path / "mbart")
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁", *sorted(set(WORDS) - {" "}), "en_XX", "de_DE"]
    tokeniser = getattr(transformers, kind)(vocab=[(piece, -1.0) for piece in pieces])
    tokeniser.save_pretrained(tmp_path / "mbart")
    german, english = tokeniser.convert_tokens_to_ids(["de_DE", "en_XX"])

    _, summariser = trained(tmp_path, str(tmp_path / "mbart"), language="de_DE")
    [source], _ = summariser.subwords.sources(["ant"], "", 20)
    assert {german, english} & set(source) == {german}
    assert german in summariser.model.generate(torch.tensor([source]))[0, :2]
    assert "language" not in caplog.text

    trained(tmp_path / "mbart", str(tmp_path / "mbart"))
    assert "every text for en_XX. Set its `language`" in caplog.text
    with pytest.raises(InputError, match="has no language 'German'"):
        load(str(tmp_path / "mbart"), "German")


def test_pegasus_computes_the_positions_that_it_does_not_store(tmp_path):
    folder = saved(tmp_path, transformers.PegasusConfig(**BART_SIZES, vocab_size=200))
    weights = load_file(tmp_path / "model.safetensors")
    stored = {name: w.clone() for name, w in weights.items() if "embed_positions" not in name}
    positions = weights["model.encoder.embed_positions.weight"].clone()
    save_file(stored, tmp_path / "model.safetensors", {"format": "pt"})
    torch.testing.assert_close(load(folder)[0].model.encoder.embed_positions.weight, positions)


def test_a_tokeniser_with_only_a_sentencepiece_file_loads(tmp_path):
    transformers.T5ForConditionalGeneration(transformers.T5Config(**T5_SIZES)).save_pretrained(
        tmp_path
    )
    with (tmp_path / "spiece.model").open("wb") as file:
        ids = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
        sentences = (document for document, _ in make_pairs(50))
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=sentences, model_writer=file, vocab_size=35, minloglevel=2, **ids
        )
    _, subwords = load(str(tmp_path))
    assert subwords.join(subwords.split(["ant bee"])[0]) == "ant bee"


def test_a_decoder_only_model_is_refused_before_any_work(tmp_path):
    transformers.GPT2Config().save_pretrained(tmp_path)
    with pytest.raises(InputError, match=r"is a gpt2 model.*needs an encoder-decoder"):
        Seq2Seq(pretrained=str(tmp_path)).check()
