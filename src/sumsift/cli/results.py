"""The commands that take something out of a finished experiment."""

from pathlib import Path
from typing import Annotated

import typer

from sumsift.cli.display import say
from sumsift.cli.experiments import File
from sumsift.storage.locations import home

app = typer.Typer()


@app.command()
def export(
    experiment: File,
    system: Annotated[str, typer.Option(help="A system of the experiment.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A new folder.")],
) -> None:
    """Write the system's best seed on validation, with a model card."""
    from sumsift.experiment.load import load_experiment
    from sumsift.storage.store import Store
    from sumsift.tasks import export as exporting
    from sumsift.tasks.graph import Graph

    graph = Graph(load_experiment(experiment))
    best = exporting.export(graph, system, output.expanduser(), Store(home()))
    say(f"Exported {best.label} to {output}.")
