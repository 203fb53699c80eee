"""Which Prefect server a command talks to.

Prefect reads its settings once, when it is first imported, so nothing imports it before this.
"""

import os
from pathlib import Path

from sumsift.errors import InputError
from sumsift.flows.services import daemon
from sumsift.flows.services.servers import bypass_proxy
from sumsift.flows.settings import HEARTBEAT


def connect(home: Path) -> bool:
    """To the user's server, or to that of `sumsift up`. False if there is neither."""
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    os.environ.update(HEARTBEAT)
    if os.environ.get("PREFECT_API_URL"):
        check_users_server()
        return True
    if (up := daemon.running(home)) and up.prefect:
        use_local_server(home, up.prefect)
        return True
    return False


def require_server(home: Path) -> None:
    if not connect(home):
        raise InputError("this needs Prefect's server. Run `sumsift up`, or set PREFECT_API_URL.")


def use_local_server(home: Path, address: str) -> None:
    bypass_proxy()
    os.environ.update(PREFECT_HOME=str(home / "prefect"), PREFECT_API_URL=f"{address}/api")


def check_users_server() -> None:
    from prefect import get_client

    try:
        with get_client(sync_client=True) as client:
            client.read_work_pools(limit=1)  # the health check would pass a wrong password
    except Exception as error:  # whose own message may quote the address
        status = getattr(getattr(error, "response", None), "status_code", type(error).__name__)
        raise InputError(
            f"Prefect at PREFECT_API_URL gave no usable answer ({status}). Check the address, its "
            "server and your credentials, or unset it, and sumsift starts its own."
        ) from None
