"""`sumsift serve` beside the model alone: one request, 16 clients, and a thousand mixed requests.

    python benchmarks/serving.py MODEL DOCUMENTS.parquet [--documents 32] [--requests 1000]

MODEL is an export. It needs an idle machine.
"""

import argparse
import json
import random
import re
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import polars as pl
import psutil

from sumsift.core.allocator import keep_freed_memory
from sumsift.inference.exported import ExportedModel
from sumsift.serving.app import MOST_BYTES

CLIENTS, ALONE, PARTS = 16, 8, 5
KINDS = {"good": 0.6, "bad": 0.2, "too large": 0.05, "abandoned": 0.15}


@contextmanager
def serving(model: Path) -> Iterator[tuple[httpx.Client, psutil.Process]]:
    line = [sys.executable, "-m", "sumsift", "serve", model, "--port", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://\S+", server.stdout.readline())[0]
            with httpx.Client(base_url=address, trust_env=False, timeout=None) as client:
                yield client, psutil.Process(server.pid)
        finally:
            server.send_signal(signal.SIGINT)


def ask(client: httpx.Client, document: str) -> str:
    reply = client.post("/summarize", json={"documents": [document]}).raise_for_status()
    return reply.json()["summaries"][0]["prediction"]


def timed(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def one_request(client: httpx.Client, model: Path, documents: list[str]) -> None:
    """The two take turns on each document, after a round in which their kernels are made."""
    keep_freed_memory()  # as the command does
    loaded, own, served = ExportedModel.load(model), 0.0, 0.0
    for document in documents:
        loaded.write([document]), ask(client, document)
        own += timed(loaded.write, [document])
        served += timed(ask, client, document)
    each = own / len(documents)
    print(f"One request takes {served / own:.2f} times the model's own {each:.2f} s.")


def many_clients(client: httpx.Client, documents: list[str]) -> None:
    written = {}

    def by(clients: int) -> None:
        with ThreadPoolExecutor(clients) as pool:
            written[clients] = list(pool.map(lambda it: ask(client, it), documents))

    gain = timed(by, 1) / timed(by, CLIENTS)
    same = sum(a == b for a, b in zip(*written.values(), strict=True))
    print(f"{CLIENTS} clients get {gain:.1f} times the throughput of one.")
    print(f"{same} of their {len(documents)} summaries are the same as alone.")


def mixed(client: httpx.Client, server: psutil.Process, documents: list[str], count: int) -> None:
    def request(number: int) -> tuple[str, object]:
        rng = random.Random(number)
        [kind] = rng.choices(list(KINDS), list(KINDS.values()))
        document = rng.choice(documents) + " " * (number % 50)  # so that few are the same
        if kind == "good":
            return kind, bool(ask(client, document))
        if kind == "abandoned":
            return kind, _abandon(client.base_url.port, document, rng)
        wrong = [7, document] if kind == "bad" else ["x" * MOST_BYTES]
        return kind, client.post("/summarize", json={"documents": wrong}).status_code

    outcomes, sizes = Counter(), []
    with ThreadPoolExecutor(CLIENTS) as pool:
        for part in range(PARTS):
            outcomes.update(pool.map(request, range(part, count, PARTS)))
            sizes.append(server.memory_info().rss)
    print(f"Of {count:,} requests: {dict(sorted(outcomes.items()))}")
    ratios = ", ".join(f"{size / sizes[0]:.3f}" for size in sizes)
    print(f"Memory after each fifth, against the first ({sizes[0] / 1e9:.2f} GB): {ratios}")


def _abandon(port: int, document: str, rng: random.Random) -> None:
    """Leave within the body, or just after it."""
    body = json.dumps({"documents": [document]})
    head = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    with socket.create_connection(("127.0.0.1", port)) as connection:
        sent = rng.choice([body, body, body[:10]])
        connection.sendall(f"POST /summarize HTTP/1.1\r\n{head}\r\n\r\n{sent}".encode())
        time.sleep(rng.random() / 10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("file", type=Path)
    parser.add_argument("--documents", type=int, default=2 * CLIENTS)
    parser.add_argument("--requests", type=int, default=1000)
    given = parser.parse_args()
    documents = pl.read_parquet(given.file)["document"].to_list()
    with serving(given.model) as (client, server):
        one_request(client, given.model, documents[:ALONE])
        many_clients(client, documents[: given.documents])
        if given.requests:
            mixed(client, server, documents, given.requests)


if __name__ == "__main__":
    main()
