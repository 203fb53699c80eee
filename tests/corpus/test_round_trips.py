import csv
import gzip
import io
import json
from contextlib import suppress

import polars as pl
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sumsift.errors import InputError

quick = settings(
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
awkward = st.sampled_from([*"\"',;|\t\n\\ \u2028", "007", "NA", "null", "text", "summary"])
printable = st.characters(categories=["L", "M", "N", "P", "S", "Zs"])
texts = st.lists(awkward | printable, max_size=8).map("".join)
prose = st.tuples(texts, st.sampled_from("aé雨7"), texts).map("".join)
corpora = st.lists(st.tuples(prose, prose), min_size=1, max_size=6, unique=True)


@quick
@given(corpora, st.sampled_from(",;\t|"), st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]))
def test_tables(save, pairs_in, pairs, separator, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("text", "summary"), *pairs])
    assert pairs_in(save("a.csv", text.getvalue())) == pairs


@quick
@given(corpora, st.booleans(), st.sampled_from([bytes, gzip.compress]))
def test_json_lines(save, pairs_in, pairs, escaped, pack):
    lines = [json.dumps({"text": d, "summary": s}, ensure_ascii=escaped) for d, s in pairs]
    assert pairs_in(save("a.jsonl", pack("\n".join(lines).encode()))) == pairs


@quick
@given(st.lists(st.tuples(st.none() | texts, st.none() | texts), max_size=8))
def test_each_parquet_row_is_kept_as_it_is_or_counted(save, ingest, pairs):
    frame = pl.DataFrame(pairs, {"document": pl.String, "summary": pl.String}, orient="row")
    rows, account = ingest(save("a.parquet", frame))
    assert rows.height + sum(account.dropped.values()) == len(pairs)
    assert set(rows["document"]) <= set(frame["document"])
    assert rows["id"].n_unique() == rows.height == account.rows


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=3,
)
keys = st.sampled_from(["id", "summary", "source", "split", "references", "input", "", "*", "x"])


@quick
@given(
    st.lists(st.fixed_dictionaries({"text": values}) | st.dictionaries(keys, values), max_size=3)
)
def test_any_json_is_read_or_refused(save, ingest, rows):
    with suppress(InputError):
        _, account = ingest(save("a.jsonl", [{"text": "Words"} | row for row in rows]))
        assert account.rows + sum(account.dropped.values()) == len(rows)


@quick
@given(st.sampled_from(["csv", "tsv", "jsonl", "story"]), st.binary() | texts.map(str.encode))
def test_any_bytes_are_read_or_refused(save, ingest, extension, tail):
    start = b'{"text": "' if extension == "jsonl" else b"text,summary\n"
    with suppress(InputError):
        rows, account = ingest(save(f"a.{extension}", start + tail))
        assert rows.height == account.rows
