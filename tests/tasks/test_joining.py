"""A pool of many small files is joined, which changes no result."""

import json
import random

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_experiment import build_all, write_corpora, write_experiment

import sumsift
from sumsift.corpus import joining
from sumsift.corpus.joining import MOST_APART, SMALL_BYTES, file_groups
from sumsift.corpus.shards import read_records, shards_in

FILES = MOST_APART + 4
SIZES = st.integers(0, SMALL_BYTES - 1) | st.just(SMALL_BYTES)


@given(st.lists(SIZES, max_size=30), st.data())
def test_one_more_file_changes_only_the_group_that_it_falls_into(more, data):
    sizes = {f"file-{n}": size for n, size in enumerate([SMALL_BYTES - 1] * FILES + more)}
    new = data.draw(st.sampled_from(list(sizes)))

    before = list(file_groups([name for name in sizes if name != new], sizes))
    after = list(file_groups(list(sizes), sizes))

    assert [name for group in after for name in group] == list(sizes)
    assert all(sizes[name] < SMALL_BYTES for group in after if group[1:] for name in group)
    assert sum(group not in after for group in before) <= 1


def test_a_few_files_and_those_of_unknown_size_stay_apart():
    names = [f"file-{number}" for number in range(FILES)]
    sizes = dict.fromkeys(names[:MOST_APART], 1)
    assert list(file_groups(names, sizes)) == [[name] for name in names]


def write_file(folder, number, **more):
    draw = random.Random(number)
    words = [f"word{draw.randrange(60)}" for _ in range(30)]
    row = {"document": " ".join(words), "summary": " ".join(words[:4]), **more}
    (folder / f"{number:02}.jsonl").write_text(json.dumps(row))


@pytest.fixture
def pool(tmp_path):
    (folder := tmp_path / "many").mkdir()
    for number in range(FILES):
        write_file(folder, number, **({"year": number} if number % 9 == 4 else {}))
    return folder


def test_the_selection_is_that_of_the_files_apart(pool, home, monkeypatch):
    target = pl.read_ndjson(pool / "07.jsonl")
    joined = sumsift.select(str(pool), target, 30, scorer="kl")
    monkeypatch.setattr(joining, "MOST_APART", 1000)

    assert joined.equals(sumsift.select(str(pool), target, 30, scorer="kl"))
    assert joined["year"].dtype == pl.Int64


def test_one_more_file_is_the_only_one_read_and_a_leak_in_it_is_left_out(tmp_path, pool, home):
    whole = {"whole": {"model": "quoting", "train_on": ["pool"]}}
    changes = {"data.pool": "many", "seeds": [1], "selections": {}, "systems": whole, "guards": {}}
    write_corpora(tmp_path)
    file = write_experiment(tmp_path, changes | {"models": {"quoting": {"kind": "extract"}}})

    def rows(stage):
        return read_records(*shards_in([artifacts[stage].folder]))

    _, artifacts = build_all(file)
    clean = rows("guard/pool")
    write_file(pool, 99, document=rows("split/test")["document"][0])
    (pool / "99.jsonl").rename(pool / "10a.jsonl")
    _, artifacts = build_all(file)

    built = {name for name, artifact in artifacts.items() if artifact.built_now}
    assert {name for name in built if "/pool/" in name} == {
        "ingest/pool/many/10a",
        "join/pool/many/00",
        "tokenise/join/pool/many/00",
    }
    assert rows("guard/pool").equals(clean)
    assert clean.height == FILES
