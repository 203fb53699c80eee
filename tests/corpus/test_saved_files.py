"""Files as people and their programs really save them."""

import gzip

import pytest

from sumsift.core.errors import InputError

PAIRS = [("The council met, and voted.", "A vote"), ("It rained; the match was off.", "Rain")]
CLEAN = (
    'document,summary\n"The council met, and voted.",A vote\nIt rained; the match was off.,Rain\n'
)
SEMICOLONS = 'The council met, and voted.;A vote\n"It rained; the match was off.";Rain\n'
TABS = "document\tsummary\n" + "".join(f"{document}\t{summary}\n" for document, summary in PAIRS)
LINES = "".join(f'{{"document": "{d}", "summary": "{s}"}}\n' for d, s in PAIRS)

SAME = {
    "mark.csv": "\ufeff" + CLEAN,
    "windows.CSV": CLEAN.replace("\n", "\r\n"),
    "old_mac.csv": CLEAN.replace("\n", "\r"),
    "semicolons.csv": "document;summary\n" + SEMICOLONS,
    "declared.csv": "sep=;\ndocument;summary\n" + SEMICOLONS,
    "titled.csv": "Notes, March, by Ann;\n;\nArticle ;SUMMARY\n" + SEMICOLONS + ";\n",
    "title_is_a_name.csv": "Summary\nExported,today\n\n" + CLEAN,
    "title_with_a_quote.csv": '"Best of March\n' + CLEAN,
    "tabs.txt": TABS,
    "bars.csv": TABS.replace("\t", "|"),
    "gaps.csv": CLEAN.replace("\n", "\n\n,\n  \n"),
    "padded.csv": CLEAN.replace("\n", ",,\n"),
    "spaced.csv": "summary, document\n" + "".join(f'{s}, "{d}"\n' for d, s in PAIRS),
    "joined.csv": CLEAN + "\ufeffdocument,summary\n",
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "wide.txt": TABS.encode("utf-16"),
    "wide_unmarked.txt": TABS.encode("utf-16-le"),
    "lines.json": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
    "lines.txt": LINES,
}


@pytest.mark.parametrize("name", SAME)
def test_same_as_the_clean_file(save, ingest, name):
    rows, stats = ingest(save(name, SAME[name]))
    assert rows.select("document", "summary").rows() == PAIRS
    assert (rows.width, stats.dropped) == (6, {})


@pytest.mark.parametrize(
    ("encoding", "document"),
    [
        ("cp1252", "Le café de Zoë coûte 3 € à Besançon. “Très cher”."),
        ("cp932", "明日は東京で雨が降ります。傘を持って出かけてください。"),
        ("euc_jp", "明日は東京で雨が降ります。傘を持って出かけてください。"),
        ("cp1251", "Завтра в Москве будет сильный дождь и ветер."),
        ("utf-8", "One café\u2028and no more"),
    ],
)
def test_encodings(save, pairs_in, encoding, document):
    path = save("a.csv", f"document,summary\n{document},x\n".encode(encoding))
    assert pairs_in(path) == [(document, "x")]


def test_after_a_long_plain_start_only_utf8_needs_no_flag(save, pairs_in):
    text = "document,summary\n" + "".join(f"{'Plain words. ' * 90},{n}\n" for n in range(1000))
    assert pairs_in(save("a.csv", text + "Café,x\n"))[-1] == ("Café", "x")
    path = save("b.csv", (text + "Café,x\n").encode("cp1252"))
    with pytest.raises(InputError, match=r"line 1002: .*--encoding"):
        pairs_in(path)
    assert pairs_in(path, encoding="cp1252")[-1] == ("Café", "x")


def test_text_that_opens_like_a_binary_file(save, pairs_in):
    assert pairs_in(save("a.story", "BMW’s plan\n@highlight\nCars")) == [("BMW’s plan", "Cars")]


def test_a_guessed_code_page_is_told_once(save, pairs_in, caplog):
    path = save("a.csv", "document\nIt costs £5.\n".encode("cp1252"))
    assert pairs_in(path) == pairs_in(path) == [("It costs £5.", None)]
    assert caplog.text.count("was read as Windows-1252, which gives '£5.'") == 1


def test_a_named_encoding_overrides(save, pairs_in):
    path = save("a.csv", "document,summary\nCafé,x\n".encode("mac_roman"))
    assert pairs_in(path, encoding="mac_roman") == [("Café", "x")]
    with pytest.raises(InputError, match=r"line 2: the text is not valid utf-8.*--encoding"):
        pairs_in(path, encoding="utf-8")
    with pytest.raises(InputError, match="'klingon' is not an encoding"):
        pairs_in(path, encoding="klingon")


def test_a_title_that_is_a_usual_name_is_not_the_header(save, pairs_in):
    assert pairs_in(save("a.csv", "Report\ntext;topic\nRain;weather\n")) == [("Rain", None)]


def test_values_that_look_like_something_else_stay_text(save, ingest):
    rows, _ = ingest(save("a.csv", "id,document,summary\n007,null,NA\n7,1e3,nan\n"))
    assert rows.select("id", "document", "summary").rows() == [
        ("007", "null", "NA"),
        ("7", "1e3", "nan"),
    ]


def test_a_very_long_field(save, pairs_in):
    document = "word, word\n" * 50_000
    assert pairs_in(save("a.csv", f'document,summary\n"{document}",x\n')) == [(document, "x")]


def test_bare_quotes_in_a_tsv_swallow_no_row(save, pairs_in):
    path = save("a.tsv", 'document\tsummary\n"Go, he said\tA\nIt is 5"\tB\n')
    assert pairs_in(path) == [('"Go, he said', "A"), ('It is 5"', "B")]


BROKEN = {
    "long.csv": (CLEAN + "One, two,three\n", "line 4: the header has 2 columns.*this row has 3"),
    "short.csv": (CLEAN + "Cut o", "line 4: .*cut off"),
    "open.csv": (CLEAN + '"Cut\no', "line 4: a quote is never closed"),
    "wrapped.csv": ('id,text,summary;;\n"1,""A: Hi, you";;\nB: Hello;;\n', "line 2: .*quote"),
    "twice.csv": ("text,text\na,b\n", r"could be 'text\[1\]' or 'text\[2\]'.*--document-column"),
    "two.csv": ("text,summary,summary\na,b,c\n", "the summary could be.*--summary-column"),
    "unpacked.csv.gz": (CLEAN, r"take \.gz off its name"),
    "packed.csv": (gzip.compress(CLEAN.encode(), mtime=0), "give it its own extension"),
    "category.csv": ("notes,kind\nRain,article\nSun,blog\n", "columns are 'notes', 'kind'"),
    "prose.txt": ("A title\n\nOne, two.\nOne, two, three.\n", "does not look like a table"),
    "empty.csv": ("", "is empty"),
    "empty.jsonl": ("\n", "is empty"),
    "cut.jsonl": (LINES + '{"document": "Cu', "line 3: the row is cut off"),
    "array.json": ('[{"document": "a"},', "line 1: the array is never closed"),
    "cut.jsonl.gz": (gzip.compress(LINES.encode())[:-12], "the archive is cut off"),
    "text.parquet": (CLEAN, "cannot be read as Parquet"),
    "prose.summary": ("Just some text.", "not an XSum file"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_broken_files_are_refused_with_the_place(save, ingest, name):
    content, message = BROKEN[name]
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        ingest(save(name, content))
