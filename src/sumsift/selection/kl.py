"""KL(document ‖ target) over words, in nats (Shirai and Wakabayashi)."""

from functools import partial
from typing import ClassVar

import polars as pl
from pydantic import PositiveFloat, PositiveInt

from sumsift.errors import InputError
from sumsift.selection.scorer import Corpora, Scorer, ScoreShard
from sumsift.selection.tokens import Shard

# Sums of integers do not depend on their order, so equal documents tie in whatever shard they lie.
_FIXED_POINT = 2**32


class Kl(Scorer):
    lower_is_better: ClassVar[bool] = True

    alpha: PositiveFloat = 1.0  # added to each word's count in the target
    min_count: PositiveInt = 6  # in the target's training documents and the pool together

    def fit(self, corpora: Corpora) -> ScoreShard:
        smoothed = pl.col("target") + self.alpha
        target = (
            corpora.word_counts.filter(pl.col("target") + pl.col("pool") >= self.min_count)
            .select("word", log_target=(smoothed / smoothed.sum()).log())
            .collect()
        )
        if target.is_empty():
            raise InputError(
                f"no word occurs {self.min_count} times in the target and the pool, so KL has "
                "nothing to compare. Give more text, or use the scorer {kind: kl, min_count: 1}."
            )
        return partial(_divergences, target=target)


def _divergences(shard: Shard, target: pl.DataFrame) -> pl.Series:
    """With c a word's count and n their sum, KL = Σ c (ln c − ln P(w|L)) / n − ln n."""
    log_target = shard.vocabulary().join(target, on="word", how="left", maintain_order="left")
    documents = shard.word_ids().to_frame().with_row_index("row")
    count, length = pl.col("len").cast(pl.Int64), pl.col("length")
    term = count * (count.log() - pl.col("log_target"))
    scores = (
        documents.lazy()
        .explode("word_ids")
        .group_by("row", "word_ids")
        .len()
        .with_columns(pl.lit(log_target["log_target"]).gather(pl.col("word_ids")))
        .drop_nulls("log_target")
        .group_by("row")
        .agg(total=(term * _FIXED_POINT).round().cast(pl.Int64).sum(), length=count.sum())
        .select("row", score=(pl.col("total") / _FIXED_POINT / length - length.log()).clip(0))
        .collect()
    )
    return documents.select("row").join(scores, on="row", how="left", maintain_order="left")[
        "score"
    ]
