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

from sumsift.core.errors import InputError
from sumsift.flows.services import CPU, RUNS_AT_ONCE, servers
from sumsift.flows.services.connection import using_server
from sumsift.flows.services.daemon import Services, UpOptions, state_file
from sumsift.flows.services.deployments import deploy_missing, online_workers
from sumsift.flows.services.liveness import mark_killed_runs, watch_heartbeats
from sumsift.storage.liveness import mark_alive
from sumsift.storage.locations import is_served, tracking_uri

_ROUND_SECONDS = 2
# Prefect calls a worker offline after three missed heartbeats.
_WORKER = {"PREFECT_WORKER_QUERY_SECONDS": "2", "PREFECT_WORKER_HEARTBEAT_SECONDS": "10"}


class _Supervised:
    def __init__(self, start: Callable[[], AbstractContextManager[servers.Service]]) -> None:
        self._start, self._stack = start, ExitStack()
        self.service = self._stack.enter_context(start())

    def restart_if_dead(self) -> None:
        if self.service.process.poll() is not None:
            self.close()
            self.service = self._stack.enter_context(self._start())

    def close(self) -> None:
        self._stack.close()


def supervise(home: Path, options: UpOptions) -> None:
    os.environ["SUMSIFT_HOME"] = str(home)
    if os.environ.get("MLFLOW_TRACKING_URI"):
        os.environ["MLFLOW_TRACKING_URI"] = tracking_uri(home)
    with ExitStack() as stack:
        supervised: list[_Supervised] = []

        def start(
            service: Callable[..., AbstractContextManager[servers.Service]], how: object
        ) -> str:
            supervised.append(_Supervised(partial(service, home, how)))
            stack.callback(supervised[-1].close)
            return supervised[-1].service.address

        prefect = mlflow = None
        if not os.environ.get("PREFECT_API_URL"):
            port = servers.choose_port(options.prefect_port, servers.PREFECT_PORT)
            prefect = start(partial(servers.prefect_server, ui=True), port)
            os.environ.update(servers.prefect_environment(home, prefect))  # for the workers
        stack.enter_context(using_server(prefect))
        if CPU in options.pools and not is_served(home):
            port = servers.choose_port(options.mlflow_port, servers.MLFLOW_PORT)
            mlflow = start(servers.mlflow_server, port)
        deploy_missing()
        watch_heartbeats()
        stack.callback(_log_errors, partial(mark_killed_runs, home))  # once workers have gone
        for pool in options.pools:
            start(_worker, pool)
        services = Services(pid=os.getpid(), pools=options.pools, prefect=prefect, mlflow=mlflow)
        with mark_alive(state_file(home), services.model_dump_json()):
            while True:
                for each in supervised:
                    _log_errors(each.restart_if_dead)
                _log_errors(partial(mark_killed_runs, home))
                time.sleep(_ROUND_SECONDS)


@contextmanager
def _worker(home: Path, pool: str) -> Iterator[servers.Service]:
    name = f"sumsift-{pool}-{uuid.uuid4().hex[:6]}"
    command = ["prefect", "worker", "start", "--pool", pool, "--name", name]
    command += ["--limit", str(RUNS_AT_ONCE[pool]), "--install-policy", "never"]
    log = home / "logs" / f"{pool}-worker.log"
    with servers.started(command, _WORKER, log, lambda: name in online_workers(pool)) as process:
        yield servers.Service(name, process)


def _log_errors(action: Callable[[], None]) -> None:
    try:
        action()
    except Exception as error:  # a server that is down may be back by the next round
        reason = error if isinstance(error, InputError) else type(error).__name__
        print(time.ctime(), reason, file=sys.stderr, flush=True)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            supervise(Path(sys.argv[1]), UpOptions.model_validate_json(sys.argv[2]))
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
