"""Downloads that break off, against a stand-in for S3 on the loopback interface."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from sumsift.core import s3
from sumsift.core.errors import InputError, UnavailableError

CONTENT = b"text,summary\nIt rained.,Rain\n"
ADDRESS = s3.Address("bucket", "a.csv")


class Bucket(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.answer(200, len(CONTENT))

    def do_GET(self):
        match self.server.faults.pop(0) if self.server.faults else None:
            case None:
                self.answer(200, len(CONTENT), CONTENT)
            case "cut":
                self.answer(200, len(CONTENT), CONTENT[:5])
            case status, code:
                body = f"<Error><Code>{code}</Code></Error>".encode()
                self.answer(status, len(body), body)

    def answer(self, status, length, body=b""):
        self.send_response(status)
        self.send_header("Content-Length", str(length))
        self.send_header("ETag", '"tag"')
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *words):
        pass


@pytest.fixture
def faults(monkeypatch):
    """What the next downloads meet."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Bucket) as server:
        server.faults = []
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_MAX_ATTEMPTS": "1",
            "no_proxy": "127.0.0.1",
        }
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        monkeypatch.delenv("AWS_ENDPOINT_URL_S3", raising=False)
        yield server.faults
        server.shutdown()


def test_a_download_that_breaks_off_is_started_again(faults, tmp_path):
    faults += ["cut", "cut"]
    s3.download(ADDRESS, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes() == CONTENT


@pytest.mark.parametrize("fault", ["cut", (400, "RequestTimeout")])
def test_one_that_keeps_failing_is_transient_and_leaves_no_file(faults, tmp_path, fault):
    faults += [fault] * 20
    with pytest.raises(UnavailableError) as raised:
        s3.download(ADDRESS, tmp_path / "out" / "a.csv")
    assert "keys" not in str(raised.value)
    assert not list((tmp_path / "out").iterdir())


def test_a_body_that_breaks_off_is_transient(faults):
    faults.append("cut")
    with pytest.raises(UnavailableError, match="broke off"), s3.session(ADDRESS) as client:
        client.get_object(Bucket=ADDRESS.bucket, Key=ADDRESS.key)["Body"].read()


def test_a_refusal_is_not_transient(faults, tmp_path):
    faults.append((403, "AccessDenied"))
    with pytest.raises(InputError, match="your keys") as raised:
        s3.download(ADDRESS, tmp_path / "a.csv")
    assert not isinstance(raised.value, UnavailableError)
