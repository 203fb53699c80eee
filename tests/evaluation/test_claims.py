import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sumsift.evaluation.metrics.claims import claims
from sumsift.evaluation.metrics.evidence import Evidence, plain_words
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


@pytest.mark.parametrize(
    ("summary", "expected"),
    [
        ("No sign of:\n- fracture\n- fluid", ["No sign of: fracture.", "No sign of: fluid."]),
        ("- Denies:\n  - fever\n- Has a cough", ["Denies: fever.", "Has a cough."]),
        ("Left lung:\nClear.\nHeart:\nLarge.", ["Left lung: Clear.", "Large."]),
        ("**No fluid**\nThe heart is large.", ["No fluid.", "The heart is large."]),
        (
            "No acute fracture\nMild degenerative change\nSmall left effusion.",
            ["No acute fracture.", "Mild degenerative change.", "Small left effusion."],
        ),
    ],
)
def test_a_negation_or_a_side_covers_its_own_findings_and_no_others(summary, expected):
    assert texts(summary) == expected


def test_evidence_keeps_an_answer_that_was_given_before():
    dialogue = "A: Any fever?\nB: No.\nA: Any cough?\nB: No."
    assert Evidence(dialogue, 50, in_context=True).best_for("B coughs.").endswith("cough? B: No.")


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


@pytest.mark.parametrize(
    ("document", "claim", "new"),
    [
        ("A cyst of 1 cm.", "A cyst of 2 cm.", 1),
        ("It cost £5m.", "It cost £5bn.", 1),
        ("A nodule of 9 x 4 mm.", "A nodule of 9 cm.", 1),
        ("A cyst of 0.5 cm.", "A cyst of .5 cm.", 0),
        ("On March 3, 200 people came.", "200 people came.", 0),
        ("Some 3, 200 people came.", "3,200 people came.", 0),
    ],
)
def test_a_quantity_is_read_with_its_unit(document, claim, new):
    assert Facts(document).kinds_of_new(claim) == new
