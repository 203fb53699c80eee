"""The endpoint against `transformers serve`, with a tiny real model."""

import os
import socket
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import httpx
import pytest
from tiny_causal import make_causal
from tiny_seq2seq import make_pairs
from training_runs import save_untrained, toy_data

from sumsift.core.errors import InputError
from sumsift.models.base import Model
from sumsift.models.causal.chat import Chat
from sumsift.models.decoding import Decode
from sumsift.models.endpoint.client import Client
from sumsift.models.endpoint.model import Endpoint

pytestmark = pytest.mark.slow

BRIEF = Decode(max_tokens=6)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The folder of a model, and the address that serves it."""
    folder = make_causal(tmp_path_factory.mktemp("served") / "llama", context=1024)
    (folder / "generation_config.json").unlink()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    line = [Path(sys.executable).with_name("transformers"), "serve", folder, "--device", "cpu"]
    line += ["--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(line, env=os.environ | {"HF_HUB_OFFLINE": "1"}) as server:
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


def summariser(served, **settings):
    folder, url = served
    return Endpoint(**{"url": url, "model": str(folder)} | settings).load(Path(), "cpu")


def test_a_long_prompt_that_is_read_whole_is_not_taken_for_a_cut_one(served):
    chat = Chat.load(str(served[0]))
    size = chat.size([{"role": "user", "content": "Shorten\n\na"}])
    documents = ["a" + "?" * (512 - size)]  # a round length, as a cut prompt has
    model = summariser(served, prompt="Shorten")
    assert model.problems(documents, BRIEF) == ["cut off"]


def test_a_document_past_the_context_stops_no_other(served):
    problems = summariser(served).problems(["a" + "?" * 2000, "the town"], BRIEF)
    assert problems == ["over the context", "cut off"]


def test_mistakes_are_named_in_the_servers_words_and_no_document_is_quoted(served):
    with pytest.raises(InputError, match=r"answered 422: .*Unexpected fields.*top_q"):
        summariser(served, request={"top_q": 1}).summarise(["zebra"], BRIEF)
    with pytest.raises(InputError, match=r"answered 400: .*another") as raised:
        summariser(served, model="another").summarise(["zebra"], BRIEF)
    assert "zebra" not in str(raised.value)


def test_an_address_without_v1_is_named(served):
    folder, url = served
    short = Endpoint(url=url.removesuffix("/v1"), model=str(folder))
    with closing(Client(short)) as client, pytest.raises(InputError, match=f"Give {url}"):
        client.models()
