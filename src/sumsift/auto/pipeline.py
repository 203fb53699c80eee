"""The steps of `train`: write an experiment, run it, and export what won."""

import logging
import math
import os
import shlex
import shutil
import time
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import get_args

from sumsift.api import Explain, graph_of
from sumsift.auto.conclusion import conclusion, instead, wrapped
from sumsift.auto.contest import Standing
from sumsift.auto.corrections import add_corrections, read_sheets
from sumsift.auto.recipe import Style
from sumsift.auto.teacher import Teacher
from sumsift.auto.workspace import Workspace
from sumsift.core.entry import entry_point
from sumsift.core.errors import InputError
from sumsift.core.files import PathLike, digest_of_value, expand_user
from sumsift.core.folders import drafting
from sumsift.core.home import check_not_within
from sumsift.core.settings import checked
from sumsift.corpus.output import check_outside
from sumsift.corpus.shards import shards_in
from sumsift.corpus.source import Corpus, CorpusLike
from sumsift.experiment.data import Data
from sumsift.report.wording import counted
from sumsift.selection.guards import Guards
from sumsift.storage.locations import REPORT, home
from sumsift.storage.store import Store
from sumsift.tasks.actions.training import Train
from sumsift.tasks.build import Artifacts
from sumsift.tasks.data_graph import DataGraph
from sumsift.tasks.graph import Graph
from sumsift.tasks.outcome import Outcome, RunFailedError
from sumsift.tasks.outputs.export import write_model
from sumsift.tasks.plan import check_experiment, check_stages
from sumsift.tasks.refit import HELD_OUT, can_refit, refitted
from sumsift.tasks.scheduler import Scheduler
from sumsift.tasks.stage import Stages
from sumsift.tasks.traffic import check_endpoints

DEFAULT_MINUTES, MOST_MINUTES = 15, 7 * 24 * 60

log = logging.getLogger(__name__)


@entry_point
def train(
    target: CorpusLike,
    output: PathLike,
    *,
    corrections: CorpusLike = None,
    pool: CorpusLike = None,
    unlabelled: CorpusLike = None,
    model: PathLike | None = None,
    teacher: str | None = None,
    teacher_model: str | None = None,
    teacher_key_variable: str | None = None,
    minutes: float = DEFAULT_MINUTES,
    style: Style = "auto",
    group_by: str | None = None,
    refit: bool = True,
    explain: Explain | None = None,
) -> Path:
    """Train a summariser in about so many minutes, into the folder `output`, which is returned.

    Its experiment and its report go into the home. Called again, it goes on where it stopped.
    `corrections` are checked sheets. Their filled cells are learnt from, in later calls too.
    `teacher` is the address of an OpenAI-compatible server, which summarises `unlabelled`.
    `style` is "extract" for the documents' own sentences, "rewrite", or "auto" for the better.
    `group_by` names a column, such as a patient's, whose rows are held out together.
    `refit` lets the winner learn from the held-out pairs too.
    `explain`, such as `print`, is told what won, by how much, and three of its summaries.
    """
    started, out = time.monotonic(), expand_user(output)
    check_not_within(out, home())
    if not (isinstance(minutes, int | float) and 0 < minutes <= MOST_MINUTES):
        raise InputError(f"minutes is {minutes}. Give a number above 0, up to {MOST_MINUTES:,}.")
    if style not in get_args(Style):
        raise InputError(f"style is '{style}'. Give one of: {', '.join(get_args(Style))}.")
    corpora = {"target": target, "pool": pool, "unlabelled": unlabelled}
    given = checked(Data, corpora | {"corrections": corrections})
    data = given.model_copy(update={"corrections": ()})
    if bool(teacher) != bool(data.unlabelled) or (
        not teacher and (teacher_model or teacher_key_variable)
    ):
        raise InputError(
            "--unlabelled and --teacher go together: the teacher, at an address such as "
            "http://127.0.0.1:8080/v1, summarises those documents. Give both."
        )
    endpoint = Teacher(teacher, teacher_model, teacher_key_variable) if teacher else None
    check_outside(out / "config.json", data.corpora())
    pretrained = None if model is None else _pretrained(os.fspath(model))
    flags = {
        "model": pretrained,
        "minutes": float(minutes),
        "teacher": endpoint and asdict(endpoint),
        "group_by": group_by,
    }
    store, stages = Store(home()), Stages()
    ingests = DataGraph(data, Guards(), stages).target
    check_stages(stages.values(), store)
    sheets = read_sheets(given.corrections, data.corpora())

    from sumsift.flows.experiment import LocalRun  # Prefect and MLflow are slow to import
    from sumsift.flows.launch import launch
    from sumsift.tasks.experiment_run import run_graph

    said: list[str] = []

    def work(workspace: Workspace, draft: Path, scheduler: Scheduler, run_id: str) -> Outcome:
        pairs = digest_of_value([it.manifest.digest for it in scheduler.obtain(stages, ingests)])
        is_designed, too_large = workspace.has_recipe_for(pairs), list[str]()
        if is_designed:
            log.info("Going on with %s.", workspace.file)
        while True:
            if too_large or not is_designed:
                from sumsift.auto.design import Request, design  # which imports torch

                corrected = [Corpus(path=str(it)) for it in [workspace.corrections] if it.exists()]
                whole = data.model_copy(update={"corrections": tuple(corrected)})
                request = Request(whole, minutes, pretrained, endpoint, group_by, style)
                found = design(request, scheduler, started, too_large)
                workspace.write_experiment(found.split, found.sections, pairs, found.is_reduced)
                needs = max(1, math.ceil(found.seconds / 60))
                log.info("Wrote %s. It needs about %s.", workspace.file, counted(needs, "minute"))
            workspace.set_style(style)
            workspace.name_corrections()
            graph = graph_of(workspace.file)
            check_experiment(graph, store)
            check_endpoints(graph, store)
            outcome = run_graph(graph, scheduler)
            if pretrained or workspace.is_edited or not (name := _out_of_memory(outcome)):
                break
            log.warning("%s does not fit in memory, so a smaller model takes its place.", name)
            too_large.append(name)
            scheduler.failures.clear()
        results = outcome.results
        if results and results.best and graph.experiment.baseline not in results.failed:
            said.append(_export(outcome, scheduler, workspace, draft, refit))
        return outcome

    with drafting(out) as draft:
        workspace = Workspace.open(out, store.home, data, flags)
        add_corrections(workspace.corrections, sheets)
        run = LocalRun(store, workspace.folder, partial(work, workspace, draft))
        outcome = launch(run, workspace.file)
    if explain and said:
        explain(*said)
    if outcome.failures:  # those of other systems leave the model usable
        raise RunFailedError(outcome)
    return out


