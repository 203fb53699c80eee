"""The chosen system, its verdict and the reasons for both. Every view of the results has them."""

from collections.abc import Iterator
from dataclasses import dataclass

from sumsift.evaluation.verdicts import HARMS, HELPS, NEGLIGIBLE, UNDECIDED
from sumsift.report.results import Results
from sumsift.report.systems import about_system
from sumsift.report.wording import counted, interval, metric_meaning, metric_name, named, number

_AGAINST_THE_BASELINE = {
    HELPS: "It is clearly better than",
    HARMS: "It is clearly worse than",
    NEGLIGIBLE: "It is as good as",
    UNDECIDED: "It may be better or worse than",
}
_AGAINST_RANDOM = {
    HELPS: "Its pool pairs help more than",
    HARMS: "Its pool pairs help less than",
    NEGLIGIBLE: "Its pool pairs help no more than",
    UNDECIDED: "There is too little evidence that its pool pairs help more than",
}


@dataclass(frozen=True)
class Headline:
    """One line that names the chosen system and its verdict, and a few that explain it."""

    title: str
    reasons: list[str]

    def __str__(self) -> str:
        return " ".join([self.title, *self.reasons])


def headline(results: Results) -> Headline:
    best = results.best
    if best is None:
        if results.experiment.systems:
            return Headline("No system was chosen.", ["None that could be chosen has finished."])
        return Headline("No system was chosen.", ["The experiment has none. Add some."])
    reasons = [
        f"It is {about_system(best, results)}. {_why_chosen(best, results)}",
        *evidence(best, results),
        *_untrained_ahead(best, results),
    ]
    if results.is_unsound(best):
        reasons.append("Read its summaries, and try more pairs, longer training or a larger model.")
    return Headline(f"Chosen: '{best}'. Verdict: {results.verdict(best)}.", reasons)


def evidence(system: str, results: Results) -> Iterator[str]:
    """The sentences that a system's verdict rests on. They recommend no other system."""
    experiment, evaluation = results.experiment, results.experiment.evaluation
    column, baseline = evaluation.primary_column, experiment.baseline
    scored = results.written(system)[column].count()
    meaning = f" ({metric_meaning(column)})" if metric_meaning(column) else ""
    yield (
        f"On {counted(scored, f'{evaluation.split} document')} it scores "
        f"{number(results.mean(system))} in {metric_name(column)}{meaning}."
    )
    unbeaten = results.unbeaten.get(system, [])
    if unbeaten:
        yield f"It does not clearly beat a simple baseline, {_rival(unbeaten[0], results)}."
    elif system in results.unbeaten and results.simple_baselines:
        strongest = _rival(results.simple_baselines[0], results)
        yield f"It clearly beats the simple baselines. The strongest is {strongest}."
    if row := results.against_baseline.get(system):
        yield (
            f"{_AGAINST_THE_BASELINE[row['finding']]} the baseline, {_rival(baseline, results)}. "
            f"The difference is {row['difference']:+.3f}, and very likely {interval(row)}."
        )
    if row := results.against_random.get(system):
        yield f"{_AGAINST_RANDOM[row['finding']]} random ones ({row['difference']:+.3f})."


def _rival(name: str, results: Results) -> str:
    return f"'{name}' ({about_system(name, results)}), which scores {number(results.mean(name))}"


def _why_chosen(best: str, results: Results) -> str:
    experiment = results.experiment
    if experiment.promote and experiment.promote.system:
        return "The experiment names it under promote."
    if experiment.evaluation.choose_from == (best,):
        return "You asked for it."
    if len(experiment.candidates) == 1:
        return "It was the only candidate."
    if not results.validation:
        return "Untrained systems have no validation scores to choose by, so their order decides."
    preferred = next((it for it in experiment.evaluation.prefer if it in results.validation), None)
    if preferred is None:
        return "It did best on the validation documents."
    if preferred == best:
        return "It is the first choice, and none did clearly better on the validation documents."
    return f"On the validation documents it clearly beat the first choice, '{preferred}'."


def _untrained_ahead(best: str, results: Results) -> Iterator[str]:
    experiment = results.experiment
    untrained = (name for name in results.unbeaten if not experiment.is_trained(name))
    if ahead := [name for name in untrained if results.beats(name, best)]:
        verb = "scores" if len(ahead) == 1 else "score"
        yield (
            f"{named(ahead)}, not trained here, {verb} clearly higher on the "
            f"{experiment.evaluation.split} documents: '{ahead[0]}' has "
            f"{number(results.mean(ahead[0]))}."
        )
