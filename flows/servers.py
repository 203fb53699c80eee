"""Prefect's and MLflow's servers, on loopback, for as long as a command needs them."""

import os
import socket
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path

import httpx
from filelock import FileLock

from sumsift.errors import InputError
from sumsift.flows.tether import tethered
from sumsift.storage.locations import ARTIFACTS, follow_move, tracking_uri

HOST = "127.0.0.1"
_START_SECONDS = 300


@contextmanager
def prefect_server(home: Path, port: int = 0, *, ui: bool = False) -> Iterator[str]:
    """A real server: Prefect's temporary one loses task runs and leaves an orphan."""
    port = _free_port(port)
    environment = {
        "PREFECT_HOME": str(home / "prefect"),
        "PREFECT_API_URL": f"http://{HOST}:{port}/api",
        "PREFECT_UI_STATIC_DIRECTORY": str(home / "prefect" / "ui"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    }
    command = ["prefect", "server", "start", "--ui" if ui else "--no-ui"]
    with _server(command, environment, port, "/api/health", home) as address:
        yield address


def prefect_pages(home: Path, port: int) -> AbstractContextManager[str]:
    if os.environ.get("PREFECT_API_URL"):
        return nullcontext("on your own server, at PREFECT_API_URL")
    return prefect_server(home, port, ui=True)


def mlflow_pages(home: Path, port: int) -> AbstractContextManager[str]:
    if tracking_uri(home).startswith("http"):
        return nullcontext("on your own server, at MLFLOW_TRACKING_URI")
    return mlflow_server(home, port)


@contextmanager
def mlflow_server(home: Path, port: int = 0) -> Iterator[str]:
    follow_move(home)
    command = ["mlflow", "server", "--backend-store-uri", tracking_uri(home)]
    command += ["--default-artifact-root", (home / ARTIFACTS).as_uri(), "--no-serve-artifacts"]
    command += ["--workers", "1"]  # with jobs off too, 450 MB instead of 3 GB
    environment = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with _server(command, environment, _free_port(port), "/health", home) as address:
        yield address


@contextmanager
def _server(
    command: Sequence[str], environment: Mapping[str, str], port: int, health: str, home: Path
) -> Iterator[str]:
    name, address = command[0], f"http://{HOST}:{port}"
    log = home / "logs" / f"{name}.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    # A proxy cannot reach this machine's loopback.
    others = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    os.environ["no_proxy"] = os.environ["NO_PROXY"] = f"{others},{HOST}" if others else HOST
    full = [sys.executable, "-P", "-m", *command, "--host", HOST, "--port", str(port)]
    with ExitStack() as stack:
        with FileLock(home / f"{name}.lock"):  # two servers that migrate one database both fail
            process = stack.enter_context(tethered(full, environment, log))
            deadline = time.monotonic() + _START_SECONDS
            while not _answers(address + health):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise InputError(f"the {name} server did not start. See {log} for the reason.")
                time.sleep(0.2)
        yield address


def _answers(address: str) -> bool:
    try:
        return httpx.get(address, timeout=5).is_success
    except httpx.TransportError:
        return False


def _free_port(wanted: int) -> int:
    try:
        with socket.create_server((HOST, wanted)) as listener:
            return int(listener.getsockname()[1])
    except OSError as error:
        raise InputError(f"port {wanted} cannot be used: {error.strerror}. Name another.") from None
