"""FEQA (Durmus et al. 2020): does the document give the summary's answers to its questions?"""

from collections import Counter
from collections.abc import Iterator

import polars as pl
from pydantic import field_validator

from sumsift.evaluation.metric import Metric
from sumsift.evaluation.metrics.evidence import passages, plain_words
from sumsift.evaluation.metrics.phrases import noun_phrases
from sumsift.evaluation.metrics.precision import Precision
from sumsift.evaluation.metrics.rows import spread, with_text
from sumsift.pretrained import ModelName

_SENTENCE_WORDS = 120
_ARTICLES = {"a", "an", "the"}
_PROMPT = pl.Schema({"row": pl.get_index_type(), "answer": pl.String, "prompt": pl.String})


class Feqa(Metric):
    question_model: ModelName = "google/flan-t5-base"
    answer_model: ModelName = "deepset/roberta-base-squad2"
    prompt: str = (
        '{sentence}\n\nGenerate a question about the text above whose answer is "{answer}".'
    )
    """What the question model reads. Another model may have been trained on another form."""

    precision: Precision = "float32"

    @field_validator("prompt")
    @classmethod
    def _has_both_places(cls, prompt: str) -> str:
        if "{sentence}" not in prompt or "{answer}" not in prompt:
            raise ValueError("the prompt must contain {sentence} and {answer}")
        try:
            prompt.format(sentence="", answer="")
        except (LookupError, AttributeError, ValueError) as error:
            raise ValueError("double any other braces in the prompt: {{ and }}") from error
        return prompt

    def columns(self) -> list[str]:
        return ["feqa"]

    def score(self, rows: pl.DataFrame) -> pl.DataFrame:
        from sumsift.evaluation.metrics.questions import Answerer, Asker

        # Both at once, so that a wrong name is refused before the slow work.
        asker = Asker(self.question_model, self.precision)
        answerer = Answerer(self.answer_model, self.precision)
        pairs = with_text(rows, "document", "prediction")
        prompts = pl.DataFrame(list(self._prompts(pairs)), schema=_PROMPT, orient="row")
        questions = pl.Series(asker.ask(prompts["prompt"].to_list()), dtype=pl.String)
        asked = prompts.with_columns(question=questions).filter(pl.col("question") != "")
        documents = dict(pairs.select("row", "document").iter_rows())
        found = answerer.answer(
            asked["question"].to_list(), [documents[row] for row in asked["row"]]
        )
        overlaps = pl.Series(list(map(token_f1, asked["answer"], found)), dtype=pl.Float64)
        scores = (
            asked.with_columns(feqa=overlaps)
            .group_by("row")
            .agg(pl.col("feqa").mean(), feqa_questions=pl.len())
        )
        return spread(scores, rows).with_columns(pl.col("feqa_questions").fill_null(0))

    def _prompts(self, pairs: pl.DataFrame) -> Iterator[tuple[int, str, str]]:
        for row, prediction in pairs.select("row", "prediction").iter_rows():
            for sentence in passages(prediction, _SENTENCE_WORDS):
                for answer in filter(_answer_words, noun_phrases(sentence)):
                    yield row, answer, self.prompt.format(sentence=sentence, answer=answer)


def token_f1(expected: str, found: str) -> float:
    """As SQuAD compares answers: by their words, without case, punctuation and articles."""
    wanted, given = _answer_words(expected), _answer_words(found)
    shared = (wanted & given).total()
    return 2 * shared / (wanted.total() + given.total()) if shared else 0.0


def _answer_words(text: str) -> Counter[str]:
    return Counter(word for word in plain_words(text) if word not in _ARTICLES)
