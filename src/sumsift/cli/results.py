"""The commands that take something out of a finished experiment."""

from pathlib import Path
from typing import Annotated

import typer

from sumsift.cli.display import say
from sumsift.cli.experiments import File
from sumsift.storage.locations import REPORT, home, results_folder

app = typer.Typer()


@app.command()
def report(
    experiment: File,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="An HTML file. Default: in the results folder."),
    ] = None,
) -> None:
    """Write the results as one HTML page. It builds nothing."""
    from sumsift.experiment.load import load_experiment
    from sumsift.storage.store import Store
    from sumsift.tasks.graph import Graph
    from sumsift.tasks.outputs.report import write_report

    graph = Graph(load_experiment(experiment))
    out = output or results_folder(home(), graph.experiment.name) / REPORT
    page = write_report(graph, Store(home()), out.expanduser())
    say(f"Wrote {out}.")
    if page.failed:
        say(f"It lacks the systems that failed: {', '.join(page.failed)}.")


@app.command()
def export(
    experiment: File,
    system: Annotated[str, typer.Option(help="A system of the experiment.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A new folder.")],
    register: Annotated[
        str | None, typer.Option(metavar="NAME", help="Also put it in MLflow's model registry.")
    ] = None,
) -> None:
    """Write the system's best seed on validation, with a model card."""
    from sumsift.experiment.load import load_experiment
    from sumsift.storage.store import Store
    from sumsift.tasks.graph import Graph
    from sumsift.tasks.outputs import export as exporting

    graph, out, store = Graph(load_experiment(experiment)), output.expanduser(), Store(home())
    if register is None:
        say(f"Exported {exporting.export(graph, system, out, store).label} to {output}.")
        return

    from sumsift.tasks.outputs.registration import export_and_register

    best, version = export_and_register(graph, system, out, store, register)
    say(f"Exported {best.label} to {output}.")
    say(f"{'Registered it' if version.is_new else 'It is already registered'} as {version.uri}")
