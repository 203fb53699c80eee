"""FEQA (Durmus et al. 2020): does the document give the summary's answers to its questions?"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING, ClassVar

import polars as pl
from pydantic import field_validator

from sumsift.evaluation.metric import Metric, spread, with_words
from sumsift.evaluation.metrics.evidence import passages, plain_words
from sumsift.evaluation.metrics.inference import InferenceModel, Precision
from sumsift.networks.pretrained import ModelName

if TYPE_CHECKING:
    from torch import Tensor

_QUESTION_TOKENS, _ANSWER_TOKENS = 32, 30
_SENTENCE_WORDS = 120
_ARTICLES = {"a", "an", "the"}
_PROMPT = pl.Schema({"row": pl.get_index_type(), "answer": pl.String, "prompt": pl.String})


class Feqa(Metric):
    """The token F1 between a summary's phrases and the document's answers to their questions."""

    question_model: ModelName = "google/flan-t5-base"
    answer_model: ModelName = "deepset/roberta-base-squad2"
    prompt: str = (
        '{sentence}\n\nGenerate a question about the text above whose answer is "{answer}".'
    )
    """What the question model reads. Another model may have been trained on another form."""

    precision: Precision = "float32"

    version: ClassVar[int] = 3
    version_note: ClassVar[str] = "questions keep their spaces"

    @field_validator("prompt")
    @classmethod
    def _has_both_placeholders(cls, prompt: str) -> str:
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
        # Both at once, so that a wrong name is refused before the slow work.
        generator = QuestionGenerator(self.question_model, self.precision)
        answerer = QuestionAnswerer(self.answer_model, self.precision)
        pairs = with_words(rows, "document", "prediction")
        prompts = pl.DataFrame(list(self._prompts(pairs)), schema=_PROMPT, orient="row")
        questions = pl.Series(generator.ask(prompts["prompt"].to_list()), dtype=pl.String)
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
    """SQuAD's F1 between two answers, which ignores case, punctuation and articles."""
    wanted, given = _answer_words(expected), _answer_words(found)
    shared = (wanted & given).total()
    return 2 * shared / (wanted.total() + given.total()) if shared else 0.0


def _answer_words(text: str) -> Counter[str]:
    return Counter(word for word in plain_words(text) if word not in _ARTICLES)


