import json
import re

import pytest
from small_experiment import ROOT
from topology import SECRETS, compose_config


@pytest.mark.parametrize("more", [[], ["compose.cuda.yaml"]])
def test_services_are_checked_and_published_only_on_loopback(more):
    services = json.loads(compose_config(*more).stdout)["services"]
    hosts = [port["host_ip"] for each in services.values() for port in each.get("ports", [])]
    assert hosts == ["127.0.0.1"] * 3
    assert all("healthcheck" in each or each["restart"] == "no" for each in services.values())

    stages = re.split(r"^FROM .* AS (\w+)$", (ROOT / "docker/Dockerfile").read_text(), flags=re.M)
    builders = [each for each in services.values() if "build" in each]
    images = {each["image"] for each in services.values() if each["image"].startswith("sumsift:")}
    assert sorted(each["image"] for each in builders) == sorted(images)  # each is built once
    targets = {each["image"]: each["build"]["target"] for each in builders}
    target = targets[services["gpu-worker"]["image"]]
    assert target == ("cuda" if more else "cpu")
    assert re.findall(r"^USER (.*)", stages[stages.index(target) + 1], re.M) == ["1000"]


@pytest.mark.parametrize("secret", SECRETS)
def test_there_is_no_default_password(secret):
    refused = compose_config(given={name: "given" for name in SECRETS if name != secret})
    assert refused.returncode
    assert secret in refused.stderr


def test_the_summariser_is_asked_for_by_its_profile_and_gets_its_token():
    given = SECRETS | {"COMPOSE_PROFILES": "serve", "MODEL": "/a/model", "SUMSIFT_TOKEN": "secret"}
    service = json.loads(compose_config(given=given).stdout)["services"]["summariser"]
    assert [port["host_ip"] for port in service["ports"]] == ["127.0.0.1"]
    assert service["environment"] == {"SUMSIFT_TOKEN": "secret"}
    [mount] = [each for each in service["volumes"] if each["target"] in service["command"]]
    assert (mount["source"], mount["read_only"]) == ("/a/model", True)
