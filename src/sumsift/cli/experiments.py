"""The commands that work on experiments."""

import json
import shlex
import traceback
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import sumsift
from sumsift.cli.display import complain, say, show
from sumsift.cli.operations import comparison_link
from sumsift.core.disk import naming_full_disk
from sumsift.core.errors import DiskFullError, InputError, UnavailableError
from sumsift.storage.locations import REPORT, home, results_folder

if TYPE_CHECKING:
    from sumsift.tasks.outcome import Outcome
from sumsift.storage.locations import FAILURES

app = typer.Typer()

File = Annotated[Path, typer.Argument(metavar="EXPERIMENT.yaml", show_default=False)]
GpuPool = Annotated[
    bool, typer.Option("--gpu-pool", help="Hand model stages to the workers of the gpu pool.")
]


@app.command()
def demo() -> None:
    """Run the bundled experiment: which pairs of a generated pool help, and which harm."""
    run(Path(str(files("sumsift.bundled") / "demo.yaml")))


@app.command()
def run(experiment: File, gpu_pool: GpuPool = False) -> None:
    """Build what is missing, and print the comparison."""
    _run(experiment, None, gpu_pool)


@app.command()
def plan(
    experiment: File,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
) -> None:
    """List each stage, whether it would run, and why."""
    traffic: list[str] = []
    steps = sumsift.plan(experiment, explain=traffic.append)
    if as_json:
        print(json.dumps(steps.to_dicts(), indent=2))
        return
    width = max(map(len, steps["stage"]))
    for stage, reason in steps["stage", "reason"].rows():
        say(f"{stage:{width}}  {reason}")
    say(f"\n{(~steps['cached']).sum()} of {steps.height} stages may run.")
    for line in traffic:
        say(line)


@app.command()
def rerun(
    experiment: File,
    stage: Annotated[str, typer.Option(help="A name from `plan`, or its start up to a slash.")],
    gpu_pool: GpuPool = False,
) -> None:
    """Rebuild one stage, and all that depends on it."""
    _run(experiment, stage, gpu_pool)


@app.command()
def report(
    experiment: File,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="An HTML file. Default: in the results folder."),
    ] = None,
) -> None:
    """Write the results of the last finished run as one HTML page. It trains nothing."""
    from sumsift.api import check_output_of, experiment_of
    from sumsift.storage.store import Store
    from sumsift.tasks.last_run import last_run
    from sumsift.tasks.outputs.report import write_report

    settings = experiment_of(experiment)
    out = output or results_folder(home(), settings.name) / REPORT
    check_output_of(settings, out.expanduser())
    with naming_full_disk(out.expanduser().absolute().parent, home()):
        results = write_report(last_run(settings, Store(home())), out.expanduser())
    say(f"Wrote {out}.")
    if results.failed:
        say(f"It lacks the systems that failed: {', '.join(results.failed)}.")


@app.command()
def review(
    experiment: File,
    output: Annotated[Path, typer.Option("--output", "-o", help="An .xlsx or .csv file.")],
    system: Annotated[
        list[str] | None, typer.Option(help="Only this system. It can be repeated.")
    ] = None,
) -> None:
    """Write a sheet of the documents and their summaries, least supported first."""
    from sumsift.api import check_output_of, experiment_of
    from sumsift.corpus.output import write_rows
    from sumsift.report.review import check_sheet_name, review_sheet
    from sumsift.storage.store import Store
    from sumsift.tasks.last_run import last_run
    from sumsift.tasks.outputs.results import gather

    settings, out = experiment_of(experiment), output.expanduser()
    check_sheet_name(out)
    check_output_of(settings, out)
    with naming_full_disk(out.absolute().parent, home()):
        run = last_run(settings, Store(home()))
        write_rows([review_sheet(gather(run.graph, run.artifacts), system or ())], out)
    say(f"Wrote {output}.")


@app.command()
def export(
    experiment: File,
    system: Annotated[str, typer.Option(help="A system of the experiment.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A new folder.")],
    register: Annotated[
        str | None, typer.Option(metavar="NAME", help="Also put it in MLflow's model registry.")
    ] = None,
    refit: Annotated[
        bool, typer.Option("--refit", help="First let it learn from the held-out pairs too.")
    ] = False,
) -> None:
    """Write the system's best seed on validation, with a model card."""
    sumsift.export(experiment, system, output, register=register, refit=refit, explain=say)


def _run(experiment: Path, rerun: str | None, gpu_pool: bool) -> None:
    from sumsift.api import execute

    raise typer.Exit(print_outcome(execute(experiment, rerun=rerun, gpu_pool=gpu_pool)))


def print_outcome(outcome: "Outcome") -> int:
    """Print the comparison and the failures, and return the exit status."""
    from sumsift.flows.services import daemon
    from sumsift.report import terminal

    graph, folder = outcome.graph, outcome.folder
    if outcome.results:
        for block in terminal.render(outcome.results):
            show(block, terminal.WIDTH)
            say("")
        say(f"Built {len(outcome.built)} of {len(graph.stages)} stages. Results: {folder}")
        say(f"Report: {folder / REPORT}")
    if outcome.promotion:
        say(outcome.promotion)
    if outcome.mlflow_experiment:
        up = daemon.running(home())
        link = comparison_link(outcome.mlflow_experiment, up.mlflow if up else None)
        say(f"Compare in MLflow: {link or f'sumsift ui {shlex.quote(graph.experiment.name)}'}")
    return print_failures(outcome.failures, folder / FAILURES)


def print_failures(failures: dict[str, BaseException], log: Path) -> int:
    """The exit status: 2 if only the user's mistakes failed, 1 if anything else did."""
    from sumsift.core.files import write_atomically

    by_message: dict[str, list[str]] = {}
    tracebacks = []
    for stage, error in failures.items():
        message = str(error)
        if not isinstance(error, InputError | DiskFullError):
            tracebacks += [f"{stage}\n", *traceback.format_exception(error), "\n"]
            message = f"{type(error).__name__}: {error}. The traceback is in {log}."
        by_message.setdefault(message, []).append(stage)
    for message, stages in by_message.items():
        complain(f"{', '.join(stages)} failed: {message}")
    log.unlink(missing_ok=True)
    if tracebacks:
        write_atomically(log, "".join(tracebacks))
    outside = UnavailableError | DiskFullError
    if tracebacks or any(isinstance(error, outside) for error in failures.values()):
        return 1
    return 2 if failures else 0
