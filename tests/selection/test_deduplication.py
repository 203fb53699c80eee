import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shards import shard_of

from sumsift.selection import guards, texts
from sumsift.selection.guards import Shingles, deduplicate, find_copies

documents = st.lists(
    st.lists(st.sampled_from("ab"), min_size=1, max_size=16), min_size=1, max_size=8
)
FOOTER = " ".join(f"footer{number}" for number in range(80))


def prose(name, words=60):
    return " ".join(f"{name}{number}" for number in range(words))


def half_is_in(document, other):
    runs, theirs = ([tuple(d[i : i + 6]) for i in range(len(d) - 5)] for d in (document, other))
    shared = [run for run in runs if run in theirs]
    return bool(shared) and (
        2 * len(shared) >= len(runs) or 2 * len(set(shared)) >= len(set(theirs))
    )


@settings(max_examples=60)
@given(documents, documents)
def test_copies_equal_the_direct_comparison(tmp_path_factory, originals, suspects):
    folder = tmp_path_factory.getbasetemp()
    one, two = (shard_of(folder, [" ".join(d) for d in side]) for side in (originals, suspects))
    expected = [
        row
        for row, suspect in enumerate(suspects)
        if any(suspect == original or half_is_in(suspect, original) for original in originals)
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(guards, "_BOILERPLATE_DOCUMENTS", 100)
        assert find_copies([one], [two])["row"].to_list() == expected


@pytest.mark.parametrize(
    ("suspect", "exact"),
    [
        (prose("a").upper().replace(" ", " ,\n"), True),
        ("No, thanks!", True),
        (f"Updated: {prose('a')}", False),
        (prose("a").replace("a20 ", "").replace("a40", "changed"), False),
        (f"{prose('x', 2000)} {prose('a')} {prose('y', 2000)}", False),
        (prose("a", 12), False),
        (f"{prose('a', 20)} {prose('x')}", None),
        ("no thanks today", None),
    ],
)
def test_what_counts_as_a_copy(tmp_path, monkeypatch, suspect, exact):
    monkeypatch.setattr(texts, "_BLOCK_WORDS", 50)
    originals = shard_of(tmp_path, [prose("a"), "no thanks"])
    found = find_copies([originals], [shard_of(tmp_path, [prose("z"), suspect])])
    assert found.select("id", "exact").rows() == ([] if exact is None else [("001", exact)])


def test_a_copy_is_found_although_many_originals_share_its_boilerplate(tmp_path):
    originals = [f"{prose('footer', 30)} {prose(f'n{number}x')}" for number in range(40)]
    suspects = [f"New {originals[-1]}", f"{prose('footer', 30)} {prose('other')}"]
    found = find_copies([shard_of(tmp_path, originals)], [shard_of(tmp_path, suspects)])
    assert found.select("id", "copy_of").rows() == [("000", "039")]


def test_the_first_of_many_copies_remains(tmp_path):
    copies = [f"{prose('a')} edition{number}" for number in range(50)]
    shard = shard_of(tmp_path, [prose("b"), *copies, "hi", prose("b"), "Hi!"])
    assert deduplicate(Shingles.of(shard.documents())).tolist() == [0, 1, 51]


def tickets(numbers):
    return [f"{prose(f'n{number}x', 9)} {FOOTER}" for number in numbers]


@pytest.mark.parametrize(("held_out", "in_pool"), [(1, 30), (30, 1), (30, 30)])
def test_a_shared_footer_makes_no_leak_and_hides_none(tmp_path, held_out, in_pool):
    originals = tickets(range(held_out))
    pool = [[prose("z")], [prose("y"), *tickets(range(50, 50 + in_pool)), f"Re: {originals[-1]}"]]
    found = find_copies([shard_of(tmp_path, originals)], [shard_of(tmp_path, it) for it in pool])
    assert found.rows() == [(1, in_pool + 1, "s", f"{in_pool + 1:03}", f"{held_out - 1:03}", False)]


def test_a_document_that_many_pages_quote_is_no_boilerplate(tmp_path):
    pages = [f"{prose(f'site{number}x')} {prose('a')}" for number in range(20)]
    assert find_copies([shard_of(tmp_path, [prose("a")])], [shard_of(tmp_path, pages)]).height == 20


def test_a_shared_footer_makes_no_duplicate_but_editions_are_duplicates(tmp_path):
    editions = [f"{prose('a')} edition{number}" for number in range(10)]
    documents = [FOOTER, *tickets(range(10)), *editions, f"Re: {tickets([3])[0]}", *tickets([11])]
    admit = guards.DuplicateFilter([shard_of(tmp_path, documents)])
    rows = pl.DataFrame({"row": range(len(documents)), "shard": 0})
    assert admit(rows.head(21))["row"].to_list() == list(range(12))
    assert admit(rows.tail(2))["row"].to_list() == [22]
