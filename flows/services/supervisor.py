"""The process behind `sumsift up`. It restarts a service that dies, and none outlives it."""

import os
import signal
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from sumsift.errors import InputError
from sumsift.flows.services import servers
from sumsift.flows.services.connection import check_users_server, use_local_server
from sumsift.flows.services.daemon import Services, Wanted, note_in
from sumsift.flows.settings import CPU, RUNS_AT_ONCE
from sumsift.storage.liveness import mark_alive
from sumsift.storage.locations import is_served, tracking_uri

_ROUND_SECONDS = 2
# Prefect calls a worker offline after three missed heartbeats.
_WORKER = {"PREFECT_WORKER_QUERY_SECONDS": "2", "PREFECT_WORKER_HEARTBEAT_SECONDS": "10"}


class _Kept:
    def __init__(self, start: Callable[[], AbstractContextManager[servers.Service]]) -> None:
        self._start, self._stack = start, ExitStack()
        self.service = self._stack.enter_context(start())

    def revive(self) -> None:
        if self.service.process.poll() is not None:
            self.close()
            self.service = self._stack.enter_context(self._start())

    def close(self) -> None:
        self._stack.close()


def keep(home: Path, wanted: Wanted) -> None:
    os.environ["SUMSIFT_HOME"] = str(home)
    if os.environ.get("MLFLOW_TRACKING_URI"):
        os.environ["MLFLOW_TRACKING_URI"] = tracking_uri(home)
    with ExitStack() as stack:
        kept: list[_Kept] = []

        def start(
            service: Callable[..., AbstractContextManager[servers.Service]], how: object
        ) -> str:
            kept.append(_Kept(partial(service, home, how)))
            stack.callback(kept[-1].close)
            return kept[-1].service.address

        prefect = mlflow = None
        if os.environ.get("PREFECT_API_URL"):
            check_users_server()
        else:
            port = servers.choose_port(wanted.prefect_port, servers.PREFECT_PORT)
            use_local_server(home, prefect := start(partial(servers.prefect_server, ui=True), port))
        if CPU in wanted.pools and not is_served(home):
            port = servers.choose_port(wanted.mlflow_port, servers.MLFLOW_PORT)
            mlflow = start(servers.mlflow_server, port)

        from sumsift.flows.services.crashes import mark_killed_runs, watch_heartbeats
        from sumsift.flows.services.deployments import deploy_missing

        deploy_missing()
        watch_heartbeats()
        stack.callback(_despite_faults, partial(mark_killed_runs, home))  # once workers have gone
        for pool in wanted.pools:
            start(_worker, pool)
        services = Services(keeper=os.getpid(), pools=wanted.pools, prefect=prefect, mlflow=mlflow)
        with mark_alive(note_in(home), services.model_dump_json()):
            while True:
                for each in kept:
                    _despite_faults(each.revive)
                _despite_faults(partial(mark_killed_runs, home))
                time.sleep(_ROUND_SECONDS)


@contextmanager
def _worker(home: Path, pool: str) -> Iterator[servers.Service]:
    from sumsift.flows.services.deployments import online_workers

    name = f"sumsift-{pool}-{uuid.uuid4().hex[:6]}"
    command = ["prefect", "worker", "start", "--pool", pool, "--name", name]
    command += ["--limit", str(RUNS_AT_ONCE[pool]), "--install-policy", "never"]
    log = home / "logs" / f"{pool}-worker.log"
    with servers.started(command, _WORKER, log, lambda: name in online_workers(pool)) as process:
        yield servers.Service(name, process)


def _despite_faults(chore: Callable[[], None]) -> None:
    try:
        chore()
    except Exception as error:  # a server that is down may be back by the next round
        reason = error if isinstance(error, InputError) else type(error).__name__
        print(time.ctime(), reason, file=sys.stderr, flush=True)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            keep(Path(sys.argv[1]), Wanted.model_validate_json(sys.argv[2]))
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
