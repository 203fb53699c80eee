import polars as pl

from sumsift import Scorer


class Characters(Scorer):
    def prepare_options(self, target, pool):
        return {"most": 500 * len(target)}

    def prepare(self, shard, most):
        return shard.rows().select(pl.col("document").str.len_chars().clip(0, most))

    def fit(self, corpora):
        return lambda shard: shard.prepared()["document"]
