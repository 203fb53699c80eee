import boto3
import pytest
from topology import Topology


@pytest.fixture(scope="package")
def topology(tmp_path_factory):
    with Topology(tmp_path_factory.mktemp("services")) as topology:
        topology.start_s3()
        topology.start("bucket")
        yield topology


@pytest.fixture
def bucket(home, topology, monkeypatch):
    """A client of the bucket `sumsift`, whose keys are in the environment."""
    for name, value in topology.environment("bucket").items():
        if name.startswith(("AWS_", "no_proxy")):
            monkeypatch.setenv(name, value)
    return boto3.Session().resource("s3").Bucket("sumsift")
