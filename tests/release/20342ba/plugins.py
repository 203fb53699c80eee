"""A user's plug-ins, from the released manual, word for word."""

import json
from collections import Counter

import polars as pl

from sumsift import Model, Scorer, Summariser


class Keywords(Model):
    needs_device = False
    size: int = 50  # a setting

    def train(self, job):
        counts = Counter()
        for document, summary in job.data.pairs():
            counts.update(sorted(set(document.split()) & set(summary.split())))
        words = [word for word, _ in counts.most_common(self.size)]
        (job.out / "words.json").write_text(json.dumps(words))

    def load(self, folder, device):
        return BestSentence(json.loads((folder / "words.json").read_text()))


class BestSentence(Summariser):
    def __init__(self, words):
        self.words = set(words)

    def summarise(self, documents, decode):
        return [max(document.split(". "), key=self.score) for document in documents]

    def score(self, sentence):
        return len(self.words & set(sentence.split()))


class LikeQuestions(Scorer):
    def prepare(self, shard):
        return shard.rows().select(
            questions=pl.col("document").str.count_matches("?", literal=True)
        )

    def fit(self, corpora):
        usual = pl.concat(shard.prepared() for shard in corpora.target)["questions"].mean()
        return lambda shard: -(shard.prepared()["questions"] - usual).abs()
