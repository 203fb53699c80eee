import polars as pl

from sumsift.evaluation.style import shortcuts, style

DOCUMENT = "The council met on Monday in the hall. It voted to repair the old bridge."


def test_copied_sentences_and_words_are_measured():
    predictions = ["It voted to repair the old bridge. Nobody is pleased with that.", ""]
    rows = pl.DataFrame({"document": DOCUMENT, "prediction": predictions})
    assert style(rows).rows() == [(12, 0.5), (0, None)]


def test_each_shortcut_earns_its_warning():
    before = {"words": 20, "copied_sentences": 0.1}
    assert not list(shortcuts(before, {"words": 18, "copied_sentences": 0.2}))
    copying, short = shortcuts(before, {"words": 9, "copied_sentences": 0.6})
    assert "copies whole sentences: 60%" in copying
    assert "very short: 9 words" in short


def test_sentence_tags_are_no_words():
    rows = pl.DataFrame(
        {"document": [DOCUMENT], "prediction": "<t> The council met </t> <t> No </t>"}
    )
    assert style(rows).rows() == [(4, 0.5)]
