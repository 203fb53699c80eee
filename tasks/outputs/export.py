"""A system's best model, as a folder that works without the store."""

import logging
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from sumsift.errors import InputError, suggest
from sumsift.experiment.schema import LEAD
from sumsift.models.decoding import Decode
from sumsift.models.saved import COLUMNS, save_decode, write_fields
from sumsift.report.card import model_card
from sumsift.report.results import Results
from sumsift.reranking import save_reranking
from sumsift.storage.store import Artifact, Store
from sumsift.tasks.actions.training import Train
from sumsift.tasks.build import Artifacts, build
from sumsift.tasks.graph import Graph
from sumsift.tasks.outputs.results import stored_results
from sumsift.tasks.outputs.seen import seen_documents
from sumsift.tasks.plan import built
from sumsift.tasks.runs import Run
from sumsift.tasks.stage import Stage

if TYPE_CHECKING:
    from sumsift.storage.mlflow.registry import Version

log = logging.getLogger(__name__)


def export(
    graph: Graph,
    system: str,
    out: Path,
    store: Store,
    register: str | None = None,
    *,
    refit: bool = False,
) -> str:
    """Export the seed that is best on validation, and say so. A failure leaves no folder."""
    with_models = [name for name, runs in graph.runs.items() if runs[0].model]
    if system not in with_models:
        raise InputError(f"no system '{system}' has a model. {suggest(system, with_models)}")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} already exists. Name a new or an empty folder.")

    artifacts = built(graph, store)
    run = graph.best_run(system, artifacts)
    if not (run and artifacts.keys() >= {run.model, run.choices.decoding} - {None}):
        raise InputError(f"'{system}' is not built as the file now defines it. Use `sumsift run`.")
    found = stored_results(graph, store)
    out.absolute().parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out.absolute().parent, prefix=".sumsift-") as scratch:
        draft, registered = Path(scratch, "model"), ""
        write_model(draft, run, graph, artifacts, store, found[0] if found else None, refit)
        if register is not None:
            version = register_run(draft, register, run, graph, artifacts, store, refit)
            done = "Registered it" if version.is_new else "It is already registered"
            registered = f"\n{done} as {version.uri}"
        draft.replace(out)
    return f"Exported {run.label} to {out}.{registered}"


def write_model(
    out: Path,
    run: Run,
    graph: Graph,
    artifacts: Artifacts,
    store: Store,
    results: Results | None,
    refit: bool = False,
) -> None:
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
    trained = _refit(run, graph, artifacts, store) if refit else artifacts[str(run.model)]

    shutil.copytree(trained.folder, out)
    save_decode(out, model.decode if model else Decode())
    if own and own.rerank:
        save_reranking(out, own.rerank)
    write_fields(out / COLUMNS, columns=_target_columns(graph, artifacts))
    card = model_card(experiment, system, run.seed, means, size, model, refit, results)
    (out / "README.md").write_text(card, encoding="utf-8")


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


def can_refit(run: Run, graph: Graph, artifacts: Artifacts) -> bool:
    stage = graph.stages[str(run.training(artifacts))]
    return isinstance(stage.action, Train) and any(graph.splits["train"] in p for p in stage.phases)


def _refit(run: Run, graph: Graph, artifacts: Artifacts, store: Store) -> Artifact:
    """The run's last training again, with the validation and test pairs added to the target's."""
    stage, target = graph.stages[str(run.training(artifacts))], graph.splits["train"]
    if not (can_refit(run, graph, artifacts) and isinstance(stage.action, Train)):
        raise InputError(
            f"'{run.system}' cannot be refitted: that needs a system that is trained on the "
            "target, without SCST or keep. Export it as it is."
        )
    action, stats = stage.action, artifacts[stage.name].stats
    if (share := stats.get("best_step", 1) / stats.get("steps", 1)) < 1:
        # No validation is left to stop it early. A linear schedule of this length adds up to the
        # same learning rate as the first run had used at its best step.
        model = action.model.shortened(share * (2 - share)) or action.model
        action = action.model_copy(update={"model": model})
    inputs = {
        role: [
            each for name in names for each in (graph.splits.values() if name == target else [name])
        ]
        for role, names in stage.inputs.items()
        if role != "validation"
    }
    return build(Stage(name=f"refit/{run.label}", action=action, inputs=inputs), artifacts, store)


def _target_columns(graph: Graph, artifacts: Artifacts) -> dict[str, list[str]]:
    """The names that the target's files have for the roles that `summarize` reads."""
    files = [artifacts[name].stats.get("columns", {}) for name in graph.files["target"]]
    return {
        role: sorted({each[role] for each in files if role in each}) for role in ("document", "id")
    }
