"""A summary's evidence and doubts, the sheet that shows them, and reading its corrections."""

import re

import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sumsift import InputError
from sumsift.corpus.output import write_rows
from sumsift.corpus.sheet import checking_sheet, corrections_in
from sumsift.corpus.source import Corpus
from sumsift.inference.checking import check_summaries, checking_metric
from sumsift.text.sentences import prose_sentences, sentence_spans

VISIT = (
    "Doctor: Do you smoke?\nPatient: No. I gave it up in 2015.\n"
    "Doctor: Your knee is swollen, so I will order an X-ray."
)
LONG = "Ünï 😀 word. " * 4000


@pytest.mark.slow
def test_each_sentence_has_its_evidence_and_a_false_one_its_reason():
    cases = {
        "The patient gave up smoking in 2015. The knee is swollen.": None,
        "The patient gave up smoking in 2019.": "lacks a figure or a date",
        "The knee is not swollen.": "seems to say otherwise",
        "The doctor sends the patient to Leeds.": "lacks a name",
        "Patient: No.": None,
    }
    checked = check_summaries(checking_metric(True), [VISIT] * 5 + [None], [*cases, None])
    doubts, evidence = checked.columns["doubt"], checked.columns["evidence"]
    for doubt, (summary, reason) in zip(doubts, cases.items(), strict=False):
        assert re.fullmatch(f".*{reason}.*: {summary}", doubt) if reason else doubt is None
    smoking, knee = evidence[0].split("\n\n")
    assert "Patient: No. I gave it up in 2015." in smoking.splitlines()
    assert knee == VISIT.splitlines()[2]
    assert set(checked.columns.row(-1)) == {None}


@given(st.text(st.sampled_from("ab A.!\n\t 　雨。😀"), max_size=200))
def test_a_sentences_span_holds_that_sentence(text):
    found = ["".join(text[start:end].split()) for start, end in sentence_spans(text)]
    assert found == ["".join(sentence.split()) for sentence in prose_sentences(text)]


@pytest.fixture
def book(tmp_path):
    rows = pl.DataFrame(
        {
            "id": ["007", "b", "c", "d"],
            "document": ["=A1 or not", LONG, "Third\r\nnote", "Fourth"],
            "summary": "the user's own",
            "References": "Smith, 1999",
            "ID": [1, 2, 3, 4],
            "prediction": ["One.", "Two.", "Three.", None],
            "faithfulness": [0.3, 0.6, 0.4, None],
            "doubt": [None, "Why.", "Why.", None],
            "evidence": "Words.",
        }
    )
    write_rows([checking_sheet(rows, "faithfulness")], tmp_path / "check.xlsx")
    return openpyxl.load_workbook(tmp_path / "check.xlsx")


def filled(book, file, **corrections):
    for row in book.active.iter_rows(min_row=2):
        row[4].value = corrections.get(row[0].value)
    book.save(file)
    return Corpus(path=file)


def test_the_sheet_opens_readable_with_the_most_doubtful_first(book):
    page = book.active
    names, *rows = page.values
    assert names[:6] == ("id", "prediction", "doubt", "evidence", "correction", "document")
    assert [row[0] for row in rows] == ["d", "c", "b", "007"]
    assert (page.freeze_panes, page["F5"].data_type) == ("B2", "s")
    assert page["F4"].alignment.wrap_text
    assert page.column_dimensions["E"].number_format == "@"
    assert page.row_dimensions[4].height > 100


def test_corrections_are_found_however_the_sheet_was_sorted_filtered_or_saved(book, tmp_path):
    sheet = filled(book, tmp_path / "saved.xlsx", b=" Café, 1/2. ", c="None.", d=" - ")
    expected = {(LONG, "Café, 1/2."), ("Third\nnote", "None.")}

    def found(sheet):
        rows = corrections_in(sheet)["document", "summary"].rows()
        return {(document.replace("\r", ""), summary) for document, summary in rows}

    assert found(sheet) == expected
    book.active.row_dimensions[3].hidden = True
    book.active.insert_rows(1)
    book.create_sheet("my notes").append(["Ask the ward."])
    book.save(tmp_path / "filtered.xlsx")
    assert found(Corpus(path=tmp_path / "filtered.xlsx")) == expected

    names, *rows = openpyxl.load_workbook(sheet.path).active.values
    table = pl.DataFrame(rows[::-1], names, orient="row").drop("id", "ID", "doubt")
    table = table[table.columns[::-1]].rename(str.capitalize)
    (tmp_path / "saved.csv").write_text(table.write_csv(separator=";"), "utf-8-sig")
    assert found(Corpus(path=tmp_path / "saved.csv")) == expected


@pytest.mark.parametrize(
    ("corrections", "message"),
    [
        ({}, "no cell of 'correction' is filled"),
        ({"b": "A summary.", "c": "OK!"}, "id 'c' is a mark"),
        ({"b": "✓", "c": "#NAME?"}, "id 'c' is a mark.* 1 more"),
    ],
)
def test_what_is_no_correction_is_named(book, tmp_path, corrections, message):
    with pytest.raises(InputError, match=message):
        corrections_in(filled(book, tmp_path / "saved.xlsx", **corrections))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("document,summary\nA note,Its gist", "needs the columns"),
        ("document,correction\n,Its gist\nA note,", "has no document"),
        ("document,correction,checksum\n?? note,One,k123456", "row 1 .* was changed"),
        ("document,correction\nA note,One\na  note,Two", "differs from another"),
    ],
)
def test_an_ambiguous_sheet_is_refused(tmp_path, text, message):
    (tmp_path / "sheet.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        corrections_in(Corpus(path=tmp_path / "sheet.csv"))


def test_only_a_sheet_without_corrections_is_written_over(book, tmp_path):
    rows = pl.DataFrame({"a": [1]})
    write_rows([rows], tmp_path / "check.xlsx")
    filled(book, tmp_path / "check.xlsx", b="Better.")
    with pytest.raises(InputError, match="holds corrections"):
        write_rows([rows], tmp_path / "check.xlsx")
