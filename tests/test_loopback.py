"""With a proxy in the environment, nothing that is meant for this machine goes to it."""

import os
import sys
from pathlib import Path

import boto3
import httpx
import pytest
import requests
from mock_endpoint import serving
from websockets.proxy import get_proxy
from websockets.uri import parse_uri

from sumsift.core.isolation import isolated
from sumsift.core.loopback import is_loopback
from sumsift.models.decoding import Decode
from sumsift.models.endpoint.model import Endpoint

HOSTS = ["127.0.0.1", "localhost"]
if sys.platform == "linux":  # others answer at only one address of the range
    HOSTS.append("127.0.0.2")


@pytest.fixture
def proxy(monkeypatch):
    with serving() as server:
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
            monkeypatch.setenv(name, server.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "inner.example")
        monkeypatch.delenv("NO_PROXY", raising=False)
        yield server


def test_every_spelling_of_this_machine_is_known():
    own = [
        "127.9.8.7",
        "127.1",
        "[::1]",
        "[::ffff:127.0.0.1]",
        "0.0.0.0",
        "LOCALHOST.",
        "a.localhost",
    ]
    others = ["192.0.2.1", "localhost.example", "127.0.0.1.example", "[2001:db8::1]", "[broken"]
    assert [host for host in own + others if is_loopback(f"http://{host}:80/v1")] == own


@pytest.mark.parametrize("host", HOSTS)
def test_an_endpoint_is_reached_directly(proxy, host):
    with serving(host) as server:
        model = Endpoint(url=server.url, model="big").load(Path(), "cpu")
        assert model.summarise(["a b"], Decode()) == ["a b"]
    assert not proxy.headers


@pytest.mark.parametrize("host", HOSTS)
def test_so_are_the_servers_of_other_libraries_until_the_call_ends(proxy, monkeypatch, host):
    with serving(host) as server:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", server.url)
        before = dict(os.environ)
        with isolated():
            httpx.get(server.url)  # as Prefect does
            assert get_proxy(parse_uri(server.url.replace("http", "ws"))) is None  # for its events
            requests.get(server.url)  # as MLflow does
            keys = {"aws_access_key_id": "a", "aws_secret_access_key": "b"}
            s3 = boto3.Session(**keys).client("s3", "eu-west-1", endpoint_url=server.url)
            with pytest.raises(s3.exceptions.ClientError, match="404"):
                s3.list_buckets()
            assert "inner.example" in os.environ["no_proxy"]
    assert (len(server.headers), proxy.headers) == (3, [])
    assert os.environ == before
