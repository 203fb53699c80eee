import math
from collections import Counter

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from shards import ranked, shard_of

from sumsift.core.errors import InputError
from sumsift.selection import external_sort, texts
from sumsift.selection.scorers.kl import Kl, MooreLewis

WORDS = ["a", "B", "b", "cat", "é", "東京", ",", "!", "7", "rare", "rarer"]
documents = st.lists(
    st.lists(st.sampled_from(WORDS), min_size=1, max_size=12).map(" ".join), min_size=1
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("shards")


def words(*documents):
    return " ".join(documents).lower().split()


def directly(target, pool, alpha, min_count):
    kept = {word for word, count in Counter(words(*target, *pool)).items() if count >= min_count}
    in_target = Counter(word for word in words(*target) if word in kept)
    total = in_target.total() + len(kept) * alpha
    for document in pool:
        own = Counter(word for word in words(document) if word in kept)
        p = {word: count / own.total() for word, count in own.items()}
        if p:
            yield sum(p[w] * math.log(p[w] * total / (in_target[w] + alpha)) for w in p)


@settings(max_examples=60)
@given(documents, documents, st.sampled_from([0.1, 1, 3]), st.integers(1, 6))
def test_kl_equals_the_direct_computation(folder, target, pool, alpha, min_count):
    expected = list(directly(target, pool, alpha, min_count))
    assume(expected)
    scorer = Kl(alpha=alpha, min_count=min_count)
    found = ranked(scorer, shard_of(folder, target), shard_of(folder, pool))
    assert found.sort("id")["score"].to_list() == pytest.approx(expected, abs=1e-8)


@settings(max_examples=25)
@given(documents, documents)
@pytest.mark.slow
def test_order_sharding_and_spilling_change_nothing(folder, target, pool):
    rows = list(enumerate(pool + pool))  # every document ties with its copy
    scorer, target = Kl(min_count=1), shard_of(folder, target)
    whole = ranked(scorer, target, shard_of(folder, dict(rows)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(external_sort, "ROWS_IN_MEMORY", 2)
        patch.setattr(external_sort, "_SAMPLES_A_RUN", 2)
        patch.setattr(texts, "_BLOCK_WORDS", 16)
        shards = [shard_of(folder, dict(rows[::-1][start::3])) for start in range(3)]
        assert whole.equals(ranked(scorer, target, *shards))


def test_a_document_without_a_kept_word_has_no_rank(folder):
    found = ranked(Kl(), shard_of(folder, ["a " * 6]), shard_of(folder, ["rare", "a"]))
    assert found.rows() == [("001", 0.0, 1)]


def test_a_corpus_with_no_frequent_word_is_refused(folder):
    with pytest.raises(InputError, match="min_count"):
        ranked(Kl(), shard_of(folder, ["a"]), shard_of(folder, ["b"]))


def test_moore_lewis_is_the_difference_of_cross_entropies(folder):
    target, pool = shard_of(folder, ["a a a b"]), shard_of(folder, ["b b a", "a"])
    a, b = math.log(3 / 6) - math.log(4 / 6), math.log(3 / 6) - math.log(2 / 6)
    found = ranked(MooreLewis(min_count=1), target, pool)
    assert found["id"].to_list() == ["001", "000"]
    assert found["score"].to_list() == pytest.approx([a, (a + 2 * b) / 3])