def _out_of_memory(outcome: Outcome) -> str | None:
    """The pretrained model for which memory ran out even with one pair at a time, if any."""
    stages, failures = outcome.graph.stages, outcome.failures.items()
    for name in (name for name, error in failures if _is_about_memory(error)):
        behind = (stages[it].action for it in (name, *stages[name].needs) if name in stages)
        if training := next((action for action in behind if isinstance(action, Train)), None):
            return getattr(training.model, "pretrained", None)
    return None


def _is_about_memory(error: BaseException) -> bool:
    from accelerate.utils.memory import should_reduce_batch_size  # which imports torch

    return isinstance(error, RuntimeError) and should_reduce_batch_size(error)


def _export(
    outcome: Outcome, scheduler: Scheduler, workspace: Workspace, draft: Path, may_refit: bool
) -> str:
    """Put the best system into the output, unless that holds a better one, and say what it is."""
    graph, artifacts, results = outcome.graph, outcome.artifacts, outcome.results
    assert results
    system, folder = str(results.best), shlex.quote(str(workspace.out))
    run = graph.best_run(system, artifacts)
    assert run  # it has finished
    lines, refit = [conclusion(system, results, graph, artifacts), ""], None
    places = [f"Report: {outcome.folder / REPORT}", f"Recipe: {workspace.file}"]

    standing, holder = Standing.of(system, results), workspace.holder
    is_asked_for = workspace.state.style != "auto" and holder and holder.system != system
    if holder and not is_asked_for and (loss := standing.loss_to(holder)):
        kept = f"{folder} keeps the model that it had: {loss}. To replace it, delete that folder."
        if graph.files["corrections"]:
            file = workspace.corrections
            kept += f" To withdraw a correction, clear its cell, and delete its line in {file}."
        return "\n".join([*lines, *places, wrapped(kept)])

    if may_refit and can_refit(run, graph, artifacts):
        target = shards_in(artifacts[name].folder for name in graph.files["target"])
        splits = ["validation"] if graph.experiment.data.has_test_split(target) else HELD_OUT
        refit = refitted(run, graph, scheduler, splits)

    def write() -> None:
        shutil.rmtree(draft, ignore_errors=True)  # that of an attempt before
        write_model(draft, run, graph, artifacts, results, refit)
        workspace.deliver(draft, standing)

    scheduler.runner.call(f"export/{system}", [graph.comparison], write)
    after = ", which then learnt from the held-out pairs too" if refit else ""
    lines.append(f"Exported '{system}'{after}.")
    if graph.files["corrections"]:
        lines.append(wrapped(_about_corrections(graph, artifacts, bool(refit))))
    if holder and holder.scores != standing.scores:
        lines.append(wrapped(f"It replaces '{holder.system}'. {standing.against(holder)}"))
    lines += places
    if results.is_reliable:
        lines.append(f"Use it: sumsift summarize {folder} documents.csv -o summaries.csv")
    else:
        lines.append(f"The model is in {workspace.out}, but do not rely on its summaries.")
        lines.append(wrapped(instead(system, results)))
    return "\n".join(lines)


def _about_corrections(graph: Graph, artifacts: Artifacts, is_refitted: bool) -> str:
    stats = artifacts[graph.splits["train"]].stats
    said = f"It learnt from {counted(stats['corrections'], 'correction')}."
    if not stats["held_out"]:
        return said
    fate = "only its refit may learn from those" if is_refitted else "it never saw those"
    return f"{said} {stats['held_out']:,} more are of held-out documents, so {fate}."


def _pretrained(name: str) -> str:
    """A folder by its whole path, since the experiment file lies elsewhere."""
    return str(path.resolve()) if (path := expand_user(name)).is_dir() else name
