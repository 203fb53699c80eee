"""A system's best model, as a folder that works without the store."""

import logging
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sumsift.core.errors import InputError, suggest
from sumsift.core.folders import check_empty, drafting, move_files
from sumsift.core.home import check_not_within
from sumsift.core.settings import Group
from sumsift.experiment.schema import LEAD, Experiment
from sumsift.inference.passages import Passages
from sumsift.inference.reranking import UNSTORED, save_reranking
from sumsift.models.decoding import Decode
from sumsift.models.manifest import CARD
from sumsift.models.saved import COLUMNS, save_decode, saved_model, write_fields
from sumsift.report.card import model_card
from sumsift.report.results import Results
from sumsift.storage.liveness import holding_off_gc
from sumsift.storage.store import Artifact, Store
from sumsift.tasks.build import Artifacts
from sumsift.tasks.graph import Graph
from sumsift.tasks.last_run import last_run
from sumsift.tasks.outputs.results import gather
from sumsift.tasks.outputs.seen import seen_documents
from sumsift.tasks.refit import refitted
from sumsift.tasks.runs import Run
from sumsift.tasks.scheduler import Scheduler

if TYPE_CHECKING:
    from sumsift.storage.mlflow.registry import Version


log = logging.getLogger(__name__)


def export(
    experiment: Experiment,
    system: str,
    out: Path,
    store: Store,
    register: str | None = None,
    *,
    refit: bool = False,
) -> str:
    """Export the last run's best seed on validation, and say so. A failure leaves no files."""
    writers = [name for name, own in experiment.systems.items() if not own.predictions]
    if system not in (with_models := [*experiment.simple_baselines, *writers]):
        raise InputError(f"no system '{system}' has a model. {suggest(system, with_models)}")
    check_empty(out)
    check_not_within(out, store.home)
    with holding_off_gc(store.home):
        last = last_run(experiment, store, system)
        graph, artifacts = last.graph, last.artifacts
        run = graph.best_run(system, artifacts)
        if not (run and artifacts.keys() >= {run.model, run.choices.decoding} - {None}):
            raise InputError(f"'{system}' is not built: the last run lacks it. Use `sumsift run`.")
        results, registered = gather(graph, artifacts) if last.is_whole else None, ""
        with drafting(out) as draft:
            scheduler = Scheduler(store)
            scheduler.artifacts.update(artifacts)
            again = refitted(run, graph, scheduler) if refit else None
            write_model(draft, run, graph, artifacts, results, again)
            if register is not None:
                version = register_run(draft, register, run, graph, artifacts, store, refit)
                done = "Registered it" if version.is_new else "It is already registered"
                registered = f"\n{done} as {version.uri}"
            check_empty(out)  # another export may have been quicker
            move_files(draft, out)
    return f"Exported {run.label} to {out}.{registered}"


def write_model(
    out: Path,
    run: Run,
    graph: Graph,
    artifacts: Artifacts,
    results: Results | None,
    refit: Artifact | None = None,
) -> None:
    """Write the run's model, or its refit, into a new folder."""
    experiment, system = graph.experiment, run.system
    means = {
        column: mean
        for stage in run.scores
        if stage in artifacts
        for column, mean in artifacts[stage].stats["means"].items()
    }
    size = run.choices.chosen_size(artifacts) if run.choices.size else None
    own = experiment.systems.get(system)
    model = run.choices.chosen_model(experiment.options_of(system), artifacts) if own else None
    if model and (training := artifacts.get(str(run.training(artifacts)))):
        model = _as_built(model, training.manifest.recipe.settings.get("model", {}))

    shutil.copytree((refit or artifacts[str(run.model)]).folder, out)
    if passages := Passages.load(out):
        passages.save(out)  # again, since format 1 holds words
    if own and own.rerank:
        rerank = own.rerank
        if reranked := artifacts.get(run.predictions):
            rerank = _as_built(rerank, UNSTORED | reranked.manifest.recipe.settings["rerank"])
        save_reranking(out, rerank)
    write_fields(out / COLUMNS, columns=_target_columns(graph, artifacts))
    save_decode(out, model.decode if model else Decode())
    card = model_card(out, experiment, system, run.seed, means, size, model, bool(refit), results)
    (out / CARD).write_text(card, encoding="utf-8")
    if quoting := saved_model(out).quoted_files(out):
        log.warning(
            "This model needs words of its training pairs to work, and %s holds them. Pass it on "
            "only to people who may read those.",
            " and ".join(quoting),
        )


def register_run(
    folder: Path,
    name: str,
    run: Run,
    graph: Graph,
    artifacts: Artifacts,
    store: Store,
    refit: bool = False,
) -> "Version":
    from sumsift.storage.mlflow.registry import register  # MLflow is slow to import

    experiment, seed = graph.experiment, "none" if run.seed is None else str(run.seed)
    tags = {"experiment": experiment.name, "system": run.system, "seed": seed}
    seen = seen_documents(run, graph, artifacts, refit)
    version = register(folder, name, experiment.name, tags, seen, store.home)
    if not experiment.log_text and run.system != LEAD:
        log.warning("log_text is false, but a model may hold words of its training data.")
    return version


def _as_built(settings: Group, built_with: Mapping[str, Any]) -> Group:
    """The settings with the defaults that held when the stage was built, which may be older."""
    unset = type(settings).model_fields.keys() - settings.model_fields_set - {"pretrained"}
    plain = (key for key in unset & built_with.keys() if not isinstance(built_with[key], dict))
    return settings.model_copy(update={key: built_with[key] for key in plain})


def _target_columns(graph: Graph, artifacts: Artifacts) -> dict[str, list[str]]:
    """The names that the target's files have for the roles that `summarize` reads."""
    files = [
        artifacts[it].stats.get("columns", {}) for it in graph.files["target"] if it in artifacts
    ]
    return {
        role: sorted({each[role] for each in files if role in each}) for role in ("document", "id")
    }
