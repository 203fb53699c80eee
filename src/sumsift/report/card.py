"""The model card of an exported model. It holds none of the user's text, ids or paths."""

import json
import re
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from sumsift.experiment.schema import Experiment
from sumsift.models.base import Model
from sumsift.models.endpoint.model import Endpoint
from sumsift.models.prompts import EXAMPLES, PromptSettings
from sumsift.report.cautions import Concern, gravest_first
from sumsift.report.disclosure import about_licence, without_paths
from sumsift.report.headline import evidence
from sumsift.report.results import Results
from sumsift.report.systems import about_system
from sumsift.report.usage import usage
from sumsift.report.wording import counted, metric_name
from sumsift.text.escapes import printable


def model_card(
    folder: Path,
    experiment: Experiment,
    system: str,
    seed: int | None,
    means: Mapping[str, float | None],
    size: int | None,
    model: Model | None,
    refitted: bool,
    results: Results | None = None,
) -> str:
    """The card of the export in `folder`. Without `results`, it compares the model with nothing."""
    evaluation = experiment.evaluation
    lines = ["---", "pipeline_tag: summarization", "tags: [sumsift]", "---", "", f"# {system}", ""]
    lines.append(f"A summariser, made with sumsift {version('sumsift')}.")
    if seed is not None and len(experiment.seeds) > 1:
        lines.append(
            f"Of the seeds {', '.join(map(str, experiment.seeds))}, this is {seed}: "
            f"the best by `{evaluation.choosing_column}` on the validation split."
        )
    if size is not None:
        lines.append(
            f"It learnt from {size:,} pairs of `{experiment.swept(system)}`, by validation."
        )
    for name in experiment.labels_behind(system):
        lines.append(
            f"The pairs of `{name}` are model-labelled: the system `{experiment.labels[name].by}` "
            "wrote their summaries, and this model may repeat its mistakes."
        )
    if isinstance(model, PromptSettings) and model.examples:
        lines.append(f"`{EXAMPLES}` holds training pairs word for word, for its prompts.")
    if isinstance(model, Endpoint):
        lines.append(f"It holds no weights: it sends each document to `{model.host}`.")
    if refitted:
        lines.append(
            "It then learnt from the held-out pairs too. "
            "The scores below are those of the model before that."
        )
    if results and system in results.ranked:
        lines += _comparison(system, results)
    reranks = bool(model and experiment.systems[system].rerank)
    lines += ["", usage(folder, model, reranks)]
    if means:
        lines += ["", f"## This model's scores on the {evaluation.split} split", ""]
        lines += ["| Metric | Mean |", "|---|---|"]
        lines += [f"| {name} | {mean:.4f} |" for name, mean in means.items() if mean is not None]
    if model:
        settings = json.dumps(without_paths(_settings(experiment, system, model)), indent=2)
        lines += ["", "## Settings", "", "```json", settings, "```"]
    lines += ["", "## Limits", ""]
    lines.append("A summary may state what its document does not, or repeat training text.")
    lines += ["", "## Licence", ""]
    if pretrained := getattr(model, "pretrained", None):
        lines.append(about_licence(str(pretrained)))
    lines.append("The licences and terms of the training data still apply.")
    return printable("\n".join(lines) + "\n")


def _comparison(system: str, results: Results) -> Iterator[str]:
    experiment, evaluation = results.experiment, results.experiment.evaluation
    yield from ["", f"## Verdict: {results.verdict(system)}", ""]
    yield _as_text(" ".join(evidence(system, results)))
    own = [it for it in results.cautions if it.system in (None, system)]
    if cautions := [it for it in gravest_first(own, system) if it.concern != Concern.WEAK]:
        yield from ["", "Warnings:", "", *(f"- {_as_text(it.public)}" for it in cautions)]
    sizes = [counted(results.records.height, f"{evaluation.split} document")]
    if experiment.is_trained(system):
        sizes.append(counted(len(experiment.seeds), "seed"))
    yield from ["", f"Means over {' and '.join(sizes)}:", ""]
    metric, baseline = metric_name(evaluation.primary_column), experiment.baseline
    yield f"| System | Is | {_as_text(metric)} | Against `{baseline}` | Interval | Verdict |"
    yield "|---|---|---|---|---|---|"
    control = results.against_random.get(system, {}).get("baseline")
    shown = {system, baseline, control, *experiment.simple_baselines}
    for name in (name for name in results.ranked if name in shown):
        title = f"**`{name}`** (this model)" if name == system else f"`{name}`"
        cells = [title, _as_text(about_system(name, results)), *results.cells(name).values()]
        yield f"| {' | '.join(cells)} |"


def _as_text(text: str) -> str:
    """The text, escaped so that Markdown shows it as it is and makes no link of it."""
    return re.sub(r"[\\`*_\[\]<>&|$~@]|:(?=//)|(?<=www)\.", r"\\\g<0>", text)


def _settings(experiment: Experiment, name: str, model: Model) -> dict[str, Any]:
    systems = {name: experiment.systems[name]}
    while origin := next(iter(systems.values())).origin:
        systems = {origin: experiment.systems[origin]} | systems
    used = {source for system in systems.values() for source in system.sources}
    return {
        "model": model.model_dump(mode="json"),
        "systems": {
            each: system.model_dump(mode="json", by_alias=True, exclude_none=True)
            for each, system in systems.items()
        },
        "selections": {
            each: selection.model_dump(mode="json")
            for each, selection in experiment.selections.items()
            if each in used
        },
    }
