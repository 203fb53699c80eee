import pytest

from sumsift.core.errors import InputError
from sumsift.corpus.discovery.parts import list_parts
from sumsift.corpus.ingest import peek
from sumsift.corpus.schema import ReadOptions

LONG = "A text that is longer than the others."


@pytest.fixture
def columns_of(save):
    return lambda row, **named: peek(
        list_parts(str(save("a.jsonl", [row])))[0], ReadOptions(**named)
    )


@pytest.mark.parametrize(
    ("row", "document", "summary"),
    [
        ({"Article Text": LONG, " HIGHLIGHTS": "s"}, "Article Text", " HIGHLIGHTS"),
        ({"document": LONG, "text": LONG, "summary": "s", "headline": "h"}, "document", "summary"),
        ({"article": LONG, "abstract": "s"}, "article", "abstract"),
        ({"abstract": LONG, "tldr": "s", "source": "arxiv"}, "abstract", "tldr"),
        ({"input": LONG, "output": "s"}, "input", "output"),
        ({"text": LONG, "title": "t", "target": 1}, "text", None),
    ],
)
def test_usual_names(columns_of, row, document, summary):
    columns = columns_of(row)
    assert (columns["document"], columns.get("summary")) == (document, summary)


def test_named_columns_win_and_displace_no_other(save, ingest):
    path = save("a.csv", "Key,Notes,Gist,document\nk,Long notes,Short,scan.pdf\n")
    rows, _ = ingest(path, document="notes", summary="Gist", id="Key")
    assert rows.select("id", "document", "summary", "original_document").rows() == [
        ("k", "Long notes", "Short", "scan.pdf")
    ]


@pytest.mark.parametrize(
    ("row", "named", "message"),
    [
        ({"notes": LONG, "gist": "s"}, {}, "no document column.*'notes', 'gist'.*`document:`"),
        ({"notes": LONG, "source": "cnn"}, {}, "no document column.*--document-column"),
        ({"text": LONG, "body": LONG}, {}, "could be 'text' or 'body'.*--document-column"),
        ({"text": LONG}, {"summary": "gist"}, "no column 'gist'.*'text'.*--summary-column"),
        ({"dialogue": [{"speaker": "A"}]}, {}, "'dialogue' holds nested values"),
        ({"text": LONG, "summary": {"short": "s"}}, {}, "'summary' holds nested values"),
    ],
)
def test_refusals_name_the_columns_and_the_fix(columns_of, row, named, message):
    with pytest.raises(InputError, match=message):
        columns_of(row, **named)


ANSWER = "The gist of it."
ALPACA = {"input": LONG, "output": ANSWER, "text": f"### Text\n{LONG}\n### Answer\n{ANSWER}</s>"}


@pytest.mark.parametrize(
    ("row", "right", "message"),
    [
        (ALPACA, "input", "'text' ends with its own summary, and holds 'input'"),
        (
            {"input": LONG, "output": "雨が降る", "text": f"{LONG}雨が降る"},
            "input",
            "ends with its own",
        ),
        (
            {"doc": "A longer title", "full": LONG * 9, "summary": "Gist"},
            "full",
            "'full' holds far",
        ),
        ({"doc": "News", "original": LONG, "summary": ANSWER}, "original", "'original' holds far"),
    ],
)
def test_a_usual_name_with_the_wrong_text_is_refused(columns_of, row, right, message):
    with pytest.raises(InputError, match=f"{message}.*--document-column"):
        columns_of(row)
    assert columns_of(row, document=right)["document"] == right


@pytest.mark.parametrize(
    ("row", "warning"),
    [
        ({"text": f"{LONG} {ANSWER}", "summary": ANSWER}, "ends with its own summary"),
        ({"text": f"{LONG} {ANSWER}", "reply": ANSWER}, "ends with the answer in 'reply'"),
        ({"doc": "News", "original": LONG}, "'original' holds far more text"),
        ({"text": f"{ANSWER} {LONG}", "lead": LONG, "summary": ANSWER}, ""),
        ({"text": "A tweet", "url": "https://example.org/" + "a" * 99, "summary": ANSWER}, ""),
    ],
)
def test_a_doubt_is_only_told(columns_of, caplog, row, warning):
    assert columns_of(row)["document"] == next(iter(row))
    assert warning in caplog.text
    assert bool(warning) == bool(caplog.text)
