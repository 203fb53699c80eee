"""Asking a question that has a given answer, and answering one from a document."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import torch
from transformers import AutoModelForQuestionAnswering, AutoModelForSeq2SeqLM

from sumsift.evaluation.metrics.inference import Runner
from sumsift.evaluation.metrics.precision import Precision

_QUESTION_TOKENS = 32
_ANSWER_TOKENS = 30


class Asker(Runner):
    def __init__(self, name: str, precision: Precision) -> None:
        super().__init__(AutoModelForSeq2SeqLM, name, precision)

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
        return [
            text.strip() for text in self.tokeniser.batch_decode(written, skip_special_tokens=True)
        ]


class _Answer(NamedTuple):
    margin: float
    """How far the model prefers it to giving no answer."""

    text: str


class Answerer(Runner):
    def __init__(self, name: str, precision: Precision) -> None:
        super().__init__(AutoModelForQuestionAnswering, name, precision)

    def answer(self, questions: Sequence[str], documents: Sequence[str]) -> list[str]:
        """The best span anywhere in each question's document, or "" if the model finds none."""
        windows = cache(self._windows)
        owners, pairs, lengths = [], [], []
        for index, question_length in enumerate(self.lengths(questions)):
            for window, length in windows(documents[index]):
                owners.append(index)
                pairs.append((questions[index], window))
                lengths.append(question_length + length)
        best = [_Answer(0.0, "")] * len(questions)
        answers = self.in_batches(self._run, pairs, lengths, "passages")
        for owner, answer in zip(owners, answers, strict=True):
            best[owner] = max(best[owner], answer)
        return [answer.text for answer in best]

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

    def _run(self, pairs: list[tuple[str, str]]) -> list[_Answer]:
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
            in_window = torch.tensor([part == 1 for part in batch.sequence_ids(index)])
            margin, first, last = _best_span(starts[index], ends[index], in_window)
            text = window[offsets[index][first][0] : offsets[index][last][1]]
            answers.append(_Answer(margin, text.strip()))
        return answers


def _best_span(
    starts: torch.Tensor, ends: torch.Tensor, allowed: torch.Tensor
) -> tuple[float, int, int]:
    """Its margin over the first token, which stands for no answer, and its two ends."""
    margins = starts[:, None] + ends - (starts[0] + ends[0])  # first × last
    possible = (allowed[:, None] & allowed).triu().tril(_ANSWER_TOKENS - 1)
    margins = margins.masked_fill(~possible, -torch.inf)
    first, last = divmod(int(margins.argmax()), len(ends))
    return float(margins[first, last]), first, last
