import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st
from shards import shard_of

from sumsift.selection import hashing, tokens
from sumsift.text.ngrams import ngrams
from sumsift.text.scripts import spaced
from sumsift.text.words import word_count, words

AWKWARD = "aZ9_ .,'=<\t\n\x1c\x00é\u0301\u0338\u00a0\u2019½ﬁİЖ東。😀"
texts = st.lists(st.text(AWKWARD, max_size=30) | st.text(max_size=8), max_size=8)


def decoded(shard, stored):
    vocabulary = shard.vocabulary("word")["word"].to_numpy()
    return [
        vocabulary[stored.ids[a:b]].tolist()
        for a, b in zip(stored.offsets, stored.offsets[1:], strict=False)
    ]


@settings(max_examples=150)
@given(texts)
def test_tokens_are_the_words_of_each_text(tmp_path_factory, texts):
    shard = shard_of(tmp_path_factory.getbasetemp(), texts, texts[::-1])
    text = pl.lit(pl.Series(map(spaced, texts), dtype=pl.String))
    expected = pl.select(words(text)).to_series().to_list()
    assert decoded(shard, shard.documents()) == decoded(shard, shard.summaries())[::-1] == expected
    assert (
        shard.lengths()["document_words"].to_list() == pl.select(word_count(text))[:, 0].to_list()
    )


def test_more_distinct_words_than_the_first_table_holds(tmp_path, monkeypatch):
    monkeypatch.setattr(tokens, "_BYTES_A_SLOT", 1000)
    monkeypatch.setattr(tokens, "_FEWEST_BITS", 0)
    documents = [[f"w{row * step % 23}" for step in range(9)] for row in range(20)]
    shard = shard_of(tmp_path, [" ".join(document) for document in documents])
    assert decoded(shard, shard.documents()) == documents
    assert shard.vocabulary("count")["count"].sum() == 180


def test_keys_never_change_because_stores_hold_them():
    assert hashing.of_texts(pl.Series(["", "word", "longer than eight"])).tolist() == [
        0xE220A8397B1DCDAF,
        0xB66F25FA165F978B,
        0x6A57A6A9915FFFB6,
    ]


@given(st.lists(st.lists(st.sampled_from("abc"), max_size=7), max_size=4), st.integers(1, 6))
def test_an_ngrams_hash_is_the_one_that_stores_hold(tmp_path_factory, documents, n):
    stored = shard_of(tmp_path_factory.getbasetemp(), list(map(" ".join, documents))).documents()
    expected = []
    for start, end in zip(stored.offsets, stored.offsets[1:], strict=False):
        keys = stored.keys[stored.ids[start:end]].tolist()
        for window in (keys[place : place + n] for place in range(len(keys))):
            total = sum(key * int(hashing.ODD) ** (n - i) for i, key in enumerate(window))
            expected.append(total % 2**64 if len(window) == n else 0)
    assert stored.ngrams(n).tolist() == expected


@given(st.lists(st.integers(0, 2**64 - 1)), st.lists(st.integers(0, 2**64 - 1)))
def test_an_index_finds_the_first_place_of_each_hash(stored, others):
    table, wanted = sorted(stored * 2), others + stored
    found = hashing.HashIndex(np.array(table, np.uint64)).find(np.array(wanted, np.uint64))
    expected = [(n, table.index(value)) for n, value in enumerate(wanted) if value in table]
    assert list(zip(*found, strict=True)) == expected


@given(st.lists(st.tuples(*[st.lists(st.sampled_from("abc"), max_size=9)] * 2), max_size=4))
def test_the_copied_share_counts_each_ngram_that_its_own_document_has(tmp_path_factory, pairs):
    both = ([" ".join(pair[side]) for pair in pairs] for side in (0, 1))
    shard = shard_of(tmp_path_factory.getbasetemp(), *both)

    def share(document, summary, n):
        own, theirs = list(ngrams(summary, n)), set(ngrams(document, n))
        return sum(it in theirs for it in own) / max(1, len(own))

    found = shard.summaries().without_marks().copied_from(shard.documents().without_marks(), 3)
    assert found.tolist() == [[share(*pair, n) for n in (1, 2, 3)] for pair in pairs]
