"""Which systems of an experiment belong together: as a selection and its control, or by seed."""

from typing import Any

from sumsift.experiment.schema import Experiment
from sumsift.selection.take import Selection


def random_controls(experiment: Experiment) -> dict[str, str]:
    """System → one that differs only in taking as many rows of the pool at random."""
    designs = {name: _design(name, experiment) for name in experiment.systems}
    is_random = {
        name: all(map(_is_random, used))
        for name in experiment.systems
        if (used := selections_of(name, experiment))
    }
    return {
        name: control
        for name in is_random
        for control in reversed(is_random)  # the first one wins
        if is_random[control] and not is_random[name] and designs[name] == designs[control]
    }


def selections_of(name: str, experiment: Experiment) -> list[Selection]:
    """Those that the system learns from, also through `from`."""
    sources = (it for each in _lineage(name, experiment) for it in experiment.systems[each].sources)
    return [experiment.selections[it] for it in sources if it in experiment.selections]


def share_models(one: str, other: str, experiment: Experiment) -> bool:
    """Whether each seed of both goes back to the same trained model."""
    common = set(_lineage(one, experiment, by_seed=True)) & set(
        _lineage(other, experiment, by_seed=True)
    )
    return any(map(experiment.is_trained, common))


def _lineage(name: str | None, experiment: Experiment, by_seed: bool = False) -> list[str]:
    if not (name and (system := experiment.systems.get(name))):
        return []
    origin = None if by_seed and system.from_seed is not None else system.origin
    return [name, *_lineage(origin, experiment, by_seed)]


def _is_random(selection: Selection) -> bool:
    return selection.scorer.kind == "random" and not selection.match


def _design(name: str, experiment: Experiment) -> list[Any]:
    """The system's settings and its origins', with each selection reduced to its size."""

    def sized(phase: tuple[str, ...]) -> list[str]:
        selections = experiment.selections
        return sorted(f"{selections[it].n} rows" if it in selections else it for it in phase)

    return [
        (
            system.model_dump(exclude={"origin": True, "train_on": True, "first": {"train_on"}}),
            sized(system.first.train_on if system.first else ()),
            list(map(sized, system.train_on)),
        )
        for system in map(experiment.systems.__getitem__, _lineage(name, experiment))
    ]
