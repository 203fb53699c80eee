"""A system's best model, as a folder that works without the store."""

import logging
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from sumsift.errors import InputError, suggest
from sumsift.models.decoding import Decode
from sumsift.models.saved import save_decode
from sumsift.report.card import model_card
from sumsift.storage.store import Store
from sumsift.tasks.graph import Graph, Run
from sumsift.tasks.plan import built

log = logging.getLogger(__name__)


def export(graph: Graph, system: str, out: Path, store: Store, register: str | None = None) -> str:
    """Export the seed that is best on validation, and say so. A failure leaves no folder."""
    with_models = [name for name, runs in graph.runs.items() if runs[0].model]
    if system not in with_models:
        raise InputError(f"no system '{system}' has a model. {suggest(system, with_models)}")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} already exists. Name a new or an empty folder.")

    artifacts, experiment = built(graph, store), graph.experiment
    run = graph.best_run(system, artifacts)
    if not run or run.model not in artifacts:
        raise InputError(f"'{system}' is not built as the file now defines it. Use `sumsift run`.")
    means = {
        column: mean
        for stage in run.scores
        if stage in artifacts
        for column, mean in artifacts[stage].stats["means"].items()
    }
    size = artifacts[str(run.model)].stats["n"] if run.sweep else None
    decode = experiment.model_of(system).decode if system in experiment.systems else Decode()

    out.absolute().parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out.absolute().parent, prefix=".sumsift-") as scratch:
        draft = Path(shutil.copytree(artifacts[str(run.model)].folder, Path(scratch, "model")))
        save_decode(draft, decode)
        card = model_card(experiment, system, run.seed, means, size)
        (draft / "README.md").write_text(card, encoding="utf-8")
        registered = "" if register is None else _register(draft, register, run, graph, store)
        draft.replace(out)
    return f"Exported {run.label} to {out}.{registered}"


def _register(folder: Path, name: str, run: Run, graph: Graph, store: Store) -> str:
    from sumsift.storage.mlflow.registry import register  # MLflow is slow to import

    experiment, seed = graph.experiment, "none" if run.seed is None else str(run.seed)
    tags = {"experiment": experiment.name, "system": run.system, "seed": seed}
    version = register(folder, name, experiment.name, tags, store.home)
    if not experiment.log_text and run.seed is not None:
        log.warning("log_text is false, but a trained model holds words of its training data.")
    return f"\n{'Registered it' if version.is_new else 'It is already registered'} as {version.uri}"
