"""hf:// addresses, against a stand-in for the Hub on the loopback interface."""

import hashlib
import json
import socket
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import unquote, urlsplit

import pytest
from huggingface_hub import constants
from huggingface_hub.utils import _cache_assets

from sumsift.core.errors import InputError
from sumsift.corpus.discovery.parts import list_parts

COMMIT = "c0ffee" + "0" * 34
FILES = {
    "README.md": b"About",
    ".gitattributes": b"",
    "data/train-00000.jsonl": b'{"text": "It rained.", "summary": "Rain"}\n',
    "data/test.csv": b"text,summary\nIt snowed.,Snow\n",
}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def do_HEAD(self):
        path = unquote(urlsplit(self.path).path)
        self.server.asked.append(path)
        if (file := path.removeprefix(f"/datasets/acme/news/resolve/{COMMIT}/")) in FILES:
            tag = hashlib.sha1(FILES[file]).hexdigest()
            return self.answer(200, FILES[file], {"ETag": tag, "X-Repo-Commit": COMMIT})
        if path == f"/api/datasets/acme/news/tree/{COMMIT}":
            tree = [{"type": "file", "path": f, "size": 1, "oid": "0"} for f in FILES]
            tree.append({"type": "directory", "path": "data", "oid": "0"})
            return self.answer(200, json.dumps(tree).encode(), {})
        revision = path.removeprefix("/api/datasets/acme/news/revision/")
        if revision in ("main", "refs/convert/parquet", COMMIT):
            # The Hub cuts this list short.
            info = {"id": "acme/news", "sha": COMMIT, "siblings": [{"rfilename": "README.md"}]}
            return self.answer(200, json.dumps(info).encode(), {})
        code = "RepoNotFound" if revision == path else "RevisionNotFound"
        return self.answer(404, b"", {"X-Error-Code": code})

    def answer(self, status, body, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        return body

    def log_message(self, *words):
        pass


def only(address, look_up=socket.getaddrinfo):
    def guarded(host, port, *rest, **options):
        assert (host, port) == address, "a request missed the stand-in"
        return look_up(host, port, *rest, **options)

    return guarded


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked = []
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("HF_ENDPOINT", endpoint)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        # The library derives these two from HF_ENDPOINT on import, which has already happened.
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(socket, "getaddrinfo", only(server.server_address))
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(_cache_assets, "HF_ASSETS_CACHE", tmp_path / "assets")
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        yield server
        server.shutdown()


@pytest.mark.parametrize("revision", ["main", "refs/convert/parquet"])
def test_listing_pins_the_commit_and_downloads_nothing(hub, revision):
    test, train = list_parts(f"hf://datasets/acme/news@{revision}")
    assert (train.name, train.split, test.split) == ("news/data/train-00000", "train", "test")
    assert test.location == f"hf://datasets/acme/news@{COMMIT}/data/test.csv"
    assert test.files() == []
    assert {"commit": COMMIT, "path": "data/test.csv"}.items() <= test.identity().items()
    assert not any("/resolve/" in path for path in hub.asked)


def test_a_folder_within_the_data_set(hub):
    parts = list_parts("hf://datasets/acme/news@main/data/")
    assert [part.name for part in parts] == ["data/test", "data/train-00000"]


def test_a_file_is_downloaded_once(hub, pairs_in):
    address = "hf://datasets/acme/news@main/data/test.csv"
    assert pairs_in(address) == [("It snowed.", "Snow")]
    hub.asked.clear()
    assert pairs_in(address) == [("It snowed.", "Snow")]
    assert not any("/resolve/" in path for path in hub.asked)


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("acme/news", "@REVISION"),
        ("acme/news@v9", "no revision 'v9'"),
        ("acme/olds@main", "not found.*HF_TOKEN"),
        ("acme/news@main/dat", "does not exist.*README.md, data"),
    ],
)
def test_refusals(hub, address, message):
    with pytest.raises(InputError, match=message):
        list_parts(f"hf://datasets/{address}")


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("**/*.csv", ["news/data/test"]),
        ("data/tr*", ["data/train-00000"]),
        ("d*", ["news/data/test", "news/data/train-00000"]),
    ],
)
def test_patterns(hub, pattern, names):
    assert [part.name for part in list_parts(f"hf://datasets/acme/news@main/{pattern}")] == names


@pytest.mark.parametrize("path", ["", "/data/test.csv"])
def test_a_commit_that_was_read_needs_no_network(hub, whole, path):
    rows = whole(f"hf://datasets/acme/news@{COMMIT}{path}")
    hub.asked.clear()
    assert whole(f"hf://datasets/acme/news@{COMMIT}{path}").equals(rows)
    assert not hub.asked
