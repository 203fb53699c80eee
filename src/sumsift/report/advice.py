"""What to do after a run, and how sure that is. Every view of the results opens with it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from sumsift.evaluation.verdicts import HARMS, HELPS, NEGLIGIBLE, UNDECIDED
from sumsift.experiment.rivals import random_controls, selections_of
from sumsift.report.checks import beats_simple_baselines
from sumsift.report.results import Results, Verdict
from sumsift.report.systems import about_system
from sumsift.report.wording import counted, interval, listed, metric_name, number, to_settle

_AGAINST_RANDOM = {
    HELPS: "It also beats",
    HARMS: "But it does worse than",
    NEGLIGIBLE: "It does no better than",
    UNDECIDED: "There is too little evidence that it beats",
}


@dataclass(frozen=True)
class Advice:
    action: str
    reasons: list[str]
    system: str | None = None  # the one to use

    def __str__(self) -> str:
        return " ".join([self.action, *self.reasons])


def advice(results: Results) -> Advice:
    experiment = results.experiment
    own = [name for name in results.ranked if name in experiment.systems]
    if not (results.verdicts and own):
        return Advice(f"No system could be compared with '{experiment.baseline}'.", [])
    harm = []
    if names := [f"'{name}'" for name in reversed(own) if _finding(name, results) == HARMS]:
        harm = [f"Avoid {listed(names)}, which {'do' if names[1:] else 'does'} harm."]
    if any(beats_simple_baselines(name, results) for name in own):
        found = _among([results.verdicts[it] for it in own if it in results.verdicts], results)
        return replace(found, reasons=[*found.reasons, *harm])

    simple = next(name for name in results.ranked if name in experiment.simple_baselines)
    doubt = (
        f"'{own[0]}' scores {number(results.mean(own[0]))}, and does not clearly beat "
        f"'{simple}' ({number(results.mean(simple))}), which is only "
        f"{about_system(simple, results)}. Read the summaries, and try more pairs, longer "
        "training or a larger model."
    )
    return Advice("Do not rely on any of these systems yet.", [doubt, *harm])


def _finding(system: str, results: Results) -> str | None:
    return results.verdicts.get(system, {}).get("finding")


def _among(best_first: list[Verdict], results: Results) -> Advice:
    """The choice between the baseline and these systems."""
    baseline, evaluation = results.experiment.baseline, results.experiment.evaluation
    metric = metric_name(evaluation.primary_column)
    if best := next((row for row in best_first if row["finding"] == HELPS), None):
        name = best["system"]
        gain = f"It beats '{baseline}' by {best['difference']:.3f} in {metric}."
        reasons = [gain, _how_sure(best, results)]
        if best["verdict_high"] < evaluation.margin:
            reasons.append(f"That is under the margin of {evaluation.margin:g}, so either will do.")
        reasons += _against_random(name, results)
        return Advice(f"Use '{name}': {about_system(name, results)}.", reasons, name)

    keep = f"Keep '{baseline}': {about_system(baseline, results)}."
    may_win = (row for row in best_first if row["verdict_high"] >= evaluation.margin)
    if not (best := next(may_win, None)):
        none = f"None of your others is better by as much as {evaluation.margin:g} in {metric}."
        return Advice(keep, [none] * bool(best_first), baseline)
    name = best["system"]
    reasons = [
        f"'{name}' differs from '{baseline}' by {best['difference']:+.3f} in {metric}.",
        _how_sure(best, results),
        *_settling(best, results),
    ]
    if best["difference"] <= 0:
        return Advice(keep, reasons, baseline)
    return Advice(f"No clear winner yet: '{name}' is ahead, but that may be luck.", reasons)


def _how_sure(verdict: Verdict, results: Results) -> str:
    evidence = [counted(verdict["documents"], f"{results.experiment.evaluation.split} document")]
    if (seeds := len(results.scores(verdict["system"]))) > 1:
        evidence.append(f"{seeds} seeds")
    return f"Judging by {listed(evidence)}, the true difference is very likely {interval(verdict)}."


def _against_random(system: str, results: Results) -> Iterator[str]:
    if not (row := results.against_random.get(system)):
        used = selections_of(system, results.experiment)
        is_chosen = any(each.scorer.kind != "random" for each in used)
        if is_chosen and system not in random_controls(results.experiment):
            yield "To learn whether the choice of pairs matters, add as many at random."
        return
    gain = f"{row['difference']:+.3f}, interval {interval(row)}"
    amount = "the best number of" if results.experiment.swept(system) else "as many"
    yield f"{_AGAINST_RANDOM[row['finding']]} {amount} random pairs ({gain})."
    yield from _settling(row, results)


def _settling(verdict: Verdict, results: Results) -> Iterator[str]:
    if needed := to_settle(verdict, results.experiment.evaluation.split):
        yield f"To settle that takes {needed} in all."
