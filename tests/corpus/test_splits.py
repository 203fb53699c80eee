import polars as pl
import pytest

from sumsift.corpus.splits import Shares, assign_splits, sample


def rows(count, split=None):
    ids = [str(number) for number in range(count)]
    frame = pl.DataFrame({"id": ids, "document": [f"Text number {id}." for id in ids]})
    return frame.with_columns(
        summary=pl.lit("Gist"), source=pl.lit("s"), split=pl.lit(split, pl.String)
    )


def test_adding_rows_moves_no_old_one():
    before = assign_splits(rows(200), set(), Shares())
    after = assign_splits(rows(500).reverse(), set(), Shares()).reverse()
    assert after.head(200).equals(before)


def test_shares_hold_and_the_seed_matters():
    shares = Shares(train=0.5, validation=0.1, test=0.2)
    splits = assign_splits(rows(4000), set(), shares)
    found = {name: count / 4000 for name, count in splits.value_counts().rows()}
    expected = {"train": 0.5, "validation": 0.1, "test": 0.2, None: 0.2}
    assert found == pytest.approx(expected, abs=0.03)
    assert not splits.equals(
        assign_splits(rows(4000), set(), shares.model_copy(update={"seed": 1}))
    )


def test_copies_of_a_document_share_a_split():
    copies = rows(100).with_columns(
        pl.col("document").str.to_uppercase() + " ", id="c" + pl.col("id")
    )
    assert assign_splits(copies, set(), Shares()).equals(assign_splits(rows(100), set(), Shares()))


def test_training_rows_supply_only_the_split_that_is_missing():
    labelled = pl.concat([rows(300, "train"), rows(50, "test")])
    splits = assign_splits(labelled, {"train", "test"}, Shares())
    assert set(splits.head(300)) == {"train", "validation"}
    assert set(splits.tail(50)) == {"test"}


def test_a_smaller_sample_lies_within_a_larger_one():
    small, large = (set(sample(rows(100), limit)["id"]) for limit in (10, 40))
    assert (len(small), len(large)) == (10, 40)
    assert small < large


def test_rows_without_a_split_do_not_join_one_that_is_given():
    splits = assign_splits(pl.concat([rows(300), rows(30, "test")]), {"test"}, Shares())
    assert set(splits.head(300)) == {"train", "validation"}
    assert set(splits.tail(30)) == {"test"}


def test_a_sample_depends_on_the_text_alone():
    renamed = rows(100).with_columns(source=pl.lit("other"), id="x" + pl.col("id"))
    assert sample(renamed, 10)["document"].equals(sample(rows(100), 10)["document"])
