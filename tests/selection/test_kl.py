import math
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from sumsift.errors import InputError
from sumsift.selection.distribution import count_words
from sumsift.selection.kl import Kl
from sumsift.selection.ranking import rank
from sumsift.selection.scorer import Corpora
from sumsift.selection.tokens import Shard, tokenise

WORDS = ["a", "B", "b", "cat", "é", "東京", ",", "!", "7", "rare", "rarer"]
documents = st.lists(st.lists(st.sampled_from(WORDS), min_size=1, max_size=12), min_size=1)


def directly(target, pool, alpha, min_count):
    everywhere = Counter(word.lower() for document in target + pool for word in document)
    kept = {word for word, count in everywhere.items() if count >= min_count}
    in_target = Counter(w.lower() for document in target for w in document if w.lower() in kept)
    total = in_target.total() + len(kept) * alpha
    for document in pool:
        own = Counter(word.lower() for word in document if word.lower() in kept)
        p = {word: count / own.total() for word, count in own.items()}
        terms = [p[word] * math.log(p[word] * total / (in_target[word] + alpha)) for word in p]
        yield sum(terms) if terms else None


def ranked(target, *pool_shards, **settings):
    """Each shard is a mapping from id to a document's words."""
    with TemporaryDirectory() as folder:
        shards = []
        for number, rows in enumerate([dict(enumerate(target)), *pool_shards]):
            shard = Shard(Path(folder, f"text-{number}"), Path(folder, f"tokens-{number}"))
            texts = {"id": [f"{id:03}" for id in rows], "document": map(" ".join, rows.values())}
            frame = pl.DataFrame(texts).with_columns(source=pl.lit("s"), summary=pl.lit("a"))
            frame.write_parquet(shard.text)
            tokenise(shard)
            shards.append(shard)
        counts = count_words([shards[0].tokens], [shard.tokens for shard in shards[1:]])
        ranking = rank(Kl(**settings), Corpora(shards[:1], shards[1:], counts, seed=0))
        return ranking.select("id", "score", "rank")


@settings(max_examples=60)
@given(documents, documents, st.sampled_from([0.1, 1, 3]), st.integers(1, 6))
def test_kl_equals_the_direct_computation(target, pool, alpha, min_count):
    expected = list(directly(target, pool, alpha, min_count))
    assume(any(score is not None for score in expected))
    found = ranked(target, dict(enumerate(pool)), alpha=alpha, min_count=min_count)
    assert found.sort("id")["score"].to_list() == pytest.approx(expected, abs=1e-8)


@settings(max_examples=25)
@given(documents, documents)
def test_order_and_sharding_change_nothing(target, pool):
    rows = list(enumerate(pool + pool))  # every document ties with its copy
    whole = ranked(target, dict(rows), min_count=1)
    assert whole.equals(ranked(target, dict(rows[::-2]), dict(rows[-2::-2]), min_count=1))


def test_a_document_without_a_kept_word_has_no_rank():
    found = ranked([["a"] * 6], {1: ["rare"], 2: ["a"]})
    assert found.rows() == [("002", 0.0, 1), ("001", None, None)]


def test_a_corpus_with_no_frequent_word_is_refused():
    with pytest.raises(InputError, match="min_count"):
        ranked([["a"]], {1: ["b"]})
