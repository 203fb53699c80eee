"""The public functions. The command line is a thin layer on them.

A corpus is given as in an experiment: a path, a frame or records, or a mapping with one of these
as `path` and the names of its columns.
"""

import logging
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
from pydantic import ValidationError

from sumsift.core import progress
from sumsift.core.entry import entry_point
from sumsift.core.errors import InputError
from sumsift.core.files import PathLike, expand_user
from sumsift.core.plugins import find_plugins_in
from sumsift.core.settings import checked, first_problem
from sumsift.corpus.discovery.parts import list_parts, with_checked_splits
from sumsift.corpus.ingest import ingest_part, read_rows_of
from sumsift.corpus.output import (
    check_apart,
    check_outside,
    checked_output,
    output_layout,
    write_rows,
)
from sumsift.corpus.profile import profile
from sumsift.corpus.shards import beside, shards_in, with_all_columns
from sumsift.corpus.source import Corpus, CorpusLike, PredictionFile
from sumsift.evaluation.metric import Metric, measure, metric_of, output_names
from sumsift.experiment.data import Data
from sumsift.experiment.load import load_experiment
from sumsift.experiment.schema import Experiment
from sumsift.report.selections import as_text, unranked
from sumsift.report.wording import about_drops, about_overlaps, about_pool, about_selection
from sumsift.selection.guards import Guards
from sumsift.selection.scorer import Scorer
from sumsift.selection.take import DEFAULT_SCORER, Selection
from sumsift.storage.liveness import holding_off_gc
from sumsift.storage.locations import home
from sumsift.storage.store import Store
from sumsift.tasks import plan as planning
from sumsift.tasks.actions.selection import SELECTION, explanation_in
from sumsift.tasks.data_graph import DataGraph
from sumsift.tasks.graph import Graph
from sumsift.tasks.outcome import Outcome, RunFailedError, RunResult
from sumsift.tasks.outputs import export as exporting
from sumsift.tasks.plan import check_experiment, check_pool
from sumsift.tasks.scheduler import Scheduler, in_threads
from sumsift.tasks.stage import Stages
from sumsift.tasks.traffic import check_endpoints, pending_traffic, totals

ExperimentLike = PathLike | Mapping[str, Any]
Choice = str | Mapping[str, Any]  # a name, or settings with a `kind`
Explain = Callable[[str], object]

log = logging.getLogger(__name__)


def run(
    experiment: ExperimentLike, *, rerun: str | None = None, gpu_pool: bool = False
) -> RunResult:
    """Build what an experiment lacks, and return its tables. It is a YAML file, or a mapping.

    `rerun` names a stage to build again, with all that follows it. If a stage fails, the other
    systems go on, and `RunFailedError` holds their tables.
    """
    outcome = execute(experiment, rerun=rerun, gpu_pool=gpu_pool)
    if outcome.failures:
        raise RunFailedError(outcome)
    return outcome.public()


@entry_point
def plan(experiment: ExperimentLike, *, explain: Explain | None = None) -> pl.DataFrame:
    """Each `stage` of the experiment, whether it is `cached`, and the `reason`.

    `explain`, such as `print`, is told how many requests and tokens will go to each endpoint.
    """
    graph, store = graph_of(experiment), Store(home())
    steps, traffic = planning.plan(graph, store), pending_traffic(graph, store)
    sends = {each.stage: f"; {each.in_words()}" for each in traffic}
    for line in totals(traffic):
        (explain or log.info)(line)
    return pl.DataFrame(
        {
            "stage": step.stage,
            "cached": bool(step.artifact),
            "reason": step.reason + sends.get(step.stage, ""),
        }
        for step in steps
    )


@entry_point
def export(
    experiment: ExperimentLike,
    system: str,
    output: PathLike,
    *,
    register: str | None = None,
    refit: bool = False,
    explain: Explain | None = None,
) -> Path:
    """Write the system's best seed in the last finished run into a new folder, which is returned.

    `register` names it in MLflow's model registry. `explain` is told the seed and the version.
    `refit` first lets the model learn from the target's validation and test pairs too.
    """
    settings, out, store = experiment_of(experiment), expand_user(output), Store(home())
    check_output_of(settings, out)
    done = exporting.export(settings, system, out, store, register, refit=refit)
    if explain:
        explain(done)
    return out


