import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sumsift.errors import InputError
from sumsift.selection.strata import largest_remainder, quotas
from sumsift.selection.take import Take

bins = st.lists(st.tuples(st.integers(0, 50), st.integers(0, 50)), min_size=1, max_size=12).filter(
    lambda bins: any(weight for weight, _ in bins)
)


def lengths(summary_words):
    frame = pl.DataFrame({"summary_words": summary_words, "document_words": 100})
    return frame.with_row_index("rank", offset=1)


@given(bins, st.data())
def test_quotas_sum_to_n_and_take_no_more_than_there_is(bins, data):
    weights, available = map(np.array, zip(*bins, strict=True))
    n = data.draw(st.integers(0, int(available.sum())))
    taken = quotas(weights, available, n)
    assert taken.sum() == n
    assert (taken <= available).all()
    assert (taken >= np.minimum(largest_remainder(weights, n), available)).all()


@given(bins, st.integers(0, 10_000))
def test_each_share_is_within_one_of_its_proportion(bins, n):
    weights = np.array([weight for weight, _ in bins])
    shares = largest_remainder(weights, n)
    assert shares.sum() == n
    assert (abs(shares - weights * n / weights.sum()) < 1).all()


@pytest.mark.parametrize(
    "match", [{"by": "length", "edges": [0, 10, 20]}, {"by": "ratio", "edges": [0, 0.1, 0.2]}]
)
def test_matching_walks_down_the_ranking_to_the_targets_histogram(match):
    ranking, target = lengths([99, 5, 5, 5, 15, 5, 20, 15]), lengths([5, 15, 15, 15])
    chosen, _ = Take(n=4, match=match).rows(ranking, target)
    assert chosen["rank"].to_list() == [2, 5, 7, 8]


def test_a_dry_bin_is_reported_and_its_rest_spread():
    take = Take(n=4, match={"by": "length", "edges": [0, 10, 20]})
    chosen, report = take.rows(lengths([5, 5, 5, 5, 15]), lengths([5, 15]))
    assert chosen["rank"].to_list() == [1, 2, 3, 5]
    assert [(each["wanted"], each["taken"]) for each in report] == [(2, 3), (2, 1)]


def test_default_bins_leave_out_the_targets_extremes():
    target = lengths([10, 20] * 200 + [900])
    _, report = Take(n=2, match="length").rows(lengths([900, 10, 20]), target)
    assert (len(report), report[0]["low"], report[-1]["high"]) == (9, 10, 20)


def test_too_few_rows_in_range_are_refused():
    with pytest.raises(InputError, match="only 1 rows of the pool have a length from 5 to 15"):
        Take(n=2, match="length").rows(lengths([5, 99]), lengths([5, 15]))
