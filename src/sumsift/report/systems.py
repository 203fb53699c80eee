"""What a system is, in a newcomer's words."""

from collections.abc import Sequence

from sumsift.experiment.schema import COMMONEST, LEAD, REFERENCES
from sumsift.experiment.system import POOL, TARGET
from sumsift.models.extract.model import Extract
from sumsift.models.prompts import PromptSettings
from sumsift.report.results import Results
from sumsift.report.wording import MATCHED, counted, listed, metric_name

_BUILT_IN = {
    LEAD: "the document's first sentences",
    COMMONEST: "your most typical summary, whatever the document",
    REFERENCES: "your own summaries",
}


def about_system(name: str, results: Results) -> str:
    """A phrase such as: trained on your 66 pairs, after the 400 pool pairs most like yours."""
    experiment = results.experiment
    if not (system := experiment.systems.get(name)):
        return _BUILT_IN[name]
    if system.predictions:
        return "summaries from a file"
    said = _about_training(name, results)
    if system.rerank:
        said += f", taking the best of {system.rerank.candidates} drafts"
        if metric := system.rerank.metric:
            said += f" by {metric_name(metric.columns()[0])}"
    return said


def _about_training(name: str, results: Results) -> str:
    experiment = results.experiment
    system = experiment.systems[name]
    if system.origin:
        said = _about_training(system.origin, results)
        return f"{said}, then by self-critical training" if system.scst else said
    if not system.train_on:
        is_prompted = isinstance(experiment.options_of(name).settings[0], PromptSettings)
        return f"the model '{system.model}', {'prompted' if is_prompted else 'as it is'}"
    phases = (_about_data(name, phase, results) for phase in system.train_on)
    said = "trained on " + (
        ", then ".join(filter(None, phases)) or _about_data(name, [TARGET], results)
    )
    if system.first and (first := _about_data(name, system.first.train_on, results)):
        said += f", after {first}"
    if system.keep:
        said += ", keeping only the supported ones"
    quoting = {key for key, it in experiment.models.items() if isinstance(it.settings[0], Extract)}
    if system.model in quoting:
        return f"the document's own sentences, chosen by a model {said}"
    trained = {experiment.model_name(each) for each in experiment.candidates} - quoting
    return f"'{system.model}' {said}" if len(trained) > 1 else said


def _about_data(system: str, sources: Sequence[str], results: Results) -> str:
    parts = [part for source in sources if (part := _about_source(system, source, results))]
    return f"{parts[0]} mixed with {listed(parts[1:])}" if parts[1:] else "".join(parts)


def _about_source(system: str, source: str, results: Results) -> str | None:
    experiment = results.experiment
    if source == POOL:
        return "the whole pool"
    if source == TARGET:
        pairs = results.data.get("target", {}).get("pairs")
        return f"your {counted(int(pairs), 'pair')}" if pairs else "your pairs"
    if labels := experiment.labels.get(source):
        return f"model-labelled pairs from '{labels.by}'"
    selection = experiment.selections[source]
    n = next((it.n for it in results.recommendations if it.system == system), None)
    if selection.is_swept and n == 0:
        return None
    size = n if selection.is_swept else selection.sizes[0]
    said = counted(size, "pool pair") if size else "pool pairs"
    if selection.scorer.kind == "random":
        said += " at random"
    else:
        said = f"the {said} {'least' if selection.take == 'bottom' else 'most'} like yours"
        kinds = {each.scorer.kind for each in experiment.selections.values()} - {"random"}
        if len(kinds) > 1:
            said += f" by {selection.scorer.kind}"
    return f"{said}, matched in {MATCHED[selection.match.by]}" if selection.match else said
