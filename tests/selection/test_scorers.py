import math
from collections import Counter
from itertools import pairwise
from random import Random

import pytest
from shards import ranked, shard_of

from sumsift.selection.features import measures_of_pair
from sumsift.selection.scorer import Scorer
from sumsift.selection.scorers.dsir import Dsir


def scorer(kind):
    return Scorer.model_validate(kind)


def texts(topic, count, seed=0):
    rng = Random(f"{topic} {seed}")
    vocabulary = [f"{topic}{n}" for n in range(60)] + [f"common{n}" for n in range(120)]
    return [" ".join(rng.choices(vocabulary, k=40)) for _ in range(count)]


def opening(document):
    return " ".join(document.split()[:8])


def best(ranking, count):
    return {int(id) for id in ranking["id"].head(count)}


@pytest.mark.parametrize("kind", ["kl", "moore_lewis", "dsir", "classifier", "pair"])
def test_each_finds_the_targets_topic_from_fifty_documents_without_summaries(tmp_path, kind):
    pool = texts("ward", 20, seed=1) + texts("pitch", 200)
    shards = shard_of(tmp_path, texts("ward", 50)), shard_of(tmp_path, pool, [*map(opening, pool)])
    assert len(best(ranked(scorer(kind), *shards), 20) & set(range(20))) >= 18


def test_only_the_default_tells_summaries_that_copy_from_those_that_do_not(tmp_path):
    target, pool = texts("ward", 50), texts("ward", 200, seed=1)
    # The same words and the same length, but from another document.
    summaries = [*map(opening, pool[:20] + texts("ward", 180, seed=2))]
    shards = (
        shard_of(tmp_path, target, [*map(opening, target)]),
        shard_of(tmp_path, pool, summaries),
    )
    assert best(ranked(scorer("pair"), *shards), 20) == set(range(20))
    assert len(best(ranked(scorer("classifier"), *shards), 20) & set(range(20))) < 10


def test_the_default_takes_the_targets_kind_and_then_the_rows_that_teach_copying(tmp_path):
    target, own, other = texts("ward", 50), texts("ward", 10, seed=1), texts("pitch", 200)
    invented = [*map(opening, texts("gist", 60) + texts("goal", 180))]
    # The target's summaries copy nothing, so the rows that do copy look least like it.
    summaries = [*invented[50:60], *map(opening, other[:20]), *invented[60:]]
    shards = shard_of(tmp_path, target, invented[:50]), shard_of(tmp_path, own + other, summaries)
    ranking = ranked(scorer("pair"), *shards)
    assert best(ranking, 10) == set(range(10))
    assert best(ranking, 30) == set(range(30))


@pytest.mark.parametrize("kind", ["dsir", {"kind": "pair", "sample": 60}])
def test_sharding_changes_no_score(tmp_path, kind):
    target = shard_of(tmp_path, texts("ward", 50), texts("gist", 50))
    rows = list(enumerate(texts("ward", 40, seed=1) + texts("pitch", 80)))

    def scores(*parts):
        pool = [
            shard_of(tmp_path, dict(part), [opening(text) for _, text in part]) for part in parts
        ]
        return ranked(scorer(kind), target, *pool).sort("id")["score"].to_list()

    assert scores(rows) == pytest.approx(scores(rows[::-2], [], rows[::2]), abs=1e-3)


def test_the_shape_of_a_pair(tmp_path):
    shard = shard_of(tmp_path, ["a b, c d", "x y", "a"], ["A b c x", "y a", None])
    copied = measures_of_pair(shard)[:, 3:].to_numpy().tolist()
    assert copied == [[3 / 4, 2 / 3, 1 / 2], [1 / 2, 0, 0], [0, 0, 0]]


def test_dsir_equals_the_direct_computation(tmp_path):
    def grams(text):
        return [*text.split(), *pairwise(text.split())]

    def log_share(gram, documents):
        counts = Counter(gram for document in documents for gram in grams(document))
        return math.log(counts[gram] / counts.total() + 1e-8)

    target, pool = ["a b a", "c a"], ["a b", "b c c", "a"]
    expected = [sum(log_share(g, target) - log_share(g, pool) for g in grams(d)) for d in pool]
    found = ranked(Dsir(), shard_of(tmp_path, target), shard_of(tmp_path, pool))
    assert found.sort("id")["score"].to_list() == pytest.approx(expected)


def test_dsir_resamples_in_proportion_to_the_weights_and_by_the_seed(tmp_path):
    shards = (
        shard_of(tmp_path, ["a", "a", "a", "b"]),
        shard_of(tmp_path, ["a", "b"] * 4000, [f"s{number}" for number in range(8000)]),
    )
    first, again, other = (
        best(ranked(Dsir(resample=True), *shards, seed=s), 400) for s in (1, 1, 2)
    )
    assert first == again != other
    assert sum(row % 2 == 0 for row in first) / 400 == pytest.approx(0.75, abs=0.06)
    assert (Dsir(resample=True).seeded, Dsir().seeded) == (True, False)
