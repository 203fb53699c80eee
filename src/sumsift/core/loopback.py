"""Addresses on this machine, which no request reaches through a proxy."""

import os
import socket
from contextlib import suppress
from ipaddress import IPv6Address, ip_address
from urllib.parse import urlsplit

_USUAL_HOSTS = ("localhost", "127.0.0.1", "::1")


def is_loopback(url: str) -> bool:
    """Whether it is an HTTP address on this machine, such as 127.0.0.2, [::1] or 0.0.0.0."""
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").rstrip(".")
        if parts.scheme not in ("http", "https"):
            return False
        if host.rpartition(".")[2] == "localhost":
            return True
        with suppress(OSError):
            host = socket.inet_ntoa(socket.inet_aton(host))  # 127.1 is 127.0.0.1
        address = ip_address(host)
    except ValueError:
        return False
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address
    return address.is_loopback or address.is_unspecified


def bypass_proxy(*urls: str) -> None:
    """Add loopback to `no_proxy`, which the clients of Prefect, MLflow, S3 and the hub all read.

    Most of them take no ranges, so each loopback host that a variable or `urls` names is listed.
    """
    named = [
        str(urlsplit(url).hostname) for url in (*urls, *os.environ.values()) if is_loopback(url)
    ]
    has_proxy = any(name.lower().endswith("_proxy") for name in os.environ)
    given = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
    # Set without need, the variable would switch off the system's proxy on macOS and Windows.
    if not (named or has_proxy):
        return
    hosts = filter(None, dict.fromkeys([*given.split(","), *_USUAL_HOSTS, *named]))
    os.environ["no_proxy"] = os.environ["NO_PROXY"] = given if given == "*" else ",".join(hosts)
