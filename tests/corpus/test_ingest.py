import gzip
from datetime import date

import polars as pl
import pyarrow.parquet as pq
import pytest

from sumsift.core.errors import InputError
from sumsift.corpus import shards
from sumsift.corpus.discovery.parts import list_parts
from sumsift.corpus.ingest import (
    NO_DOCUMENT,
    NO_SUMMARY,
    REPEAT,
    count_input_rows,
    ingest_part,
    peek,
)
from sumsift.corpus.schema import SCHEMA, ReadOptions


def numbered(rows):
    return [{"document": f"Bridge {n} is closed.", "summary": f"Closed {n}"} for n in range(rows)]


def part_of(path):
    return list_parts(str(path))[0]


def test_newsroom_as_it_comes(save, ingest):
    line = b'{"url": "u", "title": "T", "text": " A  text. ", "summary": "S", "density": 1.5}\n'
    rows, stats = ingest(save("dev.jsonl.gz", gzip.compress(line)))
    assert rows.drop("id").rows() == [(" A  text. ", "S", "dev", "validation", [], "u", "T", 1.5)]
    assert rows.columns == [*SCHEMA.names, "url", "title", "density"]
    assert stats.columns == {"document": "text", "summary": "summary"}


def test_every_dropped_row_is_counted(save, ingest):
    pairs = [
        ("Rain", "Wet"),
        ("雨", "濡"),
        (" …! ", "x"),
        (None, "x"),
        ("Sun", " "),
        ("Rain", "Wet"),
    ]
    rows, stats = ingest(save("a.jsonl", [{"document": d, "summary": s} for d, s in pairs]))
    assert rows["document"].to_list() == ["Rain", "雨"]
    assert (stats.rows, stats.dropped) == (2, {NO_DOCUMENT: 2, NO_SUMMARY: 1, REPEAT: 1})


@pytest.mark.parametrize("text", ["document\nRain\nSun\n", "document,summary\nRain,\nSun, \n"])
def test_a_corpus_without_summaries_keeps_its_rows(save, ingest, text):
    rows, stats = ingest(save("a.csv", text))
    assert rows["summary"].to_list() == [None, None]
    assert not stats.has_summaries


def test_keys_that_first_appear_late_are_kept(save, ingest):
    late = {"document": "Last", "summary": "End", "id": 7, "topic": "x"}
    rows, stats = ingest(save("a.jsonl", [{"document": f"No {n}"} for n in range(1500)] + [late]))
    assert rows.select("id", "summary", "topic").rows() == [("7", "End", "x")]
    assert stats.dropped == {NO_SUMMARY: 1500}


def test_made_ids_depend_on_the_content_alone(save, ingest):
    few, _ = ingest(save("a.jsonl", numbered(3)[::-1]))
    many, _ = ingest(save("b.parquet", pl.DataFrame(numbered(9))))
    assert few["id"].to_list()[::-1] == many["id"].to_list()[:3]
    assert many["id"].n_unique() == 9


def test_ids_that_became_floats_are_whole_numbers_again(save, ingest):
    frame = pl.DataFrame({"id": [10.0, 2.5, float("nan")], "document": ["a", "b", "c"]})
    ids = ingest(save("a.parquet", frame))[0]["id"].to_list()
    assert ids[:2] == ["10", "2.5"]
    assert len(ids[2]) == 16


def test_one_id_with_two_texts_is_refused_and_leaves_no_shard(save, tmp_path, ingest):
    rows = [row | {"id": n % 2400} for n, row in enumerate(numbered(2500))]
    path = save("a.jsonl", rows)
    with pytest.raises(InputError, match=r"a\.jsonl: the id '0'.*--id-column ''"):
        ingest_part(part_of(path), ReadOptions(), tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())
    assert ingest(path, id="")[0]["original_id"].to_list() == [row["id"] for row in rows]


def test_an_id_may_come_again_in_another_split_or_source(save, ingest):
    text = "id,source,split,document\n1,a,Dev ,w\n1,a,TEST,x\n1,b,test,y\n1,,Holdout,z\n2,a,,z\n"
    assert ingest(save("train.csv", text))[0].select("source", "split").rows() == [
        ("a", "validation"),
        ("a", "test"),
        ("b", "test"),
        ("train", "holdout"),
        ("a", "train"),
    ]


def test_sentences_are_joined_and_further_summaries_are_references(save, ingest):
    given = [
        {"source": ["It rained.", "It stopped."], "target": ["Rain", "", "Wet"]},
        {"source": "It snowed all day.", "target": "Snow"},
    ]
    rows, _ = ingest(save("a.jsonl", given), summary_list="references")
    assert rows.select("document", "summary", "references", "source").rows() == [
        ("It rained. It stopped.", "Rain", ["Wet"], "a"),
        ("It snowed all day.", "Snow", [], "a"),
    ]


def test_a_list_of_highlights_is_one_summary(save, pairs_in):
    path = save("a.jsonl", [{"article": "Text", "highlights": ["One", "Two"]}])
    assert pairs_in(path) == [("Text", "One\nTwo")]


