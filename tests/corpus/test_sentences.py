"""The sentences that `lead` takes."""

import textwrap

import pytest

from sumsift.text.sentences import prose_sentences, sentences

SENTENCES = [
    "The water company has told all households in North Yorkshire to boil their tap water.",
    "A well-worn pump failed on Sunday, said Dr. Jones, and has not been mended yet.",
    "Bottles are free.",
]


@pytest.mark.parametrize("width", [24, 31, 40, 57, 72, 80, 100])
@pytest.mark.parametrize("indent", ["", "    "])
def test_wrapping_changes_no_sentence(width, indent):
    wrapped = textwrap.indent(textwrap.fill(" ".join(SENTENCES), width), indent)
    assert prose_sentences(f"Notice\n{wrapped}\n\nThe end") == ["Notice", *SENTENCES, "The end"]


@pytest.mark.parametrize(
    ("sentence", "width"),
    [
        ("The inquiry into the harbour was a very long affair: he spoke for two days.", 40),
        (f"The forms that every household needs are at /{'x' * 170} and in the hall.", 40),
        ("It rained on " + "the hills and the fields and " * 7 + "the town.", 140),
    ],
)
def test_a_colon_a_long_address_or_a_wide_page_cuts_no_sentence(sentence, width):
    wrapped = textwrap.fill(sentence, width, break_long_words=False)
    assert prose_sentences(wrapped) == [sentence]


def test_wrapped_japanese():
    first, second = (
        "明日は東京で朝から夕方まで強い雨が降り続くと気象庁が発表しました。",
        "傘を持って出かけてください。",
    )
    assert prose_sentences(textwrap.fill(first + second, 21)) == [first, second]


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(SENTENCES),
        "ann: are you coming to the party\nbob: yes and I will bring a cake\nann: see you there.",
        "To buy before the weekend:\n- a loaf of bread from Smith's\n- two pints of fresh milk",
        "Storm closes the harbour ferry\nRepairs will take two weeks\nBuses run in the meantime",
        "The tenant, " + "and any person whom the tenant allows in, " * 12 + "must keep it clean.",
        "",
    ],
)
def test_ordinary_text_is_split_as_for_rouge(text):
    assert prose_sentences(text) == sentences(text)


@pytest.mark.parametrize("width", [32, 10_000])
def test_a_transcript_without_punctuation_falls_into_pieces(width):
    spoken = " ".join(f"and then we take part number {n} off the wheel" for n in range(20))
    pieces = prose_sentences(textwrap.fill(spoken, width))
    assert [len(piece.split()) for piece in pieces] == [25] * 8
    assert " ".join(pieces) == spoken
