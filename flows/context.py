"""The context of every flow run: it shows that the run is alive, and sends its log to Prefect."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from prefect import get_run_logger
from prefect.runtime import flow_run

from sumsift.core import progress
from sumsift.core.allocator import keep_freed_memory
from sumsift.core.loopback import bypass_proxy
from sumsift.flows.services.liveness import watch_heartbeats
from sumsift.storage.liveness import mark_alive, run_marker

log = logging.getLogger("sumsift")


@contextmanager
def run_context(home: Path) -> Iterator[None]:
    with ExitStack() as stack:
        stack.enter_context(mark_alive(run_marker(home, str(flow_run.id))))
        if "PREFECT__FLOW_RUN_ID" in os.environ:  # on a worker; otherwise these are the caller's
            keep_freed_memory()
            bypass_proxy()
            watch_heartbeats()
            log.addHandler(_ToPrefect())
            log.setLevel(logging.DEBUG)
            log.propagate = False
            stack.enter_context(progress.shown_by(progress.as_lines(log.info)))
        yield


class _ToPrefect(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._run_log = get_run_logger()

    def emit(self, record: logging.LogRecord) -> None:
        self._run_log.log(max(record.levelno, logging.INFO), record.getMessage())
