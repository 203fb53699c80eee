"""How a trained model writes summaries. Changing these settings never retrains it."""

from typing import Self

from pydantic import NonNegativeInt, PositiveInt, model_validator

from sumsift.settings import Settings


class Decode(Settings):
    """A length left as None follows the target's own summaries."""

    beams: PositiveInt = 4
    min_tokens: NonNegativeInt | None = None
    max_tokens: PositiveInt | None = None
    no_repeat_ngram: NonNegativeInt = 0  # 0 allows any repetition

    @model_validator(mode="after")
    def _lengths_agree(self) -> Self:
        if self.min_tokens and self.max_tokens and self.min_tokens > self.max_tokens:
            raise ValueError(
                f"min_tokens ({self.min_tokens}) is above max_tokens ({self.max_tokens}). "
                "Lower the first or raise the second."
            )
        return self

    def lengths(self, default_min: int, default_max: int) -> tuple[int, int]:
        """The fewest and most tokens to write. A default gives way to an explicit length."""
        fewest = default_min if self.min_tokens is None else self.min_tokens
        most = self.max_tokens or max(default_max, fewest)
        return min(fewest, most), most
