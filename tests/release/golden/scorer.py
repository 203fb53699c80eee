import polars as pl

from sumsift import Scorer


class Characters(Scorer):
    def prepare(self, shard):
        return shard.rows().select(pl.col("document").str.len_chars())

    def fit(self, corpora):
        return lambda shard: shard.prepared()["document"]
