import polars as pl
import pytest

from sumsift.evaluation.metric import measure, metric_of
from sumsift.evaluation.metrics.supported_rouge import SupportedRouge

DOCUMENT = "Sales rose to $4.2 million. The new plant opened in the spring. Nobody was hurt."


def scored(metric, summary, *predictions):
    rows = pl.DataFrame({"document": DOCUMENT, "summary": summary, "prediction": predictions})
    return measure(metric, rows).hstack(measure(metric_of("rouge"), rows))


def test_a_false_figure_wins_rouge_but_loses_to_a_quotation():
    false, quoted, short, empty = scored(
        SupportedRouge(judge=None),
        "quarterly sales up to $4.2 million.",
        "quarterly sales up to $4.9 million.",
        "Sales rose to $4.2 million.",
        "Sales.",
        None,
    ).to_dicts()
    assert false["rouge1_f"] > quoted["rouge1_f"]
    assert false["supported_rouge"] == pytest.approx(false["rouge1_f"] / 2)
    assert quoted["supported_rouge"] == pytest.approx(quoted["rouge1_f"])
    assert quoted["supported_rouge"] > false["supported_rouge"] > short["supported_rouge"]
    assert (false["supported"], false["doubted"]) == (0, "quarterly sales up to $4.9 million.")
    assert (quoted["supported"], empty["supported_rouge"]) == (1, 0)


@pytest.mark.slow
def test_the_judge_doubts_what_neither_the_document_nor_the_reference_says():
    reference = "The company is doing well."
    written = reference, "The plant opened. Several workers were hurt."
    scores = scored(SupportedRouge(), reference, *written)
    assert scores["doubted"].to_list() == [None, "Several workers were hurt."]


def test_its_settings_reach_a_worker_unchanged():
    assert metric_of(SupportedRouge().model_dump(mode="json")) == SupportedRouge()
