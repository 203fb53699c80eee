"""Prefect's and MLflow's servers, on loopback, for as long as they are needed."""

import socket
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from subprocess import Popen
from typing import NamedTuple

import httpx
from filelock import FileLock

from sumsift.core import disk
from sumsift.core.errors import InputError
from sumsift.flows.services.child_process import child_process
from sumsift.storage.locations import ARTIFACTS, tracking_uri

HOST, PREFECT_PORT, MLFLOW_PORT = "127.0.0.1", 4200, 5000
_START_SECONDS = 300


class Service(NamedTuple):
    address: str  # or a worker's name
    process: "Popen[bytes]"


def prefect_server(
    home: Path, port: int = 0, *, ui: bool = False
) -> AbstractContextManager[Service]:
    """Prefect's full server. Its ephemeral one loses task runs and leaves an orphan."""
    port = _free_port(port)
    environment = prefect_environment(home, f"http://{HOST}:{port}") | {
        "PREFECT_UI_STATIC_DIRECTORY": str(home / "prefect" / "ui"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    }
    command = ["prefect", "server", "start", "--ui" if ui else "--no-ui"]
    return _server(command, environment, port, "/api/health", home)


def prefect_environment(home: Path, address: str) -> dict[str, str]:
    return {"PREFECT_HOME": str(home / "prefect"), "PREFECT_API_URL": f"{address}/api"}


def mlflow_server(home: Path, port: int = 0) -> AbstractContextManager[Service]:
    from sumsift.storage.mlflow.client import follow_home  # MLflow is slow to import

    follow_home(home)
    command = ["mlflow", "server", "--workers", "1"]  # with jobs off too, 450 MB instead of 3 GB
    command += ["--default-artifact-root", (home / ARTIFACTS).as_uri(), "--no-serve-artifacts"]
    environment = {
        "MLFLOW_BACKEND_STORE_URI": tracking_uri(home),  # as an argument, `ps` would show it
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    return _server(command, environment, _free_port(port), "/health", home)


def choose_port(given: int | None, usual: int) -> int:
    """Unless one is given, the usual port if it is free, and any other if not."""
    if given is None:
        with suppress(InputError):
            return _free_port(usual)
    return _free_port(given or 0)


@contextmanager
def started(
    module: Sequence[str], environment: Mapping[str, str], log: Path, is_healthy: Callable[[], bool]
) -> Iterator["Popen[bytes]"]:
    log.parent.mkdir(parents=True, exist_ok=True)
    with child_process([sys.executable, "-P", "-m", *module], environment, log) as process:
        deadline = time.monotonic() + _START_SECONDS
        while not is_healthy():
            if process.poll() is not None or time.monotonic() > deadline:
                if disk.is_full(log.parent):
                    raise disk.disk_full(log.parent.parent)
                raise InputError(f"the {' '.join(module[:2])} did not start. {log} says why.")
            time.sleep(0.2)
        yield process


@contextmanager
def _server(
    command: Sequence[str], environment: Mapping[str, str], port: int, health: str, home: Path
) -> Iterator[Service]:
    name, address = command[0], f"http://{HOST}:{port}"
    full, log = [*command, "--host", HOST, "--port", str(port)], home / "logs" / f"{name}.log"
    home.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        with FileLock(home / f"{name}.lock"):  # two servers that migrate one database both fail
            server = started(full, environment, log, lambda: _answers(address + health))
            process = stack.enter_context(server)
        yield Service(address, process)


def _answers(address: str) -> bool:
    try:
        return httpx.get(address, timeout=5, trust_env=False).is_success
    except httpx.TransportError:
        return False


def _free_port(wanted: int) -> int:
    try:
        with socket.create_server((HOST, wanted)) as listener:
            return int(listener.getsockname()[1])
    except OSError as error:
        raise InputError(f"port {wanted} cannot be used: {error.strerror}. Name another.") from None
