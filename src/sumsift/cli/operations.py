"""The commands of whoever operates sumsift: servers, schedules and the store."""

import os
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from sumsift.cli.display import say, warn
from sumsift.core.errors import InputError, suggest
from sumsift.core.home import made_private
from sumsift.flows.services import RUNS_AT_ONCE
from sumsift.storage.locations import home, is_served, tracking_uri

app = typer.Typer()

_PORT = "Default: {} if it is free. 0 takes a free one."
MlflowPort = Annotated[int | None, typer.Option(min=0, max=65535, help=_PORT.format(5000))]
PrefectPort = Annotated[int | None, typer.Option(min=0, max=65535, help=_PORT.format(4200))]


@app.command()
def ui(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="An experiment to link to.")
    ] = None,
    mlflow_port: MlflowPort = None,
    prefect_port: PrefectPort = None,
) -> None:
    """Serve MLflow's and Prefect's pages on this machine, until Ctrl-C."""
    from sumsift.flows.services import daemon, servers

    experiment = name and _experiment_id(name)
    up = daemon.running(made_private(home()))
    mlflow, prefect = (up.mlflow, up.prefect) if up else (None, None)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        serves_mlflow = not (mlflow or is_served(home()))
        serves_prefect = not (prefect or os.environ.get("PREFECT_API_URL"))
        if serves_mlflow:
            port = servers.choose_port(mlflow_port, servers.MLFLOW_PORT)
            mlflow = stack.enter_context(servers.mlflow_server(home(), port)).address
        if serves_prefect:
            port = servers.choose_port(prefect_port, servers.PREFECT_PORT)
            prefect = stack.enter_context(servers.prefect_server(home(), port, ui=True)).address
        _say_where(comparison_link(experiment, mlflow) if experiment else mlflow, prefect)
        if serves_mlflow or serves_prefect:
            say("Press Ctrl-C to stop.")
            while True:
                time.sleep(1)  # once Polars is imported, Ctrl-C does not wake a wait on a lock


@app.command()
def up(
    pool: Annotated[
        list[str] | None, typer.Option(help="Start only this pool's worker: cpu or gpu.")
    ] = None,
    mlflow_port: MlflowPort = None,
    prefect_port: PrefectPort = None,
) -> None:
    """Start Prefect, MLflow and the workers in the background."""
    from sumsift.flows.services import daemon

    pools = list(dict.fromkeys(pool or RUNS_AT_ONCE))
    for unknown in set(pools) - set(RUNS_AT_ONCE):
        raise InputError(f"unknown pool '{unknown}'. {suggest(unknown, RUNS_AT_ONCE)}")
    options = daemon.UpOptions(pools=pools, prefect_port=prefect_port, mlflow_port=mlflow_port)
    found, is_new = daemon.start(made_private(home()), options)
    if missing := set(pools) - set(found.pools):
        raise InputError(
            f"sumsift is already up, without a {missing.pop()} worker. Use `sumsift down`, and "
            "then `sumsift up` with every pool that this machine should serve."
        )
    say("Started." if is_new else "It was already up.")
    _say_where(found.mlflow, found.prefect)
    say(f"Workers: {', '.join(found.pools)}\nLogs:    {home() / 'logs'}")


@app.command()
def down() -> None:
    """Stop what `up` started. A run that it cuts off goes on from there next time."""
    from sumsift.flows.services import daemon

    say("Stopped." if daemon.stop(home()) else f"Nothing is up in {home()}.")


@app.command()
def schedule(
    experiment: Annotated[Path | None, typer.Argument(metavar="[EXPERIMENT.yaml]")] = None,
    cron: Annotated[str | None, typer.Option(help="When, such as '0 2 * * mon'.")] = None,
    timezone: Annotated[str | None, typer.Option(help="Default: this machine's.")] = None,
    listing: Annotated[bool, typer.Option("--list", help="List every schedule.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Of this file, or name.")] = False,
) -> None:
    """Run an experiment on the workers, at set times."""
    if sum([cron is not None, listing, remove]) != 1 or not (experiment or listing):
        raise InputError("give a file with --cron '0 2 * * mon' or with --remove, or give --list.")
    from sumsift.api import graph_of
    from sumsift.flows.services import schedules
    from sumsift.flows.services.connection import connected
    from sumsift.flows.services.deployments import lack_of_workers
    from sumsift.storage.store import Store
    from sumsift.tasks.plan import check_experiment

    with connected(home(), may_start=False):
        if experiment and remove:
            say(f"Removed the schedule of {schedules.remove(experiment)}.")
            return
        if experiment and cron is not None:
            check_experiment(graph := graph_of(experiment), Store(home()))
            found = [schedules.add(graph.experiment.name, experiment.absolute(), cron, timezone)]
        elif not (found := schedules.listed()):
            say("Nothing is scheduled.")
            return
        for each in found:
            due = f", next on {each.next_run:%a %d %b %Y at %H:%M}" if each.next_run else ""
            say(f"{each.name}: '{each.cron}' in {each.timezone}{due}\n  {each.file}")
        for lack in filter(None, map(lack_of_workers, RUNS_AT_ONCE)):
            warn(f"Warning: {lack}")


@app.command()
def gc(
    experiments: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[EXPERIMENT.yaml...]", help="Also keep what these need now."),
    ] = None,
    forget: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="An experiment that you need no more.")
    ] = None,
    delete: Annotated[bool, typer.Option("--delete", help="Remove what is listed.")] = False,
) -> None:
    """List what the store holds that the latest run of no experiment uses."""
    from rich.filesize import decimal

    from sumsift.api import graph_of
    from sumsift.report.wording import counted
    from sumsift.storage.store import Store
    from sumsift.tasks import history
    from sumsift.tasks.garbage import find_garbage, remove

    store, forget = Store(home()), forget or []
    garbage = find_garbage(map(graph_of, experiments or []), store, forget)
    if delete:
        garbage = remove(garbage, store)
        for name in forget:
            history.forget(name, store)
    counts, sizes = Counter[str](), Counter[str]()
    for each in garbage:
        counts[each.kind] += 1
        sizes[each.kind] += each.size
    for kind, size in sizes.most_common():
        say(f"{decimal(size):>10}  {counts[kind]:>5} × {kind}")
    if kept := sorted(history.experiments_in(store).keys() - forget):
        say(f"It keeps the latest run of: {', '.join(kept)}. --forget NAME gives one up.")
    total = f"{counted(len(garbage), 'artifact')}, {decimal(sizes.total())}"
    if not garbage:
        say("There is nothing to remove.")
    else:
        say(f"Removed {total}." if delete else f"--delete would remove {total}.")


def comparison_link(experiment_id: str, local_server: str | None) -> str | None:
    """A link that opens MLflow on the comparison of an experiment's systems."""
    server = tracking_uri(home()) if is_served(home()) else local_server
    if not (server and server.startswith("http")):
        return None
    from sumsift.storage.mlflow.tracking import view_link

    return view_link(server, experiment_id)


def _experiment_id(name: str) -> str:
    from sumsift.storage.mlflow.client import connected

    with connected(home()) as client:
        known = {each.name: str(each.experiment_id) for each in client.search_experiments()}
    if name not in known:
        raise InputError(f"MLflow has no experiment '{name}'. {suggest(name, known)}")
    return known[name]


def _say_where(mlflow: str | None, prefect: str | None) -> None:
    say(f"MLflow:  {mlflow or ('at MLFLOW_TRACKING_URI' if is_served(home()) else 'not here')}")
    say(f"Prefect: {prefect or 'at PREFECT_API_URL'}")
