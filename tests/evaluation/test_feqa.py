import pytest
from pydantic import ValidationError
from tiny_bert import pairs

from sumsift.evaluation.metrics.feqa import Feqa, QuestionAnswerer, noun_phrases, token_f1

pytestmark = pytest.mark.slow  # it downloads two models

METRIC = Feqa(question_model="google/flan-t5-small")
STORY = "Marie Curie discovered radium. She lived in Paris."
CASES = {
    "true": (STORY, "Marie Curie discovered radium."),
    "no phrase": (STORY, "It was not."),
    "false": (STORY, "Isaac Newton invented calculus."),
    "empty": (STORY, ""),
    "no document": (None, "Marie Curie discovered radium."),
}


@pytest.fixture(scope="module")
def scored():
    return dict(zip(CASES, METRIC.score(pairs(*CASES.values())).rows(), strict=True))


def test_a_true_summary_scores_and_a_false_one_does_not(scored):
    assert scored["true"][0] >= 0.5
    assert scored["false"] == (0, 2)


@pytest.mark.parametrize("case", ["no phrase", "empty", "no document"])
def test_a_summary_without_a_question_is_null(scored, case):
    assert scored[case] == (None, 0)


def test_a_score_does_not_depend_on_the_other_rows(scored):
    assert METRIC.score(pairs(CASES["true"])).row(0) == scored["true"]


def test_no_rows():
    scores = METRIC.score(pairs())
    assert (scores.height, scores.columns) == (0, ["feqa", "feqa_questions"])


def test_an_answer_is_found_beyond_the_models_limit_or_not_at_all():
    answerer = QuestionAnswerer(METRIC.answer_model, "float32")
    answerer.tokeniser.model_max_length = 96
    filler = "The council met again that year. " * 20
    found = answerer.answer(["Who discovered radium?"] * 2, [filler + STORY, "It rained all day."])
    assert found == ["Marie Curie", ""]


@pytest.mark.parametrize(
    ("sentence", "phrases"),
    [
        ("Network Rail has been fined £80,000 in May.", ["Network Rail", "£80,000", "May"]),
        ("The old bridge collapsed, US officials said.", ["old bridge", "US officials"]),
        ("two men will leave the building in leeds", ["two men", "building", "leeds"]),
        ("It's not what they wanted.", []),
    ],
)
def test_answers_are_names_numbers_and_noun_phrases(sentence, phrases):
    assert noun_phrases(sentence) == phrases


@pytest.mark.parametrize(
    ("found", "f1"), [("The Old Bridge.", 1), ("bridge", 2 / 3), ("bridge bridge", 1 / 2), ("", 0)]
)
def test_answers_are_compared_by_token_f1(found, f1):
    assert token_f1("old bridge", found) == f1


@pytest.mark.parametrize("prompt", ["{sentence}", "{sentence} {answer} {other}"])
def test_a_prompt_that_cannot_be_filled_is_refused(prompt):
    with pytest.raises(ValidationError, match="the prompt"):
        Feqa(prompt=prompt)
