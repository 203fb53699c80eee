import numpy as np
import pytest
from tiny_seq2seq import write_pairs

from sumsift.core.errors import InputError
from sumsift.training.batches import BatchSampler
from sumsift.training.data import read_rows


def numbered(file, numbers):
    return write_pairs(file, [(str(number), "summary") for number in numbers])


def test_batches_are_bucketed_by_length_and_a_pass_sees_every_row_once(tmp_path):
    sampler = BatchSampler([[numbered(tmp_path / "a", range(256))]], steps=32, batch_size=8, seed=1)
    lengths = np.random.default_rng(0).permutation(256)
    batches = sampler.batches(lengths)
    assert sorted(batches.ravel()) == list(range(256))
    assert np.ptp(lengths[batches], axis=1).max() == 7
    assert list(lengths[batches].min(axis=1)) != sorted(lengths[batches].min(axis=1))


def test_phases_share_the_steps_in_order_and_count_a_shared_shard_once(tmp_path):
    pool, target = numbered(tmp_path / "a", range(40)), numbered(tmp_path / "b", range(40, 50))
    sampler = BatchSampler([[pool, target], [target]], steps=11, batch_size=4, seed=1)
    rows = sampler.seen[sampler.batches(np.ones(len(sampler.seen), dtype=np.int64))]
    assert (sampler.pairs, sampler.last_phase_from, len(rows)) == (50, 6, 11)
    assert (rows[:5] < 40).any(axis=1).sum() >= 4
    assert (rows[5:] >= 40).all()


def test_rows_are_numbered_across_shards(tmp_path):
    spans = {"a": range(700), "empty": [], "b": range(700, 710), "c": range(710, 1300)}
    shards = [numbered(tmp_path / name, span) for name, span in spans.items()]
    wanted = np.array([0, 511, 512, 699, 710, 1299])
    chunks = read_rows(shards, wanted, ["document"])
    assert [int(text) for chunk in chunks for text in chunk["document"]] == list(wanted)


def test_an_empty_phase_and_too_few_steps_are_refused(tmp_path):
    some, none = numbered(tmp_path / "a", range(4)), numbered(tmp_path / "b", [])
    with pytest.raises(InputError, match="no pair to train on"):
        BatchSampler([[none], [some]], steps=4, batch_size=2, seed=1)
    with pytest.raises(InputError, match="2 phases need"):
        BatchSampler([[some], [some]], steps=1, batch_size=2, seed=1)