@entry_point
def ingest(
    corpus: CorpusLike,
    output: PathLike,
    *,
    chat: bool = False,
    prompt: str | None = None,
    explain: Explain | None = None,
) -> int:
    """Stream any supported corpus into one file of records. Returns the number of rows.

    `explain`, such as `print`, is called with the columns that were taken and a short profile.
    `chat` writes chat messages instead, and `prompt` is then their system message.
    """
    source, out = checked(Corpus, corpus), expand_user(output)
    checked_output(out, [source])
    layout = output_layout(chat, prompt)
    parts = with_checked_splits(list_parts(source.path))
    rows, dropped, columns = 0, Counter[str](), {}
    # Beside the output, whose disk has room for it. The system's own folder may be in memory.
    nearest = next(folder for folder in out.absolute().parents if folder.exists())
    with TemporaryDirectory(dir=nearest, prefix=".sumsift-") as scratch:
        folders = [Path(scratch, str(number)) for number in range(len(parts))]
        for part, folder in zip(parts, folders, strict=True):
            with progress.labelled(part.name):
                read = ingest_part(part, source.options, folder)
            columns[part.name] = read.columns
            rows += read.rows
            dropped.update(read.dropped)
        if not rows:
            reasons = "".join(f" {note}" for note in about_drops("it", dropped))
            raise InputError(f"{source.path} has no usable row.{reasons} Check its columns.")
        for note in about_drops(source.path, dropped):
            log.warning(note)
        shards = shards_in(folders)
        if explain:
            explain(profile(columns, shards))
        return write_rows(map(layout, with_all_columns(shards)), out)


@entry_point
def select(
    pool: CorpusLike,
    target: CorpusLike,
    n: int,
    *,
    scorer: Choice | Scorer = DEFAULT_SCORER,
    take: str = "top",
    match: Choice | None = None,
    seed: int = 1,
    guards: Mapping[str, bool] | None = None,
    chat: bool = False,
    prompt: str | None = None,
    output: PathLike | None = None,
    explain: Explain | None = None,
) -> pl.DataFrame:
    """The `n` chosen rows of the pool, best first, with `score` and `rank`.

    `explain`, such as `print`, is called with a text that says why these rows were chosen.
    `chat` gives them as chat messages, and `prompt` is then their system message.
    """
    layout = output_layout(chat, prompt)
    selection = checked(Selection, {"n": n, "scorer": scorer, "take": take, "match": match})
    if selection.is_swept:
        raise InputError("n: choosing among sizes needs training. Give one, or run an experiment.")
    stages, store = Stages(), Store(home())
    data = checked(Data, {"target": target, "pool": pool})
    graph = DataGraph(data, checked(Guards, dict(guards or {})), stages, hold_out=False)
    checked_output(output, data.corpora())
    check_pool([stages[name] for name in graph.pool], {"the selection": selection}, store)
    graph.overlap()
    chosen = graph.select("selection", selection, seed, *selection.sizes)

    with holding_off_gc(store.home), in_threads() as runner:
        built = Scheduler(store, runner).obtain(stages, list(stages))
    artifacts = dict(zip(stages, built, strict=True))
    for name, stats in ((name, artifact.stats) for name, artifact in artifacts.items()):
        for note in [*about_drops(name, stats.get("dropped", {})), *about_overlaps(stats)]:
            log.warning(note)
    for note in dict.fromkeys(note for it in artifacts.values() for note in about_pool(it.stats)):
        log.warning(note)
    for note in about_selection("The selection", artifacts[chosen].stats):
        log.info(note)
    rows = _written(
        layout(pl.read_parquet(artifacts[chosen].folder / SELECTION, glob=False)), output
    )
    if explain:
        why = explanation_in(artifacts[chosen].folder)
        explain(as_text(unranked(why) if selection.scorer.kind == "random" else why))
    return rows


