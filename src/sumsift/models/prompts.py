"""What a language model is asked: an instruction, the nearest training pairs, and the document."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import Field

from sumsift.core.errors import InputError
from sumsift.models.base import SourceLimit
from sumsift.models.saved import FIX
from sumsift.training.data import count_rows, read_rows, sample_rows

Message = dict[str, str]  # `role` and `content`
Pair = tuple[str, str]

EXAMPLES = "examples.parquet"
PLACEHOLDER = "{document}"
_MOST_PAIRS = 5000  # that examples are chosen from
_COMPARED_CHARACTERS = 4000


class PromptSettings(SourceLimit):
    """The document follows the prompt, or stands where the prompt has `{document}`."""

    prompt: str = "Summarise this document. Reply with the summary alone."
    examples: int = Field(default=0, ge=0, le=128)

    def save_examples(self, target: Sequence[Path], out: Path) -> None:
        """`target` is the training split, so no held-out summary can enter a prompt."""
        if self.examples:
            rows = sample_rows(count_rows(target), _MOST_PAIRS)
            chunks = read_rows(target, rows, ["document", "summary"])
            pq.write_table(pa.concat_tables(map(pa.table, chunks)), out / EXAMPLES)

    def prompter(self, folder: Path) -> "Prompter":
        if not self.examples:
            return Prompter(self.prompt)
        try:
            columns = pq.read_table(folder / EXAMPLES).to_pydict()
        except (OSError, pa.ArrowInvalid) as error:
            raise InputError(f"{folder} has no readable {EXAMPLES}. {FIX}") from error
        return Prompter(self.prompt, self.examples, list(zip(*columns.values(), strict=True)))

    def document_tokens(self, frame: int) -> int:
        """What a document is sure to get of `source_tokens`, beside a prompt of `frame` tokens."""
        return ((self.source_tokens or 0) - frame) // (2 if self.examples else 1)


@dataclass(frozen=True)
class Prompt:
    messages: list[Message]
    lost_characters: int  # of the document
    lost_examples: int


@dataclass(frozen=True)
class Prompter:
    """Writes a document's prompt. Each example is an earlier turn of the conversation."""

    instruction: str
    count: int = 0
    pairs: Sequence[Pair] = ()

    def prompt(
        self, document: str, limit: int | None, size: Callable[[list[Message]], int]
    ) -> Prompt:
        """One whose `size` is within the limit. The instruction is never cut.

        The farthest examples go until the document has half of the room. Then its end goes.
        """
        examples = self.nearest(document)
        if limit is None or size(self.messages(document, examples)) <= limit:
            return Prompt(self.messages(document, examples), 0, 0)
        if (frame := size(self.messages("", []))) >= limit:
            raise InputError(
                f"the prompt takes {frame:,} tokens without a document, and the limit is "
                f"{limit:,}. Shorten `prompt`, or raise source_tokens."
            )
        wanted = len(examples)
        reserved = min(size(self.messages(document, [])) - frame, (limit - frame) // 2)
        while (frame := size(self.messages("", examples))) + reserved > limit:
            examples.pop()
        kept = document
        while (used := size(self.messages(kept, examples))) > limit:
            kept = kept[: int(len(kept) * min(0.99, (limit - frame) / (used - frame)))]
        lost = len(document) - len(kept), wanted - len(examples)
        return Prompt(self.messages(kept, examples), *lost)

    def messages(self, document: str, examples: Sequence[Pair]) -> list[Message]:
        """The nearest example comes last, next to the document."""
        turns = []
        for text, summary in reversed(examples):
            turns += [self._question(text), {"role": "assistant", "content": summary}]
        return [*turns, self._question(document)]

    def nearest(self, document: str) -> list[Pair]:
        """Nearest first. A pair of this very document is left out: it holds the answer."""
        if not self.count:
            return []
        vectoriser, vectors = self._index
        query = vectoriser.transform([document[:_COMPARED_CHARACTERS]])
        order = np.argsort(-(vectors @ query.T).toarray()[:, 0], kind="stable")
        own, found = document.casefold().split(), []
        for pair in map(self.pairs.__getitem__, order):
            if pair[0].casefold().split() != own:
                found.append(pair)
            if len(found) == self.count:
                break
        return found

    def _question(self, document: str) -> Message:
        has_place = PLACEHOLDER in self.instruction
        template = self.instruction if has_place else f"{self.instruction}\n\n{PLACEHOLDER}"
        return {"role": "user", "content": template.strip().replace(PLACEHOLDER, document)}

    @cached_property
    def _index(self) -> tuple[Any, Any]:
        """TF-IDF of character n-grams, which needs no model and works in any script."""
        from sklearn.feature_extraction.text import TfidfVectorizer

        vectoriser = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4), sublinear_tf=True)
        texts = (document[:_COMPARED_CHARACTERS] for document, _ in self.pairs)
        return vectoriser, vectoriser.fit_transform(texts)


def prompt_stats(documents: Sequence[str], prompts: Sequence[Prompt]) -> dict[str, Any]:
    """What these prompts leave out, as `Summariser.input_stats` reports it."""
    lost = [prompt.lost_characters for prompt in prompts]
    return {
        "truncated_documents": sum(map(bool, lost)),
        "truncated_share": sum(lost) / max(1, sum(map(len, documents))),
        "fewer_examples": sum(bool(prompt.lost_examples) for prompt in prompts),
    }
