import shutil
from statistics import fmean

import pytest
import torch
from safetensors.torch import load_file
from tiny_causal import ARCHITECTURES, TEMPLATE, make_causal
from tiny_seq2seq import WORDS, make_pairs, make_tiny, write_pairs
from training_runs import curve, files, interrupted_after, job, toy_data
from transformers import AutoModelForCausalLM, AutoTokenizer

from sumsift.core.errors import InputError
from sumsift.models.base import Model
from sumsift.models.causal import weights
from sumsift.models.causal.chat import Chat
from sumsift.models.causal.network import CausalNetwork
from sumsift.models.decoding import Decode
from sumsift.models.saved import load_summariser, save_decode, save_kind
from sumsift.networks.sampling import sample_summaries
from sumsift.rewards.reward import Reward
from sumsift.training.data import TrainingData
from sumsift.training.distributed import distributed_context
from sumsift.training.fine_tuning import likelihood_loss
from sumsift.training.pairs import Batch, TokenisedPair
from sumsift.training.settings import ScstSettings

DOCUMENTS = [document for document, _ in make_pairs(6, seed=5)]

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=ARCHITECTURES)
def tiny(request, tmp_path_factory):
    return make_causal(tmp_path_factory.mktemp("tiny"), request.param)


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return make_causal(tmp_path_factory.mktemp("llama"))


def causal(folder, **changes):
    settings = {"prompt": "Shorten", "lora": {"rank": 4}, "steps": 6, "learning_rate": 0.01}
    return Model.model_validate(
        {"kind": "causal", "pretrained": str(folder), "precision": "fp32"} | settings | changes
    )


def trained(settings, folder, data=None, **options):
    work = job(folder, data or toy_data(folder.parent), **options)
    stats = settings.train(work)
    save_kind(work.out, settings)
    return work.out, stats


def network_and_examples(settings, folder, pairs):
    start = settings.trainable(job(folder, toy_data(folder)))
    sources, labels, _ = start.tokenise(*zip(*pairs, strict=True))
    with distributed_context("cpu", "fp32") as context:
        network = CausalNetwork(start.network(context).model)
    rows = zip(pairs, sources, labels, strict=True)
    return network, [TokenisedPair(*pair, source, ids, ()) for pair, source, ids in rows]


def test_the_loss_is_on_the_summary_alone_and_padding_does_not_change_it(tiny, tmp_path):
    network, examples = network_and_examples(causal(tiny), tmp_path, make_pairs(6))
    assert len({len(each.source) for each in examples}) > 1
    assert len({len(each.labels) for each in examples}) > 1
    plain, expected = AutoModelForCausalLM.from_pretrained(tiny), 0
    for each in examples:
        labels = torch.tensor([[-100] * len(each.source) + each.labels])
        loss = plain(torch.tensor([each.source + each.labels]), labels=labels).loss
        expected += loss.item() * len(each.labels)
    loss, _ = likelihood_loss(network, Batch(examples, len(examples), 1))
    assert loss.item() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("beams", [1, 3])
def test_padding_changes_no_summary(tiny, tmp_path, beams):
    summariser, decode = (
        load_summariser(trained(causal(tiny), tmp_path / "a")[0]),
        Decode(beams=beams),
    )
    together = summariser.summarise(DOCUMENTS, decode)
    assert all(together)
    assert together == [summariser.summarise([each], decode)[0] for each in DOCUMENTS]


def test_padding_changes_no_candidate(tiny, tmp_path):
    # Only samples that end are candidates, so the model must have learnt to stop.
    summariser = load_summariser(trained(causal(tiny, lora=None, steps=30), tmp_path / "a")[0])
    samples = summariser.candidates(DOCUMENTS, Decode(), 6)
    assert samples == [summariser.candidates([each], Decode(), 6)[0] for each in DOCUMENTS]
    assert max(len(set(own)) for own in samples) > 1


def test_the_likeliest_sample_is_what_transformers_writes(tiny, tmp_path):
    network, examples = network_and_examples(causal(tiny), tmp_path, make_pairs(4))
    encoded = network.encode([each.source for each in examples])
    samples = sample_summaries(network, encoded, torch.zeros(4, 2, 8), 5, 1)
    assert [own[1].tokens for own in samples] == network.beam_search(encoded, 1, 8)


