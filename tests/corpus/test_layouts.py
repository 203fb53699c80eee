"""Corpora of many files: patterns, aligned lines and folders of texts."""

import os

import pytest

from sumsift.core.errors import InputError

RAIN, SUN = ("It rained all day.", "Rain"), ("The sun shone.", "Sun")
DOCUMENTS, SUMMARIES = ("\n".join(texts) + "\n" for texts in zip(RAIN, SUN, strict=True))

LAYOUTS = {
    "fairseq": {"val.source": DOCUMENTS, "val.target": SUMMARIES},
    "opennmt": {"src-train.txt": DOCUMENTS, "tgt-train.txt": SUMMARIES.strip()},
    "two lists": {"documents.txt": DOCUMENTS, "summaries.txt": SUMMARIES.replace("\n", "\r\n")},
    "lines in a split": {"dev/article.txt": DOCUMENTS, "dev/summary.txt": SUMMARIES},
    "side by side": {
        "1.txt": RAIN[0],
        "1_summary.txt": RAIN[1],
        "2.txt": SUN[0],
        "2.summary": SUN[1],
    },
    "parallel trees": {
        f"{top}/{topic}/1.txt": text
        for topic, pair in [("a", RAIN), ("b", SUN)]
        for top, text in zip(["Judgements", "Summaries"], pair, strict=True)
    },
}


@pytest.fixture
def corpus(save, tmp_path):
    def write(files):
        for name, content in files.items():
            save(f"c/{name}", content)
        return tmp_path / "c"

    return write


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_document_gets_its_own_summary(corpus, whole, layout):
    rows = whole(corpus(LAYOUTS[layout]))
    assert rows.select("document", "summary").rows() == [RAIN, SUN]
    assert rows["id"].n_unique() == 2


def test_the_lines_of_a_folder_with_one_pair_are_not_aligned(corpus, whole):
    rows = whole(corpus({"test/7/note.txt": "x", "test/8/article.txt": DOCUMENTS}))
    assert rows["summary"].to_list() == [None, None]
    rows = whole(corpus({"test/8/summary.txt": SUMMARIES}))
    assert rows.select("document", "summary", "split").row(1) == (
        DOCUMENTS.strip(),
        SUMMARIES.strip(),
        "test",
    )


def test_only_a_line_feed_ends_an_aligned_line(corpus, whole):
    folder = corpus({"a.source": "One\u2028and\rmore\nTwo\n", "a.target": "1\n2\n"})
    for path in (folder, folder / "a.source"):
        assert whole(path)["document"].to_list() == ["One\u2028and\rmore", "Two"]


def test_further_files_of_summaries_are_references(corpus, whole):
    rows = whole(corpus({"a.source": "Text\n", "a.target": "One\n", "a.target2": "Two\n"}))
    assert rows.select("summary", "references").rows() == [("One", ["Two"])]


def test_letters_with_commas_are_no_tables_but_a_table_is(corpus, whole):
    letter = "Dear Ann, hello\nThanks, Bob"
    folder = corpus({"letters/a.txt": letter, "tables/a.txt": "text;summary\nRain fell;Rain\n"})
    assert whole(folder)["document"].to_list() == [letter, "Rain fell"]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [("*.csv", "a"), ("**/*.csv", "bca"), ("20??", "bc"), ("2024/[b].csv", "b")],
)
def test_patterns(corpus, whole, pattern, expected):
    folder = corpus({f"{name}.csv": f"text\n{name[-1]}\n" for name in ["a", "2024/b", "2025/c"]})
    assert "".join(whole(folder / pattern)["document"]) == expected


def test_a_name_with_brackets_or_in_another_encoding(corpus, whole):
    folder = corpus({"[old].csv": "text\nRain\n", os.fsdecode(b"caf\xe9.csv"): "text\nSun\n"})
    assert whole(folder / "[old].csv")["document"].to_list() == ["Rain"]
    assert whole(folder)["source"].to_list() == ["c/[old]", "c/caf\\xe9"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.source": DOCUMENTS, "a.target": "Rain\n"}, r"a\.source has 2 lines.*a\.target has 1"),
        ({"a.target": SUMMARIES}, "read in pairs"),
        ({"a.pkl": b"\x80\x04"}, "a pickle can run any code"),
        (
            {"docs/a/1.txt": "x", "summaries/a/1.txt": "y", "summaries/b/1.txt": "z"},
            "summaries/b has no folder of documents",
        ),
    ],
)
def test_refusals(corpus, whole, files, message):
    with pytest.raises(InputError, match=message):
        whole(corpus(files))
