import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sumsift.core.errors import InputError
from sumsift.selection.take import Take, largest_remainder, quotas

bins = st.lists(st.tuples(st.integers(0, 50), st.integers(0, 50)), min_size=1, max_size=12).filter(
    lambda bins: any(weight for weight, _ in bins)
)


def lengths(summary_words):
    frame = pl.DataFrame({"summary_words": summary_words, "document_words": 100})
    return frame.with_row_index("rank", offset=1)


class Pages:
    """A ranking, two rows a page."""

    def __init__(self, summary_words):
        self.rows = lengths(summary_words)

    def pages(self, from_bottom):
        return (self.rows.reverse() if from_bottom else self.rows).iter_slices(2)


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
    ranking, target = Pages([99, 5, 5, 5, 15, 5, 20, 15]), lengths([5, 15, 15, 15])
    chosen = Take(n=4, match=match).rows(ranking, target).rows
    assert chosen["rank"].to_list() == [2, 5, 7, 8]


def test_a_dry_bin_is_reported_and_its_rest_spread():
    take = Take(n=4, match={"by": "length", "edges": [0, 10, 20]})
    taken = take.rows(Pages([5, 5, 5, 5, 15]), lengths([5, 15]))
    assert taken.rows["rank"].to_list() == [1, 2, 3, 5]
    assert [(each["wanted"], each["taken"]) for each in taken.bins] == [(2, 3), (2, 1)]


def test_default_bins_leave_out_the_targets_extremes():
    target = lengths([10, 20] * 200 + [900])
    report = Take(n=2, match="length").rows(Pages([900, 10, 20]), target).bins
    assert (len(report), report[0]["low"], report[-1]["high"]) == (9, 10, 20)


def test_too_few_rows_in_range_are_refused():
    with pytest.raises(InputError, match="only 1 rows of the pool have a length from 5 to 15"):
        Take(n=2, match="length").rows(Pages([5, 99]), lengths([5, 15]))


def test_the_walk_goes_on_past_any_number_of_refused_rows():
    def admit(rows):
        return rows.filter(pl.col("rank") % 40 == 0)

    taken = Take(n=3, take="bottom").rows(Pages([5] * 200), lengths([5]), admit)
    assert (taken.rows["rank"].to_list(), taken.refused) == ([120, 160, 200], 78)
