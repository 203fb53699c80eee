"""The endpoint against `transformers serve`, with a tiny real model."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest
from tiny_causal import make_causal
from tiny_seq2seq import make_pairs
from training_runs import save_untrained, toy_data

from sumsift.models.base import Model
from sumsift.models.decoding import Decode


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The folder of a model, and the address that serves it."""
    folder = make_causal(tmp_path / "llama")
    (folder / "generation_config.json").unlink()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    line = [Path(sys.executable).with_name("transformers"), "serve", folder, "--device", "cpu"]
    with subprocess.Popen([*line, "--host", "127.0.0.1", "--port", str(port)]) as server:
        try:
            for _ in range(600):
                assert server.poll() is None
                try:
                    httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False)
                    break
                except httpx.TransportError:
                    time.sleep(0.3)
            yield folder, f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def test_a_served_model_writes_what_it_writes_locally(served, tmp_path):
    folder, url = served
    documents = [document for document, _ in make_pairs(3, seed=5)]
    decode, summarisers = Decode(beams=1, max_tokens=6), []
    for kind in [
        {"kind": "causal", "pretrained": str(folder)},
        {"kind": "endpoint", "url": url, "model": str(folder)},
    ]:
        model = Model.model_validate(kind | {"prompt": "Shorten", "examples": 2})
        (out := tmp_path / model.kind).mkdir()
        save_untrained(model, toy_data(tmp_path).target, out)
        summarisers.append(model.load(out, "cpu"))
    local, remote = summarisers
    assert remote.summarise(documents, decode) == local.summarise(documents, decode)
    assert remote.problems(documents, decode) == ["cut off"] * 3