@entry_point
def score(
    predictions: CorpusLike,
    metrics: Choice | Metric | Sequence[Choice | Metric] = "rouge",
    *,
    output: PathLike | None = None,
) -> pl.DataFrame:
    """Every row of the file, with each metric's columns. An undefined score is null."""
    source = checked(PredictionFile, predictions)
    if out := checked_output(output, [source]):
        others = filter(None, [*source.references_file, source.documents_file])
        check_apart(out, map(expand_user, others))
    given = metrics if isinstance(metrics, list | tuple) else [metrics]
    chosen = [metric_of(metric) for metric in given]
    required = ["prediction"]
    if any(metric.needs_document for metric in chosen):
        required.append("document")
    if any(metric.needs_summary for metric in chosen):
        required.append("summary")
    scored = rows = read_rows_of(source, required)
    for metric in chosen:
        metric.identity()  # finds its models before the first one runs
    for metric in chosen:
        with progress.labelled(metric.kind):
            scored = beside(scored, measure(metric, rows).rename(output_names(metric)))
    return _written(scored, output)


@entry_point
def execute(
    experiment: ExperimentLike, *, rerun: str | None = None, gpu_pool: bool = False
) -> Outcome:
    """`run` for sumsift's own commands: it returns the graph, the artifacts and the failures."""
    graph, store = graph_of(experiment), Store(home())
    if rerun is not None:
        planning.with_dependants(graph.stages, rerun)  # a wrong name needs no server
    check_experiment(graph, store)
    check_endpoints(graph, store)

    from sumsift.flows.services import daemon
    from sumsift.tasks.experiment_run import receipt_of, run_graph

    # A server that is up records every run. None is started to record that nothing was built.
    has_server = os.environ.get("PREFECT_API_URL") or daemon.running(store.home)
    if rerun is None and not (gpu_pool or has_server or graph.experiment.promote):
        with holding_off_gc(store.home):
            if len(built := planning.built(graph, store)) == len(graph.stages):
                if not (tracked_as := receipt_of(graph, built, store).experiment_id()):
                    _check_mlflow(graph, store)
                outcome = run_graph(graph, Scheduler(store), tracked_as=tracked_as)
                if not outcome.failures:  # which a flow would retry
                    return outcome
    _check_mlflow(graph, store)

    from sumsift.flows.experiment import LocalRun
    from sumsift.flows.launch import launch

    def work(scheduler: Scheduler, run_id: str) -> Outcome:
        return run_graph(graph, scheduler, rerun, run_id)

    if isinstance(experiment, Mapping):
        return launch(LocalRun(store, Path.cwd(), work), graph.experiment.name, rerun, gpu_pool)
    file = expand_user(experiment).absolute()
    return launch(LocalRun(store, file.parent, work), file, rerun, gpu_pool)


def _check_mlflow(graph: Graph, store: Store) -> None:
    from sumsift.storage.mlflow.tracking import Tracker

    Tracker(store, graph.experiment.name).open()


def graph_of(experiment: ExperimentLike) -> Graph:
    return Graph(experiment_of(experiment))


def experiment_of(experiment: ExperimentLike) -> Experiment:
    """The paths and plug-ins of a mapping are looked for in the working folder."""
    if isinstance(experiment, str | os.PathLike):
        return load_experiment(expand_user(experiment))
    if not isinstance(experiment, Mapping):
        given = type(experiment).__name__
        raise InputError(f"an experiment is the path of a YAML file or a mapping, not a {given}.")
    find_plugins_in(Path.cwd())
    try:
        return Experiment.model_validate(dict(experiment), context={"folder": Path.cwd()})
    except ValidationError as error:
        place, message = first_problem(error)
        raise InputError(f"{'.'.join(map(str, place)) or 'the experiment'}: {message}") from None


def check_output_of(experiment: Experiment, out: Path) -> None:
    """Refuse a file or folder that lies among the experiment's data."""
    predictions = [each.predictions for each in experiment.systems.values()]
    check_outside(out, [*experiment.data.corpora(), *filter(None, predictions)])


def _written(rows: pl.DataFrame, output: PathLike | None) -> pl.DataFrame:
    if output is not None:
        write_rows([rows], expand_user(output))
    return rows