def test_nested_and_mixed_extras_become_text(save, ingest):
    given = [
        {"document": "a", "meta": {"é": 1}, "mixed": 1, "tags": ["x"], "n": 1, "big": 2**70},
        {"document": "b\ud83d", "meta": None, "mixed": "two", "n": float("nan")},
    ]
    rows, _ = ingest(save("a.jsonl", given))
    assert rows.select("document", "meta", "mixed", "tags", "n", "big").rows() == [
        ("a", '{"é": 1}', "1", '["x"]', 1, str(2**70)),
        ("b\ufffd", None, "two", None, None, None),
    ]


def test_parquet_types(save, ingest):
    frame = pl.DataFrame(
        {
            "id": [7],
            "text": ["Café".encode()],
            "summary": pl.Series(["S"], dtype=pl.Categorical),
            "day": [date(2024, 1, 2)],
            "meta": [{"k": [1]}],
            "^odd.*$": [b"\xff"],
        }
    )
    assert ingest(save("a.parquet", frame))[0].rows() == [
        ("7", "Café", "S", "a", None, [], date(2024, 1, 2), '{"k": [1]}', "ff")
    ]


def test_a_document_of_undecodable_bytes_is_refused(save, ingest):
    with pytest.raises(InputError, match="'text' holds bytes that are not UTF-8"):
        ingest(save("a.parquet", pl.DataFrame({"text": [b"Caf\xe9"]})))


def test_ingesting_records_again_changes_nothing(save, ingest):
    rows, _ = ingest(save("a.jsonl", [{"text": "Text", "summaries": ["A", "B"], "n": 1}]))
    assert ingest(save("b.parquet", rows))[0].equals(rows)


def test_shards_are_bounded_alike_and_reproducible(save, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_ROWS", 2000)
    part = part_of(save("a.jsonl", [*numbered(4500), *numbered(600), {"document": "x", "n": 1}]))
    for out in ("one", "two"):
        assert ingest_part(part, ReadOptions(), tmp_path / out).dropped == {
            NO_SUMMARY: 1,
            REPEAT: 600,
        }
    one, two = (sorted((tmp_path / out).iterdir()) for out in ("one", "two"))
    assert [pq.read_metadata(shard).num_rows for shard in one] == [2000, 2000, 500]
    assert len({pq.read_schema(shard) for shard in one}) == 1
    assert [shard.read_bytes() for shard in one] == [shard.read_bytes() for shard in two]


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", "document,summary\n"), ("a.parquet", pl.DataFrame(numbered(1)).clear())],
)
def test_no_rows_still_give_a_shard(save, tmp_path, name, content):
    assert ingest_part(part_of(save(name, content)), ReadOptions(), tmp_path / "out").rows == 0
    assert pq.read_schema(tmp_path / "out/part-00000.parquet") == SCHEMA


def test_peeking_and_counting_read_only_the_start(save):
    path = save("a.jsonl", numbered(1200))
    assert count_input_rows(part_of(path), ReadOptions(), 5000) == 1200
    path.write_text(path.read_text() + '{"document": "cut of')
    assert peek(part_of(path), ReadOptions()) == {"document": "document", "summary": "summary"}
    assert count_input_rows(part_of(path), ReadOptions(), 1100) == 1100


def test_story_files(save, tmp_path, ingest):
    save("c/a.story", "One.\r\n\r\nTwo.\r\n\r\n@highlight\r\n\r\nA\r\n\r\n@highlight\r\n\r\nB")
    save("c/b.story", "\n\n@highlight\n\nNo article\n")
    article = "The council said that the new bridge would cost £5m and open in the spring.\nMore."
    sections = {"URL": "u", "FIRST-SENTENCE": "Gist.", "RESTBODY": article}
    text = "".join(f"[SN]{name}[SN]\n{body}\n\n" for name, body in sections.items())
    save("c/007.summary", text.encode("cp1252"))
    rows, stats = ingest(tmp_path / "c")
    assert rows.select("id", "document", "summary").rows() == [
        ("007", article, "Gist."),
        ("a", "One.\n\nTwo.", "A\nB"),
    ]
    assert stats.dropped == {NO_DOCUMENT: 1}


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        ('"n": 2', 2),
        ('"n": "two"', "two"),
        ('"n": 0.5', 0.5),
        ('"n": NaN', None),
        ('"n": 18446744073709551617', "18446744073709551617"),
        ('"n": "\\udc00"', "\ufffd"),
    ],
)
def test_a_line_far_down_may_break_the_pattern_of_the_first(save, ingest, last, expected):
    path = save("a.jsonl", [row | {"n": 1} for row in numbered(1500)])
    path.write_text(path.read_text() + '{"document": "Last", "summary": "L", ' + last + "}")
    rows, _ = ingest(path)
    assert (rows.height, rows["n"][-1]) == (1501, expected)
