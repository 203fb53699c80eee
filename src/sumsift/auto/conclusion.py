"""What `train` says when it has finished."""

import textwrap
from collections.abc import Iterator

from sumsift.auto.recipe import EXTRACT
from sumsift.evaluation.style import style
from sumsift.report.examples import cases
from sumsift.report.headline import headline
from sumsift.report.results import Results
from sumsift.report.terminal import WIDTH, first_warnings
from sumsift.report.wording import number
from sumsift.tasks.build import Artifacts
from sumsift.tasks.graph import Graph
from sumsift.text.words import one_line

_LABEL = 14


def conclusion(system: str, results: Results, graph: Graph, artifacts: Artifacts) -> str:
    """Three of the system's summaries, each system's figures, the warnings, and the verdict."""
    experiment, top = results.experiment, headline(results)
    notes = [teaching.in_words() for teaching in results.teachings]
    if run := graph.best_run(system, artifacts):
        model = run.choices.chosen_model(experiment.options_of(system), artifacts)
        if pretrained := getattr(model, "pretrained", None):
            notes.append(f"Training started from {pretrained}.")
    blocks = list(_examples(system, results)) if experiment.log_text else []
    blocks.append("\n".join(_table(results)))
    verdict = [top.title, *top.reasons, *_doubts(system, results)]
    for texts in ([*notes, *results.notes], first_warnings(results), verdict):
        blocks.append("\n".join(map(wrapped, texts)))
    return "\n\n".join(filter(None, blocks))


def instead(system: str, results: Results) -> str:
    """What to do about a system that cannot be recommended."""
    if system != EXTRACT and EXTRACT in results.ranked and not results.is_unsound(EXTRACT):
        return "For the documents' own sentences, give the same command with --style extract."
    return "Add pairs, raise --minutes, or name another --model. Until then, check each summary."


def wrapped(text: str) -> str:
    return textwrap.fill(text, WIDTH, subsequent_indent="  ", break_on_hyphens=False)


def _doubtful(system: str, results: Results) -> tuple[int, int]:
    supported = results.written(system)["supported"].drop_nulls()
    return int((supported == 0).sum()), len(supported)


def _doubts(system: str, results: Results) -> Iterator[str]:
    if "supported" not in results.documents.columns:
        return
    has_judge = any(getattr(it, "judge", None) for it in results.experiment.evaluation.metrics)
    how = "A judge model misses some false ones" if has_judge else "Only figures were checked"
    count, total = _doubtful(system, results)
    yield f"{count} of its {total} held-out summaries had a doubtful statement. {how}."


def _table(results: Results) -> Iterator[str]:
    if not {"supported", "rouge1_f"} <= set(results.documents.columns):
        return
    row = "{:<14} {:>15} {:>8} {:>10} {:>6}".format
    yield row("", "Supported ROUGE", "ROUGE-1", "Doubtful", "Words")
    for system in results.ranked:
        mean = dict(results.means.filter(system=system)["metric", "mean"].rows())
        scores = number(mean["supported_rouge"]), number(mean["rouge1_f"])
        doubtful = "{} of {}".format(*_doubtful(system, results))
        yield row(system, *scores, doubtful, number(mean["words"], "words"))
    words = style(results.records.with_columns(prediction="summary"))["words"].to_numpy().mean()
    yield row("your summaries", "", "", "", number(words, "words"))


def _examples(system: str, results: Results) -> Iterator[str]:
    yield f"Three summaries by '{system}'. A high score does not make one true."
    for title, texts in cases(system, results).items():
        lines = (
            textwrap.fill(
                one_line(text, 3 * (WIDTH - _LABEL) - 30),
                WIDTH,
                initial_indent=f"  {label:{_LABEL}}",
                subsequent_indent=" " * (2 + _LABEL),
            )
            for label, text in texts.items()
        )
        yield "\n".join([title, *lines])
