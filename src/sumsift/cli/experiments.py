"""The commands that work on experiments."""

import json
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from sumsift.cli.display import say
from sumsift.storage.locations import home

app = typer.Typer()

File = Annotated[Path, typer.Argument(metavar="EXPERIMENT.yaml", show_default=False)]
GpuPool = Annotated[
    bool, typer.Option("--gpu-pool", help="Hand model stages to the workers of the gpu pool.")
]


@app.command()
def demo() -> None:
    """Run the bundled experiment: nine systems on a generated corpus."""
    run(Path(str(files("sumsift.bundled") / "demo.yaml")))


@app.command()
def run(experiment: File, gpu_pool: GpuPool = False) -> None:
    """Build what is missing, and print the comparison."""
    from sumsift.cli.running import run_and_report

    raise typer.Exit(run_and_report(experiment, None, gpu_pool))


@app.command()
def plan(
    experiment: File,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
) -> None:
    """List each stage, whether it would run, and why."""
    from sumsift.experiment.load import load_experiment
    from sumsift.storage.store import Store
    from sumsift.tasks import plan as planning
    from sumsift.tasks.graph import Graph

    steps = planning.plan(Graph(load_experiment(experiment)), Store(home()))
    if as_json:
        listed = [{"stage": s.stage, "cached": bool(s.artifact), "reason": s.reason} for s in steps]
        print(json.dumps(listed, indent=2))
        return
    width = max(len(step.stage) for step in steps)
    for step in steps:
        say(f"{step.stage:{width}}  {step.reason}")
    say(f"\n{sum(not step.artifact for step in steps)} of {len(steps)} stages may run.")


@app.command()
def rerun(
    experiment: File,
    stage: Annotated[str, typer.Option(help="A name from `plan`, or its start up to a slash.")],
    gpu_pool: GpuPool = False,
) -> None:
    """Rebuild one stage, and all that depends on it."""
    from sumsift.cli.running import run_and_report

    raise typer.Exit(run_and_report(experiment, stage, gpu_pool))
