"""The connection to Prefect: the user's server, that of `sumsift up`, or one for this run."""

import logging
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from prefect import get_client
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker, PrefectConsoleHandler
from prefect.settings import temporary_settings

from sumsift.core.errors import InputError
from sumsift.core.loopback import bypass_proxy
from sumsift.flows.services import daemon, servers
from sumsift.flows.services.deployments import HEARTBEAT

CONSOLE_LEVEL = "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"
_DRAIN_SECONDS = 2

log = logging.getLogger(__name__)


@contextmanager
def connected(home: Path, *, may_start: bool = True) -> Iterator[bool]:
    """Point Prefect at a server. Yields whether it is a temporary one."""
    with ExitStack() as stack:
        stack.enter_context(_quiet_console())
        address = None
        is_temporary = False
        if not os.environ.get("PREFECT_API_URL"):
            address = up.prefect if (up := daemon.running(home)) else None
            if is_temporary := not address:
                if not may_start:
                    fix = "Run `sumsift up`, or set PREFECT_API_URL."
                    raise InputError(f"this needs Prefect's server. {fix}")
                log.info("Starting a Prefect server.")
                address = stack.enter_context(servers.prefect_server(home)).address
        stack.enter_context(using_server(address))
        yield is_temporary


@contextmanager
def using_server(address: str | None) -> Iterator[None]:
    """Prefect's settings for a server on loopback, or without an address, for the user's own."""
    settings: dict[Any, Any] = {"flows.heartbeat_frequency": int(*HEARTBEAT.values())}
    if address:
        bypass_proxy(address)
        settings |= {"api.url": f"{address}/api", "api.key": None}
    else:
        settings["api.url"] = os.environ["PREFECT_API_URL"]  # which may be newer than the import
    _drain()
    with temporary_settings(settings):
        if not address:
            _check_users_server()
        try:
            yield
        finally:
            _drain()


def console_level() -> str:
    return os.environ.get(CONSOLE_LEVEL, "CRITICAL")


@contextmanager
def _quiet_console() -> Iterator[None]:
    """Prefect would print every change of state, and a traceback for every failure."""
    least = logging.getLevelNamesMapping()[console_level()]

    def is_shown(record: logging.LogRecord) -> bool:
        return record.levelno >= least or record.name.startswith("sumsift")

    with ExitStack() as stack:
        stack.callback(setattr, logging, "raiseExceptions", logging.raiseExceptions)
        logging.raiseExceptions = False  # or each log that the server refuses prints a traceback
        on_root = [h for h in logging.getLogger().handlers if isinstance(h, PrefectConsoleHandler)]
        for handler in [*on_root, *logging.getLogger("prefect._internal").handlers]:
            handler.addFilter(is_shown)
            stack.callback(handler.removeFilter, is_shown)
        yield


def _drain() -> None:
    """Send the queued events and logs, and end their workers, which keep their first server."""
    with ThreadPoolExecutor(1) as thread:  # beside a running event loop, these would not wait
        for worker in (EventsWorker, APILogWorker):
            thread.submit(worker.drain_all, _DRAIN_SECONDS).result()


def _check_users_server() -> None:
    try:
        with get_client(sync_client=True) as client:
            client.read_work_pools(limit=1)  # the health check would pass a wrong password
    except Exception as error:  # whose own message may quote the address
        status = getattr(getattr(error, "response", None), "status_code", type(error).__name__)
        raise InputError(
            f"Prefect at PREFECT_API_URL gave no usable answer ({status}). Check the address, its "
            "server and your credentials, or unset it, and sumsift starts its own."
        ) from None
