import json

import psutil
import pytest
import torch
from tiny_seq2seq import WORDS, make_tiny
from training_runs import curve, job, save_untrained, toy_data, watching_steps, weights

from sumsift.core.errors import InputError
from sumsift.models.seq2seq.model import Seq2Seq
from sumsift.rewards.reward import Reward
from sumsift.training.settings import ScstSettings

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

pytestmark = pytest.mark.slow


@pytest.fixture
def data(tmp_path):
    return toy_data(tmp_path)


@pytest.fixture
def start(tmp_path, data, monkeypatch):
    (tmp_path / "variety_reward.py").write_text(OWN_REWARD)
    monkeypatch.syspath_prepend(tmp_path)
    tiny = make_tiny(tmp_path / "tiny", "bart", [WORDS])
    save_untrained(Seq2Seq(pretrained=str(tiny)), data.target, out=tmp_path / "start")
    return tmp_path / "start"


def workers():
    children = psutil.Process().children()
    return [child for child in children if "sumsift.training.processes" in child.cmdline()]


@pytest.mark.parametrize("stage", ["fine-tuning", "scst"])
def test_two_processes_give_the_result_of_one(tmp_path, start, data, monkeypatch, stage):
    def train(folder):
        if stage == "scst":
            reward = Reward.model_validate("variety_reward:Variety")
            return Seq2Seq().train_scst(
                job(folder, data, start=start), ScstSettings(**SMALL), reward
            )
        settings = Seq2Seq(pretrained=str(start), dropout=False, **SMALL)
        return settings.train(job(folder, data))

    steps, running, addresses = [], set(), set()

    def watch(done):
        steps.append(done)
        running.update(workers())
        addresses.update(c.laddr.ip for worker in workers() for c in worker.net_connections())

    one = train(tmp_path / "one")
    monkeypatch.setenv("SUMSIFT_PROCESSES", "2")
    with watching_steps(watch):
        two = train(tmp_path / "two")

    assert two == pytest.approx(one, abs=1e-5)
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
        Seq2Seq().train_scst(job(tmp_path, data, start=start), ScstSettings(**SMALL), reward)
    assert not workers()


@pytest.mark.parametrize(("count", "device"), [("two", "cpu"), ("0", "cpu"), ("2", "cuda:0")])
def test_an_impossible_number_of_processes_is_refused(tmp_path, data, monkeypatch, count, device):
    monkeypatch.setenv("SUMSIFT_PROCESSES", count)
    with pytest.raises(InputError, match="SUMSIFT_PROCESSES is"):
        Seq2Seq().train(job(tmp_path, data, device=device))
