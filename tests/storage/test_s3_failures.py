"""The store on S3, against a small server that holds its objects in memory and can misbehave."""

import socket
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qs, urlsplit

import pytest

from sumsift.core.errors import InputError, UnavailableError
from sumsift.storage.manifest import Recipe
from sumsift.storage.store import Store

RECIPE = Recipe(settings={"kind": "test"}, inputs={})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        objects, url = self.server.objects, urlsplit(self.path)
        if not url.path.startswith("/bucket"):
            self.answer(404, b"<Error><Code>NoSuchBucket</Code></Error>")
        elif url.query:
            [prefix] = parse_qs(url.query)["prefix"]
            listed = "".join(
                f"<Contents><Key>{key}</Key><ETag>1</ETag><Size>{len(content)}</Size></Contents>"
                for key, content in objects.items()
                if key.startswith(prefix)
            )
            self.answer(200, f"<ListBucketResult>{listed}</ListBucketResult>".encode())
        elif self.key not in objects:
            self.answer(404, b"<Error><Code>NoSuchKey</Code></Error>")
        elif self.server.failure == "time-out" and self.command == "GET":
            self.answer(400, b"<Error><Code>RequestTimeout</Code></Error>")
        else:
            self.answer(200, objects[self.key], sent=2 if self.server.failure else None)

    def do_HEAD(self):
        self.answer(200, self.server.objects[self.key], sent=0)

    def do_PUT(self):
        self.server.objects[self.key] = self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(200, b"")

    @property
    def key(self):
        return self.path.removeprefix("/bucket/")

    def answer(self, status, body, sent=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:sent])


@pytest.fixture
def server(tmp_path, monkeypatch):
    """It holds one artifact, with the file `file`."""

    def make(out, checkpoints):
        (out / "file").write_text("content")
        return {}

    local = Store(tmp_path / "builder")
    local.obtain(RECIPE, make)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.objects = {name: local.backend.read(name) for name in local.backend.sizes("")}
        server.failure = None
        for name, value in {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}",
            "AWS_ACCESS_KEY_ID": "key",
            "AWS_SECRET_ACCESS_KEY": "secret",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_MAX_ATTEMPTS": "1",
            "no_proxy": "127.0.0.1",
        }.items():
            monkeypatch.setenv(name, value)
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def store(home, server):
    return Store(home, "s3://bucket")


@pytest.mark.parametrize("failure", ["cut short", "time-out"])
def test_a_broken_download_may_be_retried_and_leaves_nothing(store, server, failure):
    artifact = store.find(RECIPE.key)
    server.failure = failure
    for read in (lambda: store.find(RECIPE.key), lambda: artifact.folder):
        with pytest.raises(UnavailableError) as raised:
            read()
        assert "keys" not in str(raised.value)
    server.failure = None
    assert (artifact.folder / "file").read_text() == "content"


def test_a_damaged_local_copy_is_downloaded_again(store):
    (store.find(RECIPE.key).folder / "file").write_text("CONTENT")
    assert (store.find(RECIPE.key).folder / "file").read_text() == "content"


def test_a_damaged_object_is_never_used_and_every_machine_learns_of_it(store, server, tmp_path):
    artifact = store.find(RECIPE.key)
    server.objects[f"{artifact.key}/{artifact.manifest.build}/file"] = b"CONTENT"
    with pytest.raises(InputError, match="damaged in the store: file has changed"):
        _ = artifact.folder
    other = Store(tmp_path / "other", store.bucket)
    assert (other.find(RECIPE.key), other.damage(RECIPE.key)) == (None, "a file has changed")


def test_a_missing_bucket_is_neither_an_empty_store_nor_a_busy_lock(server, home):
    store = Store(home, "s3://misspelt")
    with pytest.raises(InputError, match="NoSuchBucket"):
        store.find(RECIPE.key)
    with pytest.raises(InputError, match="NoSuchBucket"), store.backend.locked("a", wait=False):
        pass


def test_a_server_that_no_proxy_names_is_reached_directly(store, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert (store.find(RECIPE.key).folder / "file").read_text() == "content"