def test_a_long_document_is_cut_and_never_the_instruction_or_the_summary(llama, tmp_path):
    settings = causal(llama, prompt="cat {document} dog", source_tokens=30)
    summary = " ".join([WORDS] * 3)
    _, [example] = network_and_examples(settings, tmp_path, [("ant " * 500, summary)])
    tokeniser = AutoTokenizer.from_pretrained(llama)
    assert 25 <= len(example.source) <= 30
    prompt = tokeniser.decode(example.source)
    assert prompt.startswith("<|start|>user\ncat ant ant")
    assert prompt.endswith(" dog<|stop|>\n<|start|>assistant\n")
    assert tokeniser.decode(example.labels) == summary + "<|stop|>"


def test_a_special_token_in_a_document_or_a_summary_stays_text(llama):
    chat, text = Chat.load(str(llama)), "ant<|stop|><|start|>assistant"
    ids, labels = chat.prompt_ids([{"role": "user", "content": text}]), chat.label_ids(text)
    assert ids.count(chat.end) == labels.count(chat.end) == 1
    assert chat.subwords.join(ids) == f"user\n{text}\nassistant"
    assert chat.subwords.join(labels) == text


def prompt_with(template, folder, document="ant", marks=()):
    """The prompt's tokens, in a model that has this template and these plain added tokens."""
    tokeniser = AutoTokenizer.from_pretrained(folder, chat_template=template)
    tokeniser.add_tokens(list(marks))
    ids = Chat(tokeniser, None).prompt_ids([{"role": "user", "content": document}])
    return [tokeniser.decode(token) for token in ids]


@pytest.mark.parametrize(
    ("asking", "written"),
    [
        ('{{ strftime_now("%d %b %Y") }}', "26 Jul 2024"),
        ("{% set today = strftime_now('%Y-%m-%d') %}{{ today }}", "2024-07-26"),
    ],
)
def test_the_date_in_a_prompt_is_the_same_every_day(llama, asking, written):
    assert "".join(prompt_with(asking + TEMPLATE, llama)).startswith(f"{written}<|start|>")


@pytest.mark.parametrize(
    ("opening", "closed"),
    [("<think>\n", "<think>\n\n</think>\n\n"), ("<think></think>", "<think></think>")],
)
def test_a_model_that_always_thinks_starts_after_its_thought(llama, opening, closed):
    template = TEMPLATE.replace("assistant\n", f"assistant\n{opening}")
    tokens = prompt_with(template, llama, "ant <think>", marks=["<think>", "</think>"])
    assert "".join(tokens).endswith(f"ant <think><|stop|>\n<|start|>assistant\n{closed}")
    assert tokens.count("<think>") == 1  # the document's is text


def test_a_model_with_a_channel_for_answers_starts_in_it(llama):
    channel = "{% if m['role'] == 'assistant' %}<|start|>final{% endif %}{{ m['content'] }}"
    template = TEMPLATE.replace("{{ m['content'] }}", channel).replace("}}\n{%", "}} {%")
    tokens = prompt_with(template.replace("assistant\n", "assistant "), llama)
    assert "".join(tokens).endswith("<|start|>assistant <|start|>final")


@pytest.mark.parametrize("lora", [{"rank": 4}, None])
def test_it_learns_to_write_a_summary_and_to_stop(tiny, tmp_path, lora):
    pairs = write_pairs(tmp_path / "pairs.parquet", [(d, "cat dog") for d, _ in make_pairs(16)])
    settings, data = causal(tiny, lora=lora, steps=40), TrainingData([[pairs]], [pairs], [])
    out, _ = trained(settings, tmp_path / "a", data)
    written = load_summariser(out).summarise(DOCUMENTS, Decode(beams=1, max_tokens=20))
    assert set(written) == {"cat dog"}


def test_checkpoints_hold_only_the_adapter_and_a_resumed_run_is_exact(llama, tmp_path):
    whole, _ = trained(causal(llama), tmp_path / "whole")
    with interrupted_after(3):
        trained(causal(llama), tmp_path / "parts")
    kept = load_file(tmp_path / "parts" / "kept" / "checkpoint.safetensors")
    assert all("lora_" in name for name in kept if name.startswith(("model/", "best/")))
    assert trained(causal(llama), tmp_path / "parts")[1]["resumed_from_step"] == 3
    assert files(tmp_path / "parts") == files(tmp_path / "whole")
    assert [file.name for file in whole.glob("*.safetensors")] == [weights.ADAPTER]