class QuestionGenerator(InferenceModel):
    """A model that writes a question for each prompt."""

    auto_class = "AutoModelForSeq2SeqLM"

    def ask(self, prompts: Sequence[str]) -> list[str]:
        lengths = [min(length, self.max_tokens) for length in self.lengths(prompts)]
        return self.in_batches(self._run, prompts, lengths, "questions")

    def _run(self, prompts: list[str]) -> list[str]:
        batch = self.encode(prompts, truncation=True, max_length=self.max_tokens)
        written = self.model.generate(
            input_ids=batch["input_ids"],
            attention_mask=batch["attention_mask"],
            do_sample=False,
            num_beams=1,
            min_length=0,
            max_new_tokens=_QUESTION_TOKENS,
        )
        questions = self.tokeniser.batch_decode(
            written, skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        return list(map(str.strip, questions))


class QuestionAnswerer(InferenceModel):
    """An extractive model, which may also give no answer."""

    auto_class = "AutoModelForQuestionAnswering"

    def answer(self, questions: Sequence[str], documents: Sequence[str]) -> list[str]:
        """The best span anywhere in each question's document, or "" if the model finds none."""
        windows = cache(self._windows)
        owners, pairs, lengths = [], [], []
        for index, question_length in enumerate(self.lengths(questions)):
            for window, length in windows(documents[index]):
                owners.append(index)
                pairs.append((questions[index], window))
                lengths.append(question_length + length)
        best = [(0.0, "")] * len(questions)  # the margin over giving no answer, and the text
        answers = self.in_batches(self._run, pairs, lengths, "passages")
        for owner, answer in zip(owners, answers, strict=True):
            best[owner] = max(best[owner], answer)
        return [text for _, text in best]

    def _windows(self, document: str) -> list[tuple[str, int]]:
        """Overlapping parts that leave room for a question, each with its length in tokens."""
        overlap = question_room = self.max_tokens // 8
        parts = self.tokeniser(
            document,
            add_special_tokens=False,
            truncation=True,
            max_length=self.max_tokens - question_room,
            stride=overlap,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        return [
            (document[offsets[0][0] : offsets[-1][1]], len(offsets))
            for offsets in parts["offset_mapping"]
            if offsets
        ]

    def _run(self, pairs: list[tuple[str, str]]) -> list[tuple[float, str]]:
        questions, windows = zip(*pairs, strict=True)
        batch = self.encode(
            questions,
            windows,
            truncation="longest_first",
            max_length=self.max_tokens,
            return_offsets_mapping=True,
        )
        offsets = batch.pop("offset_mapping").tolist()
        output = self.model(**batch)
        starts, ends = output.start_logits.float().cpu(), output.end_logits.float().cpu()
        answers = []
        for index, window in enumerate(windows):
            in_window = starts.new_tensor([part == 1 for part in batch.sequence_ids(index)]).bool()
            margin, first, last = _best_span(starts[index], ends[index], in_window)
            text = window[offsets[index][first][0] : offsets[index][last][1]]
            answers.append((margin, text.strip()))
        return answers


def _best_span(starts: "Tensor", ends: "Tensor", allowed: "Tensor") -> tuple[float, int, int]:
    """The best span's margin over the first token, which means no answer, and its two ends."""
    margins = starts[:, None] + ends - (starts[0] + ends[0])  # first × last
    possible = (allowed[:, None] & allowed).triu().tril(_ANSWER_TOKENS - 1)
    margins = margins.masked_fill(~possible, float("-inf"))
    first, last = divmod(int(margins.argmax()), len(ends))
    return float(margins[first, last]), first, last


def _word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_DETERMINERS = _word_set(
    "a an the this these those my your his her its our their some any no each every another"
)
_BEFORE_A_VERB = _word_set(
    "to not never i you he she it we they who has have had having is are was were am be been being "
    "do does did will would can could shall should may might must"
)
_OTHER_FUNCTION_WORDS = _word_set(
    "about above according across after again against ahead all along already also although amid "
    "among and around as at away back because before behind below between both but by despite down "
    "during for from here him how however if in including into just less like me more most near "
    "nor now of off on only onto or out over since so still such than that them then there though "
    "through too towards under until up upon us very what when where whether which while whom "
    "whose why with within without yet"
)
_COMMON_VERBS = _word_set(
    "ate beat became become becomes began begins bought broke brought built came caught comes died "
    "drew drove fell felt found gave gets gives goes gone got grew held kept knew led left lost "
    "made makes met paid put ran rose said sat saw say says seen sent showed shown sold spent "
    "stood struck taken takes tells thought told took wants went won wrote"
)
_FUNCTION_WORDS = _DETERMINERS | _BEFORE_A_VERB | _OTHER_FUNCTION_WORDS

# A word keeps its inner marks, as in "£1.5m" and "O'Neill". Any other mark is a token.
_TOKEN = re.compile(r"(?P<word>[$£€]?\w+(?:[-'’.,:]\w+)*%?)|\S")
_VERB_OR_ADVERB = re.compile(r"\w{2,}[^e]ed|\w{3,}(ing|ly)")
_CONTRACTION = re.compile(r"\w+(n['’]t|['’](m|re|ve|ll|d))|(it|he|she|that|there)['’]s")


def noun_phrases(sentence: str) -> list[str]:
    """Names, numbers and noun phrases, roughly: the words between function words and verbs."""
    tokens = list(_TOKEN.finditer(sentence))
    before = ["", *(token[0].lower() for token in tokens)]
    kept = map(_is_nominal, tokens, before)
    phrases = []
    for is_kept, group in groupby(zip(kept, tokens, strict=True), key=lambda pair: pair[0]):
        if is_kept:
            run = [token for _, token in group]
            phrases.append(sentence[run[0].start() : run[-1].end()])
    return list(dict.fromkeys(phrases))


def _is_nominal(token: re.Match[str], before: str) -> bool:
    if not (word := token["word"]):
        return False
    is_capitalised = word[0].isupper() and len(word) > 1
    if is_capitalised and (word.isupper() or before.isalnum()):  # "US", "in May"
        return True
    if word.lower() in _FUNCTION_WORDS or _CONTRACTION.fullmatch(word.lower()):
        return False
    if is_capitalised or before in _DETERMINERS or any(map(str.isdigit, word)):
        return True
    return not (
        before in _BEFORE_A_VERB or word in _COMMON_VERBS or _VERB_OR_ADVERB.fullmatch(word)
    )
