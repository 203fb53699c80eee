import csv
import io
import json
from contextlib import suppress
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import sumsift
from sumsift.core.errors import InputError
from sumsift.corpus.ingest import read_table
from sumsift.corpus.output import write_rows
from sumsift.corpus.readers import jsonl
from sumsift.corpus.schema import PredictionReadOptions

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
# With both a tab and a line break, a quoted value can be two whole rows of a TSV without quoting.
cells = prose.filter(lambda text: not {"\t", "\n"} <= set(text))
cells = cells.filter(lambda text: not text.startswith("'"))  # which may protect a formula
corpora = st.lists(st.tuples(cells, cells), min_size=1, max_size=6, unique=True)
packings = st.sampled_from(["", ".gz", ".zst"])


@quick
@given(corpora, st.sampled_from(",;\t|"), st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]))
def test_tables(save, pairs_in, pairs, separator, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("text", "summary"), *pairs])
    assert pairs_in(save("a.csv", text.getvalue())) == pairs


@quick
@given(corpora, st.booleans(), packings)
def test_json_lines(save, pairs_in, packed, pairs, escaped, pack):
    lines = [json.dumps({"text": d, "summary": s}, ensure_ascii=escaped) for d, s in pairs]
    assert pairs_in(save(f"a.jsonl{pack}", packed("\n".join(lines).encode(), pack))) == pairs


@quick
@given(
    corpora,
    st.sampled_from(["", "Notes of March\n", "Notes;;\n;;\nby Ann, 2024\n"]),
    st.sampled_from([("document", "summary"), (" Article", "SUMMARY ")]),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["a.csv", "a.txt"]),
    packings,
)
def test_tables_saved_in_several_odd_ways_at_once(
    save, pairs_in, packed, pairs, title, header, separator, encoding, name, pack
):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([header, ("", ""), *pairs, ()])
    content = packed((title + text.getvalue()).encode(encoding), pack)
    assert pairs_in(save(name + pack, content)) == pairs


@quick
@given(corpora, st.booleans(), st.none() | st.integers(0, 2), st.integers(1, 40))
def test_a_json_array_wherever_its_chunks_end(save, pairs_in, pairs, escaped, indent, chunk):
    rows = [{"text": d, "summary": s, "n": [-1.5e-7, None, True]} for d, s in pairs]
    path = save("a.json", json.dumps(rows, ensure_ascii=escaped, indent=indent))
    with patch.object(jsonl, "_CHUNK", chunk):
        assert pairs_in(path) == pairs


@quick
@given(corpora)
def test_workbooks(save, pairs_in, workbook, pairs):
    pairs = [("a" + d, "a" + s) for d, s in pairs]  # or openpyxl would write a formula
    assert pairs_in(save("a.xlsx", workbook(one=[("text", "summary"), *pairs]))) == pairs


@quick
@given(corpora, st.sampled_from(["\n", "\r\n"]))
def test_aligned_lines(save, pairs_in, pairs, ending):
    pairs = list({tuple(text.replace("\n", "").strip() for text in pair): 0 for pair in pairs})
    save("c/val.target", ending.join(summary for _, summary in pairs))
    assert pairs_in(save("c/val.source", "".join(d + ending for d, _ in pairs))) == pairs


@quick
@given(corpora, packings, st.floats(0, 1, exclude_max=True))
def test_a_cut_off_array_is_never_taken_for_a_whole_one(save, ingest, packed, pairs, pack, share):
    whole = packed(json.dumps([{"text": d, "summary": s} for d, s in pairs]).encode(), pack)
    with pytest.raises(InputError):
        ingest(save(f"a.json{pack}", whole[: int(share * len(whole))]))


@quick
@given(st.lists(st.tuples(st.none() | texts, st.none() | texts), max_size=8))
def test_each_parquet_row_is_kept_as_it_is_or_counted(save, ingest, pairs):
    frame = pl.DataFrame(pairs, {"document": pl.String, "summary": pl.String}, orient="row")
    rows, stats = ingest(save("a.parquet", frame))
    assert rows.height + sum(stats.dropped.values()) == len(pairs)
    assert set(rows["document"]) <= set(frame["document"])
    assert rows["id"].n_unique() == rows.height == stats.rows


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=3,
)
keys = st.sampled_from(
    ["id", "summary", "source", "split", "references", "input", "messages", "", "*", "x"]
)


