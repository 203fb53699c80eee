import json

import psutil
import pytest
import torch
from tiny_seq2seq import WORDS, make_tiny
from training_runs import curve, places, toy_data, watching_steps, weights

from sumsift.errors import InputError
from sumsift.models.seq2seq.settings import Seq2SeqSettings
from sumsift.rewards.reward import Reward
from sumsift.training.scst import self_critical
from sumsift.training.scst_settings import ScstSettings
from sumsift.training.seq2seq import fine_tune, save_untrained

# The shares of a batch of 3 are uneven.
SMALL = {"steps": 3, "batch_size": 3, "accumulation": 2, "learning_rate": 1e-3, "precision": "fp32"}
OWN_REWARD = """
import os
from sumsift.rewards.reward import Reward

class Variety(Reward):
    fails: bool = False

    def score(self, summary, document, reference):
        print("what a reward prints does no harm")
        if self.fails and os.environ["RANK"] == "1":
            return float("nan")
        return len(set(summary.ids)) / 10
"""


@pytest.fixture
def data(tmp_path):
    return toy_data(tmp_path)


@pytest.fixture
def start(tmp_path, data, monkeypatch):
    (tmp_path / "variety_reward.py").write_text(OWN_REWARD)
    monkeypatch.syspath_prepend(tmp_path)
    tiny = make_tiny(tmp_path / "tiny", "bart", [WORDS])
    save_untrained(Seq2SeqSettings(pretrained=str(tiny)), data.target, out=tmp_path / "start")
    return tmp_path / "start"


def workers():
    children = psutil.Process().children()
    return [child for child in children if "sumsift.training.worker" in child.cmdline()]


@pytest.mark.parametrize("stage", ["fine-tuning", "scst"])
def test_two_processes_give_the_result_of_one(tmp_path, start, data, monkeypatch, stage):
    def train(folder):
        if stage == "scst":
            reward = Reward.model_validate("variety_reward:Variety")
            return self_critical(ScstSettings(**SMALL), reward, start, data, **places(folder))
        settings = Seq2SeqSettings(pretrained=str(start), dropout=False, **SMALL)
        return fine_tune(settings, data, **places(folder))

    steps, running, addresses = [], set(), set()

    def watch(done):
        steps.append(done)
        running.update(workers())
        addresses.update(c.laddr.ip for worker in workers() for c in worker.net_connections())

    one = train(tmp_path / "one")
    monkeypatch.setenv("SUMSIFT_PROCESSES", "2")
    with watching_steps(watch):
        two = train(tmp_path / "two")

    assert vars(two) == pytest.approx(vars(one), abs=1e-5)
    torch.testing.assert_close(
        weights(tmp_path / "two"), weights(tmp_path / "one"), atol=2e-5, rtol=0
    )
    for name in json.loads((tmp_path / "one" / "out" / "curve.json").read_text())[0]:
        assert curve(tmp_path / "two", name) == pytest.approx(
            curve(tmp_path / "one", name), abs=1e-5
        )
    assert steps == [0, 1, 2, 3]
    assert addresses <= {"127.0.0.1", "::1"}
    assert len(running) == 2
    assert not any(worker.is_running() for worker in running)


def test_an_input_error_in_one_process_gets_across_and_ends_all(tmp_path, start, data, monkeypatch):
    monkeypatch.setenv("SUMSIFT_PROCESSES", "2")
    reward = Reward.model_validate({"kind": "variety_reward:Variety", "fails": True})
    with pytest.raises(InputError, match="'variety_reward:Variety' gave nan"):
        self_critical(ScstSettings(**SMALL), reward, start, data, **places(tmp_path))
    assert not workers()


@pytest.mark.parametrize(("count", "device"), [("two", "cpu"), ("0", "cpu"), ("2", "cuda:0")])
def test_an_impossible_number_of_processes_is_refused(tmp_path, data, monkeypatch, count, device):
    monkeypatch.setenv("SUMSIFT_PROCESSES", count)
    with pytest.raises(InputError, match="SUMSIFT_PROCESSES is"):
        fine_tune(Seq2SeqSettings(), data, **places(tmp_path) | {"device": device})
