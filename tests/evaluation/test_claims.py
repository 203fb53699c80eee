import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sumsift.evaluation.metrics.claims import claims
from sumsift.evaluation.metrics.evidence import plain_words
from sumsift.evaluation.metrics.facts import Facts

SENTENCES = ["The ferry to Bergen left at noon.", "Repairs will take 3 weeks.", "No bus runs."]
PROSE = " ".join(SENTENCES)


def texts(summary):
    return [claim.text for claim in claims(summary, 50)]


@pytest.mark.parametrize(
    "layout",
    [
        PROSE,
        "\n".join(f"{n}. {text}" for n, text in enumerate(SENTENCES, 1)),
        "\r\n".join(f"({n}) {text[:-1]}" for n, text in enumerate(SENTENCES, 1)),
        "IMPRESSION: " + " ".join(f"{n}. {text}" for n, text in enumerate(SENTENCES, 1)),
        "### Key points\n\n" + "\n".join(f"* {text[:-1]}" for text in SENTENCES),
        "Here is a summary of the text:\n" + "\n".join(f"• {text}" for text in SENTENCES),
        "**Summary:** " + PROSE.replace("Bergen", "*Bergen*"),
        *(textwrap.fill(PROSE, width) for width in (20, 33, 60)),
    ],
)
def test_layout_changes_no_claim(layout):
    assert texts(layout) == SENTENCES


def test_a_number_or_a_sign_that_starts_a_sentence_is_no_list_mark():
    assert texts("-5 degrees at night.") == ["-5 degrees at night."]
    assert texts("1.5 mg was given.") == ["1.5 mg was given."]


def test_a_pronoun_comes_with_the_sentence_before_it():
    assert texts("He ran. Mia fell. She cried.") == ["He ran.", "Mia fell.", "Mia fell. She cried."]


@given(st.text(st.sampled_from("ab A1.:-*#)\n東"), max_size=40))
def test_a_summary_with_a_word_has_claims_that_each_have_one(summary):
    found = claims(summary, 4)
    assert bool(found) == bool(plain_words(summary))
    assert all(plain_words(claim.sentence) for claim in found)


@pytest.mark.parametrize(
    ("claim", "new"),
    [
        ("Ines paid 1200 dollars for twenty-five tablets of 9 milligrams.", 0),
        ("Two people met.", 0),
        ("She paid €1,200.", 1),
        ("Each has 9 g.", 1),
        ("She bought 26 tablets.", 1),
        ("Later Marta bought 90 tablets of 9 mcg.", 3),
    ],
)
def test_numbers_units_and_names_count_however_they_are_spelt(claim, new):
    assert Facts("Ines bought 25 tablets of 9mg for $1,200.").kinds_of_new(claim) == new
