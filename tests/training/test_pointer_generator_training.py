from dataclasses import replace

import pytest
from safetensors.torch import load_file
from tiny_seq2seq import make_pairs, write_pairs
from training_runs import curve, files, interrupted_after, job, toy_data, watching_steps

from sumsift.models.pointer_generator import training
from sumsift.models.pointer_generator.model import PointerGenerator
from sumsift.training import checkpoint


class Spaces:
    def __init__(self):
        self.texts = []

    def split(self, texts):
        self.texts += texts
        return [text.split() for text in texts]

    def join(self, tokens):
        return " ".join(tokens)


def train(folder, data, tokeniser=None, **changes):
    small = {"steps": 20, "batch_size": 4, "hidden": 8, "embedding": 8}
    settings = PointerGenerator(**small | changes)
    return training.train(settings, job(folder, data), tokeniser or Spaces())


@pytest.fixture
def data(tmp_path):
    return toy_data(tmp_path)


@pytest.mark.parametrize(("stop", "resumed"), [(1, None), (7, 6), (19, 18), (20, 20)])
@pytest.mark.slow
def test_resuming_gives_identical_bytes(tmp_path, data, stop, resumed):
    whole = train(tmp_path / "whole", data)
    with interrupted_after(stop):
        train(tmp_path / "parts", data)
    assert train(tmp_path / "parts", data) == replace(whole, resumed_from_step=resumed)
    assert files(tmp_path / "parts") == files(tmp_path / "whole")


def test_a_checkpoint_is_written_at_least_each_tenth(tmp_path, data):
    file, first_seen = tmp_path / "kept" / checkpoint.FILE, {}
    with watching_steps(
        lambda done: file.exists() and first_seen.setdefault(file.read_bytes(), done)
    ):
        train(tmp_path, data, steps=37)
    steps = list(first_seen.values())
    assert steps[-1] == 37
    assert all(later - earlier <= 3.7 for earlier, later in zip([0, *steps], steps, strict=False))


@pytest.fixture
def misleading(tmp_path, data):
    """Training makes the validation loss worse, for it teaches never to write these summaries."""
    train = write_pairs(tmp_path / "a", [(document, "yak") for document, _ in make_pairs(16)])
    validation = write_pairs(tmp_path / "b", [(document, "ant") for document, _ in make_pairs(8)])
    return replace(data, phases=[[train]], validation=[validation])


def test_the_lowest_validation_loss_is_kept_within_the_coverage_phase(tmp_path, misleading):
    file, saved = tmp_path / "kept" / checkpoint.FILE, {}
    with watching_steps(
        lambda done: (
            file.exists()
            and saved.update({done: {name: w.clone() for name, w in load_file(file).items()}})
        )
    ):
        stats = train(
            tmp_path, misleading, coverage_share=0.5, optimiser="adam", learning_rate=0.03
        )
    losses = curve(tmp_path, "validation_loss")
    within = {step: loss for step, loss in losses.items() if step > 10}
    assert min(losses, key=losses.get) <= 10
    assert stats.best_step == min(within, key=within.get) < 20
    for name, weight in load_file(tmp_path / "out" / "model.safetensors").items():
        assert weight.equal(saved[stats.best_step][f"model/{name}"])


def test_coverage_starts_from_the_best_weights_and_not_from_overfitted_ones(tmp_path, misleading):
    settings = {"coverage_weight": 1e-9, "optimiser": "adam", "learning_rate": 0.03}
    stats = train(tmp_path, misleading, steps=40, **settings)
    plain = [loss for step, loss in curve(tmp_path, "validation_loss").items() if step <= 36]
    assert stats.validation_loss < (min(plain) + plain[-1]) / 2 < plain[-1]


def test_two_phases_take_as_many_steps_as_one_and_keep_the_last(tmp_path, data):
    unlike = write_pairs(tmp_path / "unlike", [(f"{row} x", "y y y y y") for row in range(16)])
    two = replace(data, phases=[*data.phases, [unlike]])
    stats = train(tmp_path, two, steps=100, coverage_share=0, optimiser="adam", learning_rate=0.03)
    losses = curve(tmp_path, "validation_loss")
    assert min(losses, key=losses.get) <= 50 < stats.best_step
    assert (stats.steps, stats.pairs, stats.pairs_seen) == (100, 48 + 16, 48 + 16)


def test_only_the_rows_needed_are_tokenised(tmp_path, data):
    pool = write_pairs(tmp_path / "pool", [(f"pooled {row} a b", "a") for row in range(5000)])
    tokeniser = Spaces()
    stats = train(tmp_path, replace(data, phases=[[pool]]), tokeniser, steps=3, source_tokens=3)
    assert sum(text.startswith("pooled") for text in tokeniser.texts) == 12
    assert (stats.pairs, stats.pairs_seen, stats.truncated_documents) == (5000, 12, 12)


def test_a_start_keeps_its_weights_and_gains_the_new_words(tmp_path, data):
    small = {"steps": 4, "batch_size": 4, "hidden": 8, "embedding": 8, "vocabulary": 5}
    PointerGenerator(**small).train(job(tmp_path / "first", data))
    new = write_pairs(tmp_path / "new", [("red green blue", "red")] * 4)
    still = PointerGenerator(**small, learning_rate=1e-12)
    start = tmp_path / "first" / "out"
    still.train(job(tmp_path / "then", replace(data, phases=[[new]]), seed=2, start=start))

    first, then = still.load(start, "cpu"), still.load(tmp_path / "then" / "out", "cpu")
    assert then.vocabulary.words == [*first.vocabulary.words, "red", "blue", "green"]
    for name, learnt in first.network.state_dict().items():
        assert then.network.state_dict()[name][: len(learnt)].allclose(learnt, atol=1e-6)
