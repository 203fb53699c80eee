import re
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
import torch
from release.support import cli
from tiny_causal import make_causal
from tiny_seq2seq import make_tiny
from typer.testing import CliRunner

from sumsift.cli.main import app
from sumsift.models.pointer_generator.model import PointerGenerator


@pytest.fixture
def line(tmp_path):
    tiny = make_tiny(tmp_path / "t5", "t5", ["abcdefghijklmnopqrstuvwxyz"])
    causal = make_causal(tmp_path / "lm", context=2048)
    return f"doctor --steps 1 --pretrained {tiny} --causal {causal}"


@pytest.mark.slow
def test_it_names_the_machine_and_times_each_kind(line):
    said = cli(line)
    assert re.search(r"Device: \w+.*Disk: [\d.]+ GiB free.*Prefect: no server", said, re.DOTALL)
    for kind in ("pointer_generator", "seq2seq", "causal"):
        assert re.search(rf"{kind}: [\d.]+ s an update, [\d.]+ s a summary, a peak of", said)


@pytest.mark.slow
def test_a_failing_server_and_model_are_named_and_the_rest_is_still_tried(line, monkeypatch):
    def out_of_memory(self, job):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(PointerGenerator, "train", out_of_memory)
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:  # it answers 501
        Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{server.server_port}")
        done = CliRunner().invoke(app, line)
    assert done.exit_code == 1
    assert "MLflow: it answers with status 501" in done.stdout
    assert "pointer_generator: failed: CUDA out of memory" in done.stdout
    assert re.search(r"seq2seq: [\d.]+ s an update", done.stdout)