@quick
@given(
    st.lists(st.fixed_dictionaries({"text": values}) | st.dictionaries(keys, values), max_size=3)
)
def test_any_json_is_read_or_refused(save, ingest, rows):
    with suppress(InputError):
        _, stats = ingest(save("a.jsonl", [{"text": "Words"} | row for row in rows]))
        assert stats.rows + sum(stats.dropped.values()) == len(rows)


@quick
@given(
    st.sampled_from(["csv", "tsv", "jsonl", "story", "summary"]),
    st.binary() | texts.map(str.encode),
)
def test_any_bytes_are_read_or_refused(save, ingest, extension, tail):
    start = b'{"text": "' if extension == "jsonl" else b"text,summary\n"
    with suppress(InputError):
        rows, stats = ingest(save(f"a.{extension}", start + tail))
        assert rows.height == stats.rows


@quick
@given(corpora, st.none() | texts, st.sampled_from(["jsonl", "parquet", "csv"]))
def test_chat_data_that_is_written_reads_back(save, tmp_path, pairs_in, pairs, prompt, extension):
    path = save("a.jsonl", [{"document": d, "summary": s} for d, s in pairs])
    sumsift.ingest(path, out := tmp_path / f"chat.{extension}", chat=True, prompt=prompt)
    assert pairs_in(out) == pairs


@quick
@given(corpora, st.sampled_from(["sharegpt", "parts", "completion"]))
def test_other_forms_of_chat(save, pairs_in, pairs, form):
    def row(document, summary):
        turns = {"user": document, "assistant": summary}
        if form == "sharegpt":
            speakers = {"human": document, "gpt": summary}
            return {"conversations": [{"from": k, "value": v} for k, v in speakers.items()]}
        if form == "parts":
            turns = {role: [{"type": "text", "text": text}] for role, text in turns.items()}
        messages = [{"role": role, "content": text} for role, text in turns.items()]
        halves = {"prompt": messages[:1], "completion": messages[1:]}
        return {"messages": messages} if form == "parts" else halves

    assert pairs_in(save("a.jsonl", [row(*pair) for pair in pairs])) == pairs


@quick
@given(corpora, st.booleans())
def test_turns_at_a_dotted_path(save, pairs_in, turns, as_parquet):
    said = [{"speaker": f"No {speaker}", "text": text} for speaker, text in turns]
    rows = [{"data": {"said": said, "gist": turns[0][0]}}]
    path = save("a.parquet", pl.DataFrame(rows)) if as_parquet else save("a.jsonl", rows)
    lines = "\n".join(f"No {speaker}: {text}" for speaker, text in turns)
    assert pairs_in(path, document="data.said", summary="data.gist") == [(lines, turns[0][0])]


@quick
@given(
    st.lists(prose, min_size=1, max_size=4),
    st.sampled_from([json.dumps, str, lambda items: str(np.array(items, object))]),
)
def test_a_list_in_a_csv_cell(save, ingest, items, spell):
    text = io.StringIO()
    csv.writer(text).writerows([("text", "references"), ("Rain", spell(items))])
    rows, _ = ingest(save("a.csv", text.getvalue()))
    assert rows.select("summary", "references").rows() == [(items[0], items[1:])]


@quick
@given(corpora)
def test_predictions_and_references_as_lines(save, pairs):
    pairs = [tuple(text.replace("\n", "").strip() for text in pair) for pair in pairs]
    path, references = (save(f"{n}.txt", "\n".join(pair[n] for pair in pairs)) for n in (0, 1))
    options = PredictionReadOptions(references_file=references, encoding="utf-8")
    assert read_table(str(path), options, required=[])["prediction", "summary"].rows() == pairs


@quick
@given(st.lists(st.text("'=+-@ \t\n1.a", max_size=5), min_size=1, max_size=8))
def test_a_csv_that_is_written_reads_back_with_the_same_text(tmp_path, starts):
    rows = pl.DataFrame({"id": "1", "prediction": starts, "-other": starts})
    write_rows([rows], tmp_path / "a.csv")
    assert read_table(str(tmp_path / "a.csv"), PredictionReadOptions(), required=[]).equals(rows)
