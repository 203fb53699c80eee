"""How a trained model writes summaries. Changing these settings never retrains it."""

from collections.abc import Callable, Iterator, Sequence, Sized
from typing import Any, Literal, Self, TypeVar

from pydantic import Field, model_validator

from sumsift.core import progress
from sumsift.core.settings import Settings, Size, SmallCount

LEAST_TOKENS = 1  # by default: any more would forbid a right summary, such as "None."
BATCH_TOKENS = 16_384  # source tokens times beams, with padding
MOST_ROWS = 16
WINDOW = 1024  # documents tokenised and sorted by length at a time

FactCheck = bool | Literal["figures"]  # True checks names too, which it knows by their capitals

Source = TypeVar("Source", bound=Sized)
Written = TypeVar("Written")


class Decode(Settings):
    """The settings of decoding. `max_tokens` left as None follows the target's summaries."""

    beams: SmallCount = 4
    min_tokens: int | None = Field(default=None, ge=0, le=100_000)
    max_tokens: Size | None = None
    no_repeat_ngram: int = Field(default=0, ge=0, le=256)  # 0 allows any repetition
    # Beams are ranked by log-probability / length ** this. None is 1, or an untrained model's own.
    length_penalty: float | None = Field(default=None, ge=-10, le=10)
    # Taken from the logit of the end token, where the likeliest summary is shorter than most.
    end_penalty: float = Field(default=0, ge=0, le=10)
    grounded: FactCheck = False  # whether a figure or a name that the document lacks is taken out
    # For T5 and BART on a CPU. Engines end a beam search differently, and int8 rounds the weights.
    engine: Literal["transformers", "ctranslate2", "ctranslate2_int8"] = "transformers"

    @model_validator(mode="after")
    def _lengths_agree(self) -> Self:
        if self.min_tokens and self.max_tokens and self.min_tokens > self.max_tokens:
            raise ValueError(
                f"min_tokens ({self.min_tokens}) is above max_tokens ({self.max_tokens}). "
                "Lower the first or raise the second."
            )
        return self

    @model_validator(mode="after")
    def _engine_can_do_it(self) -> Self:
        if self.end_penalty and self.engine != "transformers":
            raise ValueError("CTranslate2 has no end_penalty. Remove it, or the engine.")
        return self

    def lengths(self, default_min: int, default_max: int) -> tuple[int, int]:
        """The fewest and most tokens to write. A default gives way to an explicit length."""
        fewest = default_min if self.min_tokens is None else self.min_tokens
        most = self.max_tokens or max(default_max, fewest)
        return min(fewest, most), most


def windows(documents: Sequence[str]) -> Iterator[Sequence[str]]:
    return (documents[start : start + WINDOW] for start in range(0, len(documents), WINDOW))


def in_batches(
    documents: Sequence[str],
    tokenise: Callable[[Sequence[str]], list[Source]],
    write: Callable[[list[Source]], list[Written]],
    beams: int = 1,
    most_rows: int = MOST_ROWS,
) -> list[Written]:
    """What `write` gives for each document, in order.

    It gets batches of similar lengths, sized by their tokens and halved when memory runs out.
    """
    from accelerate.utils.memory import clear_device_cache, should_reduce_batch_size

    from sumsift.networks.device import attention_kernels

    results: list[Written] = []
    budget = BATCH_TOKENS // beams
    with progress.bar("documents", len(documents)) as advance, attention_kernels():
        for sources in map(tokenise, windows(documents)):
            written: dict[int, Written] = {}
            # Longest first, so that a lack of memory shows at once.
            waiting = sorted(range(len(sources)), key=lambda row: -len(sources[row]))
            while waiting:
                longest = max(1, len(sources[waiting[0]]))
                rows = waiting[: min(most_rows, max(1, budget // longest))]
                try:
                    written.update(zip(rows, write([sources[row] for row in rows]), strict=True))
                except RuntimeError as error:
                    if len(rows) == 1 or not should_reduce_batch_size(error):
                        raise
                else:
                    del waiting[: len(rows)]
                    advance(len(rows))
                    continue
                budget = len(rows) // 2 * longest
                clear_device_cache(garbage_collection=True)  # now that the traceback is gone
            results += [written[row] for row in range(len(sources))]
    return results


def truncation_stats(lengths: Sequence[int], limit: int) -> dict[str, Any]:
    """How many documents of these lengths are cut at `limit`, and the share of tokens lost."""
    lost = [length - limit for length in lengths if length > limit]
    return {"truncated_documents": len(lost), "truncated_share": sum(lost) / max(1, sum(lengths))}
