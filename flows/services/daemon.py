"""`up` and `down`: the servers and workers of a home, in the background."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from filelock import FileLock
from pydantic import AliasChoices, BaseModel, Field

from sumsift.core.errors import InputError
from sumsift.flows.services.child_process import OWN_GROUP
from sumsift.storage.liveness import is_alive

_SUPERVISOR = "sumsift.flows.services.supervisor"


class UpOptions(BaseModel):
    pools: list[str]
    prefect_port: int | None
    mlflow_port: int | None


class Services(BaseModel):
    """What is up. The address of a user's own server is None, since it may hold a password."""

    pid: int = Field(validation_alias=AliasChoices("pid", "keeper"))  # of the supervisor
    pools: list[str]
    prefect: str | None
    mlflow: str | None


def state_file(home: Path) -> Path:
    return home / "up.json"


def running(home: Path) -> Services | None:
    with suppress(FileNotFoundError):  # they have just stopped
        if is_alive(state_file(home)):
            return Services.model_validate_json(state_file(home).read_bytes())
    return None


def start(home: Path, options: UpOptions) -> tuple[Services, bool]:
    """The services once they are healthy, and whether they were started now."""
    log = home / "logs" / "up.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "starting.lock"):
        if found := running(home):
            return found, False
        module = [sys.executable, "-P", "-m", _SUPERVISOR]
        with log.open("wb") as output:
            supervisor = subprocess.Popen(
                [*module, str(home), options.model_dump_json()],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                **OWN_GROUP,
            )
        try:
            while not (found := running(home)):
                if supervisor.poll() is not None:
                    said = log.read_text(encoding="utf-8", errors="replace").splitlines()
                    raise InputError(said[-1] if supervisor.returncode == 2 else f"see {log}.")
                time.sleep(0.2)
        except KeyboardInterrupt:
            supervisor.terminate()
            raise
        return found, True


def stop(home: Path) -> bool:
    """Stop the services and wait until they have ended. False if none was running."""
    if not running(home):
        return False
    with FileLock(home / "starting.lock"), suppress(psutil.NoSuchProcess):
        if found := running(home):
            supervisor = psutil.Process(found.pid) if psutil.pid_exists(found.pid) else None
            if not (supervisor and _SUPERVISOR in supervisor.cmdline()):
                raise InputError(f"{home} is up on another machine. Use `sumsift down` there.")
            supervisor.terminate()
            while supervisor.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.1)
    return True
