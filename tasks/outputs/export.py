"""A system's best model, as a folder that works without the store."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sumsift.errors import InputError, suggest
from sumsift.models.decoding import Decode
from sumsift.models.saved import save_decode
from sumsift.report.card import model_card
from sumsift.storage.store import Store
from sumsift.tasks.graph import Graph, Run
from sumsift.tasks.plan import built


def export(graph: Graph, system: str, out: Path, store: Store) -> Run:
    """The run that was exported: the seed that is best on validation."""
    with exporting(graph, system, out, store) as (run, _):
        return run


@contextmanager
def exporting(graph: Graph, system: str, out: Path, store: Store) -> Iterator[tuple[Run, Path]]:
    """The run and a draft of the folder, which becomes `out` unless the block fails."""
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
        yield run, draft
        draft.replace(out)
