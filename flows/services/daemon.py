"""`up` and `down`: the servers and workers of a home, in the background."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from filelock import FileLock
from pydantic import BaseModel

from sumsift.errors import InputError
from sumsift.storage.liveness import is_alive

_KEEPER = "sumsift.flows.services.supervisor"


class Wanted(BaseModel):
    pools: list[str]
    prefect_port: int | None
    mlflow_port: int | None


class Services(BaseModel):
    """An address is None where the server is the user's own, since that may hold a password."""

    keeper: int  # its process id
    pools: list[str]
    prefect: str | None
    mlflow: str | None


def note_in(home: Path) -> Path:
    return home / "up.json"


def running(home: Path) -> Services | None:
    with suppress(FileNotFoundError):  # they have just stopped
        if is_alive(note_in(home)):
            return Services.model_validate_json(note_in(home).read_bytes())
    return None


def start(home: Path, wanted: Wanted) -> tuple[Services, bool]:
    """The services once they are healthy, and whether they were started now."""
    log = home / "logs" / "up.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "starting.lock"):
        if found := running(home):
            return found, False
        module = [sys.executable, "-P", "-m", _KEEPER]
        with log.open("wb") as output:
            keeper = subprocess.Popen(
                [*module, str(home), wanted.model_dump_json()],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        try:
            while not (found := running(home)):
                if keeper.poll() is not None:
                    said = log.read_text(encoding="utf-8", errors="replace").splitlines()
                    raise InputError(said[-1] if keeper.returncode == 2 else f"see {log}.")
                time.sleep(0.2)
        except KeyboardInterrupt:
            keeper.terminate()
            raise
        return found, True


def stop(home: Path) -> bool:
    """Whether anything was running. It returns when all of it has ended."""
    if not running(home):
        return False
    with FileLock(home / "starting.lock"), suppress(psutil.NoSuchProcess):
        if found := running(home):
            keeper = psutil.Process(found.keeper) if psutil.pid_exists(found.keeper) else None
            if not (keeper and _KEEPER in keeper.cmdline()):
                raise InputError(f"{home} is up on another machine. Use `sumsift down` there.")
            keeper.terminate()
            while keeper.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.1)
    return True
