import polars as pl
import pytest

from sumsift.evaluation.language import language_warning
from sumsift.evaluation.metric import measure, metric_of
from sumsift.evaluation.metrics.pll import Pll
from sumsift.report.wording import about_languages

ENGLISH = "The council met on Monday and voted to repair the bridge before the winter."
OTHER = [
    "明日は東京で雨が降ります。",
    "Завтра в Москве будет дождь.",
    "Le conseil a voté la réparation du pont avant l'hiver.",
    "De raad kwam maandag bijeen en besloot de brug voor de winter te herstellen.",
]


def rows_of(text, times=3):
    return pl.DataFrame({"document": [text] * times + [None], "prediction": text})


@pytest.mark.parametrize("text", OTHER)
@pytest.mark.parametrize("kind", ["coverage", "entailment", "faithfulness", "feqa", "pll"])
def test_every_default_model_says_that_it_knows_only_english(kind, text):
    assert "knows only English, so" in language_warning(metric_of(kind), rows_of(text))


@pytest.mark.parametrize("rows", [rows_of(ENGLISH, 50), rows_of("No."), rows_of("", 0)])
def test_english_and_what_is_too_short_to_tell_get_no_warning(rows):
    assert language_warning(metric_of("pll"), rows) is None


def test_rouge_has_no_model_to_warn_of():
    assert language_warning(metric_of("rouge"), rows_of(OTHER[0])) is None


def test_it_is_said_once_and_a_model_of_ones_own_gets_the_benefit_of_the_doubt(monkeypatch, caplog):
    monkeypatch.setattr(Pll, "score", lambda self, rows: rows.select(pll=pl.int_range(pl.len())))
    metric, rows = Pll(model="my-bert"), rows_of(OTHER[0])
    measure(metric, rows)
    measure(metric, rows)
    assert caplog.text.count("If my-bert knows only English") == 1
    stats = {"language_warning": language_warning(metric, rows)}
    assert about_languages([stats, {}, stats, {"language_warning": None}]) == caplog.messages
