"""Exports to put to work, and servers of them."""

import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from threading import Event, Thread

import httpx

from sumsift.inference.exported import Written
from sumsift.serving.answers import Answerer
from sumsift.serving.app import create_app
from sumsift.serving.batching import Batcher
from sumsift.serving.server import listening, running


class Shouting:
    """Stands in for an export where a test must hold the model up. It fails on "boom"."""

    def __init__(self):
        self.batches, self.may_go = [], Event()
        self.may_go.set()

    def write(self, documents):
        self.batches.append(documents)
        assert self.may_go.wait(60)
        for document in documents:
            if "boom" in document:
                raise KeyError(document)
        return [Written(document.upper() or None) for document in documents]

    def unread(self, documents):
        return 0, "", 0

    def unknown_characters(self, document):
        return []


@contextmanager
def in_threads(model, token=""):
    """A client of the real app and uvicorn, in this process."""
    answerer, hosts = Answerer(model), ["localhost", "127.0.0.1"]
    batcher = Batcher(answerer, 4, 8)
    app = create_app(batcher, answerer.prepare_check, "notes", lambda: False, hosts, token)
    worker = Thread(target=batcher.run)
    with listening("127.0.0.1", 0, token) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with running(app, listener), client_of(address) as client:
            worker.start()
            try:
                yield client
            finally:
                batcher.close()
                worker.join()


@contextmanager
def by_command(*words, **environment):
    """A client of `sumsift serve`. Ctrl-C must then end it at once, and in silence."""
    line = [sys.executable, "-m", "sumsift", *map(str, words), "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(line, env=os.environ | environment, **pipes) as process:
        try:
            said = next(line for line in process.stdout if line != "Device: cpu\n")
            with client_of(re.search(r"Serving .* at (\S+)", said)[1]) as client:
                yield client
            process.send_signal(signal.SIGINT)
            assert (process.wait(timeout=60), process.stdout.read()) == (0, "")
        finally:
            process.kill()


def client_of(address):
    return httpx.Client(base_url=address, trust_env=False, timeout=120)


def predictions(client, documents):
    reply = client.post("/summarize", json={"documents": documents}).raise_for_status()
    return [each["prediction"] for each in reply.json()["summaries"]]


def from_card(folder):
    """The function that the card's lines of plain transformers define."""
    [code] = re.findall(r"```python\n(.*?)\n```", (folder / "README.md").read_text("utf-8"), re.S)
    assert "sumsift" not in code
    exec(code.replace("THIS_FOLDER", str(folder)), names := {})
    return names["summarize"]
