import pytest
from hypothesis import given
from hypothesis import strategies as st

from sumsift.text.ngrams import coverage

TOKENS = st.lists(st.integers(0, 3), max_size=12)


@pytest.mark.parametrize(("n", "share"), [(1, 3 / 4), (2, 2 / 3), (3, 1 / 2), (4, 0), (5, 0)])
def test_coverage_is_the_share_of_the_summarys_ngrams(n, share):
    assert coverage("abcx", "zabcd", n) == share


def test_repeating_earns_nothing():
    assert coverage("aaaa", "aba", 1) == 2 / 4


def test_n_must_be_positive():
    with pytest.raises(ValueError, match="at least 1"):
        coverage("a", "a", 0)


@given(TOKENS, TOKENS, st.integers(1, 4))
def test_coverage_equals_crossing_off_each_match(summary, document, n):
    wanted = [summary[at : at + n] for at in range(len(summary) - n + 1)]
    unused = [document[at : at + n] for at in range(len(document) - n + 1)]
    matches = 0
    for ngram in wanted:
        if ngram in unused:
            unused.remove(ngram)
            matches += 1
    assert coverage(summary, document, n) == matches / max(1, len(wanted))
