"""Registering a run's chosen model, and moving an alias to it if it beats the alias's holder."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from sumsift.core.files import digest_of_value
from sumsift.evaluation.metric import measure
from sumsift.evaluation.statistics import difference
from sumsift.experiment.evaluation import Promote
from sumsift.inference.reranking import load_exported
from sumsift.models.saved import exported_decode
from sumsift.report.results import Results
from sumsift.report.wording import metric_name
from sumsift.storage.mlflow import registry
from sumsift.storage.mlflow.registry import Version
from sumsift.storage.store import Store
from sumsift.tasks.build import Artifacts
from sumsift.tasks.graph import Graph
from sumsift.tasks.outputs.export import register_run, write_model
from sumsift.tasks.outputs.seen import digests, seen_documents
from sumsift.tasks.runs import Run

_FEWEST_ROWS = 10


def promote(
    rule: Promote, results: Results, graph: Graph, artifacts: Artifacts, store: Store
) -> str:
    """Register the chosen system's model, and say what became of the alias."""
    if not (results.best and (run := graph.best_run(results.best, artifacts))):
        return f"Nothing was registered as '{rule.name}': its system has failed."
    home, alias = store.home, rule.alias
    with store.backend.locked("promotion"), TemporaryDirectory(dir=home, prefix=".sumsift-") as tmp:
        write_model(folder := Path(tmp, "model"), run, graph, artifacts, results)
        ours = register_run(folder, rule.name, run, graph, artifacts, store)
        holder, said = registry.holder_of(rule.name, alias, home), f"{run.label} is {ours.uri}."
        if not (holder or results.is_reliable):
            return f"{said} '{alias}' stays free. Verdict: {results.verdict(run.system)}."
        if not holder:
            registry.set_alias(ours, alias, home)
            return f"{said} It is now '{alias}', which had no holder."
        if holder.number == ours.number:
            return f"{said} It is '{alias}' already."

        # A scheduled run with nothing new must not make the holder write again.
        contest = [holder.number, [artifacts[name].key for name in run.scores]]
        tag = (
            f"sumsift.lost.{digest_of_value([*contest, graph.experiment.evaluation.primary])[:12]}"
        )
        if not (reason := registry.note(ours, tag, home)):
            Path(tmp, "holder").mkdir()
            unseen = ~digests(results.records["document"]).is_in(
                seen_documents(run, graph, artifacts, refit=False).implode()
            )
            wins, reason = _contest(run, unseen, holder, Path(tmp, "holder"), results, home)
            if wins:
                registry.set_alias(ours, alias, home)
                return f"{said} It is now '{alias}': {reason}"
            registry.note(ours, tag, home, reason)
        return f"{said} Version {holder.number} stays '{alias}': {reason}"


def _contest(
    run: Run, unseen: pl.Series, holder: Version, scratch: Path, results: Results, home: Path
) -> tuple[bool, str]:
    """Whether the run beats the holder on the test rows that neither has seen, and by how much."""
    folder, seen = registry.download(holder, scratch, home)
    if seen is None:
        return False, "it has no record of its training documents. To replace it, remove the alias."
    evaluation, records = results.experiment.evaluation, results.records
    column = evaluation.primary_column
    ours = results.written(run.system)[column]
    is_fair = unseen & ours.is_not_null() & ~digests(records["document"]).is_in(seen.implode())
    if "overlap" in results.copies:  # near copies of the challenger's own rows
        is_fair &= ~records["id"].is_in(
            results.copies["overlap"].filter(split="test")["id"].implode()
        )
    rows = records.filter(is_fair)
    if rows.height < _FEWEST_ROWS:
        return (
            False,
            f"only {rows.height} test documents are new to both, of {_FEWEST_ROWS} needed.",
        )

    decode = exported_decode(folder)  # first, since it checks the files
    written = load_exported(folder).summarise(rows["document"].to_list(), decode)
    metric = next(each for each in evaluation.metrics if column in each.columns())
    theirs = measure(metric, rows.with_columns(prediction=pl.Series(written, dtype=pl.String)))
    if not (gain := difference(np.stack([ours.filter(is_fair)]), np.stack([theirs[column]]))):
        return False, f"its {metric_name(column)} is undefined."
    return gain.low > 0, (
        f"against version {holder.number}, the new model has {gain.difference:+.3f} in "
        f"{metric_name(column)} (95% interval {gain.low:+.3f} to {gain.high:+.3f}) on "
        f"{gain.documents:,} test documents that neither has seen."
    )
