"""The share of a summary's subword n-grams that its document has."""

from typing import ClassVar

import polars as pl

from sumsift.core import progress
from sumsift.evaluation.metric import Metric, spread, with_words
from sumsift.networks.pretrained import ModelName, load_tokeniser
from sumsift.text.ngrams import coverage

_ORDERS = (4, 1, 2, 3, 5, 6)  # the paper's best reward first
_ROWS_AT_ONCE = 256


class Coverage(Metric):
    """Subword n-gram coverage for n from 1 to 6, as the SCST reward counts it."""

    version: ClassVar[int] = 2
    version_note: ClassVar[str] = "sentence tags are no words"
    runs_a_model: ClassVar[bool] = False

    tokeniser: ModelName = "facebook/bart-base"

    def columns(self) -> list[str]:
        return [f"coverage_{n}" for n in _ORDERS]

    def score(self, rows: pl.DataFrame) -> pl.DataFrame:
        tokeniser = load_tokeniser(self.tokeniser)
        special = set(tokeniser.all_special_ids) - {tokeniser.unk_token_id}

        def subwords(texts: pl.Series) -> list[list[int]]:
            encoded = tokeniser(texts.to_list(), add_special_tokens=False, verbose=False)
            return [[i for i in ids if i not in special] for ids in encoded["input_ids"]]

        pairs = with_words(rows, "document", "prediction", separator=" ")
        shares = []
        with progress.bar("rows", pairs.height) as advance:
            for part in pairs.iter_slices(_ROWS_AT_ONCE):
                for summary, document in zip(
                    subwords(part["prediction"]), subwords(part["document"]), strict=True
                ):
                    shares.append(
                        [coverage(summary, document, n) if summary else None for n in _ORDERS]
                    )
                advance(part.height)
        scores = pl.DataFrame(shares, dict.fromkeys(self.columns(), pl.Float64), orient="row")
        return spread(scores.with_columns(pairs["row"]), rows)
