"""A user's plug-ins. The first three are those of the released manual, word for word."""

import re
from typing import ClassVar

import polars as pl

from sumsift import Metric, Reward, Scorer


class LikeLength(Scorer):
    def fit(self, corpora):
        usual = pl.concat(shard.lengths() for shard in corpora.target)["summary_words"].median()
        return lambda shard: -(shard.lengths()["summary_words"] - usual).abs()


class Fits(Metric):
    characters: int = 280

    def columns(self):
        return ["fits"]

    def score(self, rows):
        return rows.select(fits=pl.col("prediction").str.len_chars() <= self.characters)


class KnownNumbers(Reward):
    penalty: float = 0.5  # for each number that the document lacks

    def score(self, summary, document, reference):
        written, known = (set(re.findall(r"\d+", part.text)) for part in (summary, document))
        return 1 - self.penalty * len(written - known)


class Shortest(Scorer):
    """Its score shows all that a scorer is given."""

    lower_is_better: ClassVar[bool] = True
    seeded: ClassVar[bool] = True

    offset: int = 0

    def fit(self, corpora):
        columns = "source", "id", "document_words", "summary_words"
        pool = pl.concat(shard.lengths().select(columns) for shard in corpora.pool)
        constant = self.offset + corpora.seed + pool.height
        return lambda shard: shard.rows()["document"].str.len_chars() + constant


class Repeats(Metric):
    needs_summary: ClassVar[bool] = True

    def columns(self):
        return ["repeats"]

    def score(self, rows):
        is_reference = pl.col("references").list.contains(pl.col("prediction")).fill_null(False)
        repeats = (pl.col("prediction") == pl.col("summary")) | is_reference
        return rows.select(repeats=pl.when(pl.col("document") != "").then(repeats))


class SharedSubwords(Reward):
    def score(self, summary, document, reference):
        return len(set(summary.ids) & {*document.ids, *reference.ids}) / (1 + len(summary.ids))
