from dataclasses import replace
from functools import partial
from statistics import fmean

import pytest
from safetensors.torch import load_file
from tiny_seq2seq import ARCHITECTURES, WORDS, make_tiny
from training_runs import curve, files, interrupted_after, job, save_untrained, toy_data
from transformers import GenerationConfig

from sumsift.core.errors import InputError
from sumsift.models.seq2seq.model import Seq2Seq
from sumsift.models.seq2seq.training import fine_tune, load_trained
from sumsift.rewards.coverage import CoverageReward
from sumsift.rewards.reward import Reward
from sumsift.training.scst import self_critical
from sumsift.training.settings import ScstSettings

SMALL = {"steps": 3, "accumulation": 1, "learning_rate": 1e-3, "precision": "fp32"}


@pytest.fixture
def data(tmp_path):
    return toy_data(tmp_path)


@pytest.fixture(params=ARCHITECTURES)
def start(request, tmp_path, data):
    tiny = make_tiny(tmp_path / "tiny", request.param, [WORDS])
    settings = Seq2Seq(pretrained=str(tiny), prefix="", summary_tokens=6)
    save_untrained(settings, data.target, out=tmp_path / "start")
    return tmp_path / "start"


def train(folder, start, data, reward=None, **changes):
    settings = ScstSettings(**SMALL | changes)
    return self_critical(
        partial(load_trained, Seq2Seq()),
        settings,
        reward or CoverageReward(n=1),
        job(folder, data, start=start),
    )


def test_gamma_zero_is_fine_tuning_without_dropout_and_samples_nothing(tmp_path, start, data):
    class Unused(Reward):
        def score(self, summary, document, reference):
            raise AssertionError

    train(tmp_path / "control", start, data, Unused(), gamma=0)
    plain = Seq2Seq(
        pretrained=str(start), dropout=False, schedule="constant", summary_tokens=6, **SMALL
    )
    fine_tune(plain, job(tmp_path / "plain", data))
    assert files(tmp_path / "control") | {"curve.json": 0} == files(tmp_path / "plain") | {
        "curve.json": 0
    }


@pytest.mark.slow
@pytest.mark.parametrize("baseline", ["greedy", "leave_one_out"])
def test_the_reward_rises_and_the_last_weights_are_kept(tmp_path, start, data, baseline):
    stats = train(tmp_path, start, data, steps=40, gamma=1, learning_rate=5e-3, baseline=baseline)
    rewards = list(curve(tmp_path, "sample_reward").values())
    assert fmean(rewards[-10:]) > fmean(rewards[:5]) + 0.1
    assert stats.best_step == 40
    for name in ("baseline_reward", "rl_loss", "mle_loss", "sample_tokens"):
        assert len(curve(tmp_path, name)) == 40


def test_resuming_gives_identical_bytes(tmp_path, start, data):
    whole = train(tmp_path / "whole", start, data, precision="auto")
    with interrupted_after(1):
        train(tmp_path / "parts", start, data, precision="auto")
    resumed = train(tmp_path / "parts", start, data, precision="auto")
    assert resumed == replace(whole, resumed_from_step=1)
    assert files(tmp_path / "parts") == files(tmp_path / "whole")


def test_bf16_trains_every_weight(tmp_path, start, data):
    train(tmp_path, start, data, steps=1, gamma=1, precision="bf16")
    before = load_file(start / "model.safetensors")
    after = load_file(tmp_path / "out" / "model.safetensors")
    assert {name for name in before if before[name].equal(after[name])} <= {"final_logits_bias"}


@pytest.mark.parametrize("baseline", ["greedy", "beam"])
def test_the_models_generation_defaults_change_nothing(tmp_path, start, data, baseline):
    train(tmp_path / "before", start, data, baseline=baseline, steps=1)
    config = GenerationConfig.from_pretrained(start)
    config.update(no_repeat_ngram_size=1, repetition_penalty=3.0, forced_eos_token_id=5)
    config.update(suppress_tokens=list(range(6, 25)), length_penalty=3.0, num_beams=3)
    config.save_pretrained(start)
    train(tmp_path / "after", start, data, baseline=baseline, steps=1)
    assert files(tmp_path / "after") == files(tmp_path / "before")


def test_a_loss_that_is_not_finite_stops_the_run(tmp_path, start, data):
    with pytest.raises(InputError, match=r"diverged.* at step \d\. Lower the learning_rate"):
        train(tmp_path, start, data, learning_rate=1e38)
    assert not files(tmp_path)


def test_leave_one_out_needs_several_samples():
    with pytest.raises(ValueError, match="2 or more"):
        ScstSettings(baseline="leave_one_out", samples=1)
