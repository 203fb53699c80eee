from hypothesis import given
from hypothesis import strategies as st

from sumsift.models.prompts import Prompter

PAIRS = [
    ("The heart is enlarged.", "Cardiomegaly."),
    ("The left wrist is broken.", "Fracture."),
    ("東京で大きな地震があった。", "地震"),
]


def size(messages):
    return sum(len(message["content"]) + 1 for message in messages)


def test_the_nearest_pair_stands_next_to_the_document():
    messages = (
        Prompter("Sum up: {document}!", 2, PAIRS).prompt("A broken wrist", None, size).messages
    )
    assert [message["content"] for message in messages[2:]] == [
        "Sum up: The left wrist is broken.!",
        "Fracture.",
        "Sum up: A broken wrist!",
    ]
    assert Prompter("", 1, PAIRS).nearest("大阪でも地震があった") == [PAIRS[2]]


def test_a_document_is_not_shown_its_own_summary():
    assert sorted(Prompter("", 3, PAIRS).nearest("the heart is\nenlarged.")) == PAIRS[1:]


@given(st.text(min_size=1, max_size=300), st.integers(12, 200), st.integers(0, 3))
def test_a_prompt_fits_and_the_document_keeps_its_share(document, limit, count):
    prompt = Prompter("Shorten", count, PAIRS).prompt(document, limit, size)
    kept = document[: len(document) - prompt.lost_characters]
    assert size(prompt.messages) <= limit
    assert prompt.messages[-1]["content"] == f"Shorten\n\n{kept}"
    assert len(kept) >= min(len(document), (limit - 10) // 2 - 2)
    assert len(prompt.messages) // 2 == count - prompt.lost_examples