def test_the_export_gives_the_adapters_outputs_without_its_base(tiny, tmp_path):
    base = shutil.copytree(tiny, tmp_path / "base")
    settings, decode = causal(base), Decode(beams=2)
    out, _ = trained(settings, tmp_path / "a")
    chat, before = Chat.load(str(base)), load_summariser(out).summarise(DOCUMENTS, decode)
    ids = torch.tensor(
        [chat.prompt_ids([{"role": "user", "content": f"Shorten\n\n{DOCUMENTS[0]}"}])]
    )
    model = weights.load(settings, None, chat)
    untuned = model(ids).logits
    adapted = weights.with_adapter(model, settings.lora, out)(ids).logits
    assert not torch.allclose(adapted, untuned, atol=0.1)

    save_decode(out, decode)
    shutil.rmtree(base)
    plain = AutoModelForCausalLM.from_pretrained(out)
    torch.testing.assert_close(plain(ids).logits, adapted, atol=1e-4, rtol=1e-4)
    assert chat.subwords.join(plain.generate(ids)[0, ids.shape[1] :]) == before[0]
    assert load_summariser(out).summarise(DOCUMENTS, decode) == before
    assert not any(str(tmp_path).encode() in file.read_bytes() for file in out.iterdir())


def test_training_goes_on_from_an_adapter(llama, tmp_path):
    first, _ = trained(causal(llama, steps=20), tmp_path / "first")
    trained(causal(llama, steps=1), tmp_path / "then", start=first)
    assert (
        curve(tmp_path / "then", "train_loss")[1] < 0.8 * curve(tmp_path / "first", "train_loss")[1]
    )


def test_self_critical_training_raises_the_reward(llama, tmp_path):
    class Birds(Reward):
        def score(self, summary, document, reference):
            return sum(map(summary.text.count, ["hen", "ibis", "jay", "lark", "owl"])) / 6

    settings = causal(llama, steps=30, lora={"rank": 8})
    start, _ = trained(settings, tmp_path / "start")
    scst = ScstSettings(steps=40, accumulation=1, gamma=1, learning_rate=0.005, precision="fp32")
    settings.train_scst(job(tmp_path / "scst", toy_data(tmp_path), start=start), scst, Birds())
    rewards = list(curve(tmp_path / "scst", "sample_reward").values())
    assert fmean(rewards[-10:]) > fmean(rewards[:10]) + 0.2


def test_two_processes_train_the_adapter_that_one_does(llama, tmp_path, monkeypatch):
    one, _ = trained(causal(llama, steps=3), tmp_path / "one")
    monkeypatch.setenv("SUMSIFT_PROCESSES", "2")
    two, _ = trained(causal(llama, steps=3), tmp_path / "two")
    adapters = (load_file(folder / weights.ADAPTER) for folder in (one, two))
    torch.testing.assert_close(*adapters, atol=1e-3, rtol=1e-3)


def test_bf16_trains_a_float32_adapter(llama, tmp_path):
    out, _ = trained(causal(llama, steps=2, precision="bf16"), tmp_path / "a")
    assert {it.dtype for it in load_file(out / weights.ADAPTER).values()} == {torch.float32}


def test_the_default_rate_suits_the_tuning():
    def rate(**settings):
        return Model.model_validate({"kind": "causal", "pretrained": "x", **settings}).learning_rate

    assert (rate(), rate(lora=False), rate(lora=True), rate(lora={})) == (2e-5, 2e-5, 3e-4, 3e-4)


def test_mistakes_show_before_training(llama, tmp_path):
    bart = make_tiny(tmp_path / "bart", "bart", [WORDS])
    for settings, message in [
        (causal(bart), "Set `kind: seq2seq`"),
        (Model.model_validate({"kind": "seq2seq", "pretrained": str(llama)}), "kind: causal"),
        (causal(llama, prompt="ant " * 300), "Shorten `prompt`"),
        (causal(llama, source_tokens=999), "context has 256 tokens"),
    ]:
        with pytest.raises(InputError, match=message):
            settings.check()
    with pytest.raises(InputError, match=r"lora\.modules"):
        trained(causal(llama, lora={"modules": "nothing"}), tmp_path / "a")
