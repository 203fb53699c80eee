"""What a system is, in a newcomer's words."""

from collections.abc import Sequence

from sumsift.experiment.schema import COMMONEST, LEAD, REFERENCES
from sumsift.experiment.system import POOL, TARGET
from sumsift.models.prompts import PromptSettings
from sumsift.report.results import Results
from sumsift.report.wording import MATCHED, counted, listed

_BUILT_IN = {
    LEAD: "the document's first sentences",
    COMMONEST: "your most typical summary, whatever the document",
    REFERENCES: "your own summaries",
}


def about_system(name: str, results: Results) -> str:
    """Such as: your 66 pairs, after the 400 pool pairs most like yours."""
    experiment = results.experiment
    if not (system := experiment.systems.get(name)):
        return _BUILT_IN[name]
    if system.predictions:
        return "summaries from a file"
    if system.origin:
        said = system.origin + ", then self-critical training" * bool(system.scst)
    elif not system.train_on:
        is_prompted = isinstance(experiment.options_of(name).settings[0], PromptSettings)
        said = f"the model {system.model}, {'prompted' if is_prompted else 'not trained further'}"
    else:
        phases = (_about_data(name, phase, results) for phase in system.train_on)
        said = ", then ".join(filter(None, phases)) or _about_data(name, [TARGET], results)
        if system.first and (first := _about_data(name, system.first.train_on, results)):
            said += f", after {first}"
        said += ", keeping only the supported ones" * bool(system.keep)
        said = f"{system.model} on {said}" if len(experiment.models) > 1 else said
    return f"{said}, best of {system.rerank.candidates} candidates" if system.rerank else said


def _about_data(system: str, sources: Sequence[str], results: Results) -> str:
    parts = [part for source in sources if (part := _about_source(system, source, results))]
    return " mixed with ".join([*parts[:1], *([listed(parts[1:])] if parts[1:] else [])])


def _about_source(system: str, source: str, results: Results) -> str | None:
    experiment = results.experiment
    if source == POOL:
        return "the whole pool"
    if source == TARGET:
        pairs = results.data.get("target", {}).get("pairs")
        return f"your {counted(int(pairs), 'pair')}" if pairs else "your pairs"
    if labels := experiment.labels.get(source):
        return f"model-labelled pairs from {labels.by}"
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
        said += f" by {selection.scorer.kind}" * (len(kinds) > 1)
    return f"{said}, matched in {MATCHED[selection.match.by]}" if selection.match else said
