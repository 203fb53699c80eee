"""Chat messages, turns, dotted paths and lists."""

import csv
import io
import json

import numpy as np
import polars as pl
import pytest

import sumsift
from sumsift.core.errors import InputError
from sumsift.corpus.flags import flags_that_apply

TEXT, GIST = "It rained all day in the north.", "Rain fell."


def chat(*turns, keys=("role", "content")):
    return [dict(zip(keys, turn, strict=True)) for turn in turns]


def table(rows):
    text = io.StringIO()
    csv.writer(text).writerows([rows[0].keys(), *(row.values() for row in rows)])
    return text.getvalue()


ASKED = chat(("system", "Summarise."), ("user", TEXT), ("assistant", GIST))
CHATS = {
    "messages": {"messages": ASKED},
    "sharegpt": {"conversations": chat(("human", TEXT), ("gpt", GIST), keys=("from", "value"))},
    "conversation": {"conversation": ASKED[1:]},
    "prompt and completion": {"prompt": ASKED[:2], "completion": ASKED[2:]},
    "parts": {
        "messages": chat(*((m["role"], [{"type": "text", "text": m["content"]}]) for m in ASKED))
    },
}


@pytest.mark.parametrize("name", CHATS)
@pytest.mark.parametrize("file", ["a.jsonl", "a.parquet"])
def test_chats(save, pairs_in, name, file):
    rows = [CHATS[name]]
    assert pairs_in(save(file, rows if file == "a.jsonl" else pl.DataFrame(rows))) == [(TEXT, GIST)]


@pytest.mark.parametrize("spell", [json.dumps, str, lambda turns: str(np.array(turns))])
def test_a_chat_in_a_csv_cell(save, pairs_in, spell):
    assert pairs_in(save("a.csv", table([{"messages": spell(ASKED)}]))) == [(TEXT, GIST)]


def test_a_chat_without_an_answer_has_no_summary(save, ingest, pairs_in):
    assert pairs_in(save("a.jsonl", [{"messages": ASKED[:2]}])) == [(TEXT, None)]
    _, stats = ingest(save("b.jsonl", [{"messages": ASKED}, {"messages": ASKED[:2]}]))
    assert (stats.rows, stats.dropped) == (1, {"no summary": 1})


def test_an_odd_role_spoils_no_other_row(save, pairs_in):
    spaced = chat((" System", "Be brief."), ("USER ", "Snow fell."), ("assistant", "Snow"))
    unknown = chat(("context", "It is May."), ("user", "Hail fell."), ("assistant", "Hail"))
    assert pairs_in(
        save("a.jsonl", [{"messages": turns} for turns in (spaced, unknown, ASKED)])
    ) == [
        ("Snow fell.", "Snow"),
        ("context: It is May.\nuser: Hail fell.", "Hail"),
        (TEXT, GIST),
    ]


def test_a_long_chat_is_told_and_can_be_read_whole(save, pairs_in, caplog):
    turns = chat(("user", "Hi"), ("assistant", "Yes?"), ("user", "Help"), ("assistant", "No"))
    before = "user: Hi\nassistant: Yes?\nuser: Help"
    path = save("a.jsonl", [{"messages": turns}])
    assert pairs_in(path) == [(before, "No")]
    assert "--summary-column ''" in caplog.text
    assert pairs_in(path, summary="") == [(f"{before}\nassistant: No", None)]
    summed_up = save("b.jsonl", [{"messages": turns, "summary": GIST}])
    assert pairs_in(summed_up) == [(f"{before}\nassistant: No", GIST)]


@pytest.mark.parametrize(
    ("row", "document"),
    [
        (
            {"dialogue": chat(("Ann", "Hi"), ("Bo", "Yo"), keys=("Speaker", "text"))},
            "Ann: Hi\nBo: Yo",
        ),
        ({"turns": chat((0, "Hi"), (1, "Yo"), keys=("speaker", "utterance"))}, "0: Hi\n1: Yo"),
        ({"text": ["Dr Ann: Hi", "Bo: Yo"]}, "Dr Ann: Hi\nBo: Yo"),
        ({"dialog": ["Hi", "Yo"]}, "Hi\nYo"),
        (
            {"text": ["Aim: to know.", "We met at 9:30.", "It ended."]},
            "Aim: to know. We met at 9:30. It ended.",
        ),
    ],
)
def test_turns_take_a_line_each(save, pairs_in, row, document):
    assert pairs_in(save("a.jsonl", [row | {"summary": "x"}])) == [(document, "x")]


@pytest.mark.parametrize("file", ["a.jsonl", "a.parquet", "a.csv"])
def test_dotted_paths(save, ingest, file):
    row = {"data": {"key": 7, "parts": [{"p": "One."}, {"p": "Two."}]}, "out": [{"short": GIST}]}
    spelt = table([{name: json.dumps(value) for name, value in row.items()}])
    path = save(file, {"a.jsonl": [row], "a.parquet": pl.DataFrame([row]), "a.csv": spelt}[file])
    rows, _ = ingest(path, document="data.parts.p", summary="out.-1.short", id="data.key")
    assert rows.select("id", "document", "summary").rows() == [("7", "One. Two.", GIST)]
    with pytest.raises(InputError, match=r"no column 'data\.text'.*'data\.parts\.p', 'out\.short'"):
        ingest(path, document="data.text")


def test_a_dotted_flag_goes_to_the_corpus_that_has_it(save):
    flat, deep = save("a.csv", "text\nRain\n"), save("b.jsonl", [{"data": {"body": TEXT}}])
    corpora = flags_that_apply([str(flat), str(deep)], {"document": "data.body"}, None)
    assert [corpus.get("document") for corpus in corpora] == [None, "data.body"]


@pytest.mark.parametrize("spell", [json.dumps, str, lambda texts: str(np.array(texts))])
def test_what_a_list_of_summaries_means(save, ingest, spell):
    cell = spell(["It's wet.", 'A "storm" came.'])
    path = save("a.csv", table([{"text": spell(["One.", "Two."]), "summary": cell}]))

    def read(**options):
        return ingest(path, **options)[0].select("document", "summary", "references").row(0)

    assert read(summary_list="references") == ("One. Two.", "It's wet.", ['A "storm" came.'])
    assert read(summary_list="sentences") == ("One. Two.", 'It\'s wet.\nA "storm" came.', [])
    assert read(summary_list="text")[1:] == (cell, [])
    with pytest.raises(InputError, match="--summary-list sentences"):
        read()


@pytest.mark.parametrize("column", ["summary", "target", "summary1"])
@pytest.mark.parametrize("rows_before", [0, 1200])
def test_a_list_that_may_be_sentences_is_refused(save, pairs_in, column, rows_before):
    single = [{"text": f"Text {n}", column: [GIST, ""]} for n in range(rows_before)]
    path = save("a.jsonl", [*single, {"text": TEXT, column: ["One.", "Two."]}])
    with pytest.raises(InputError, match=f"a list in '{column}'.*--summary-list sentences"):
        pairs_in(path)
    assert pairs_in(path, summary_list="sentences")[-1] == (TEXT, "One.\nTwo.")


def test_the_layout_of_scitldr_lists_references(save, ingest):
    row = {"source": [TEXT], "source_labels": [1], "target": [GIST, "Wet."]}
    rows, _ = ingest(save("a.jsonl", [row]))
    assert rows.select("summary", "references").rows() == [(GIST, ["Wet."])]


@pytest.mark.parametrize(
    "cell", ["[1, 2]", "['Tis the season]", '["Quoted"] and more', "[Music] Hi"]
)
def test_other_text_in_brackets_stays_text(save, pairs_in, cell):
    assert pairs_in(save("a.csv", table([{"text": cell, "summary": cell}]))) == [(cell, cell)]


def test_json_can_hold_lists_so_its_texts_stay_texts(save, pairs_in):
    assert pairs_in(save("a.jsonl", [{"text": TEXT, "summary": '["a"]'}])) == [(TEXT, '["a"]')]


def test_an_array_of_arrays_is_not_called_damaged(save, ingest):
    with pytest.raises(InputError, match=r"line 1: expected a row.*as an object"):
        ingest(save("a.json", json.dumps([[TEXT, GIST]])))


def test_ingest_and_select_write_chat_data(save, tmp_path):
    pool, out = save("pool.jsonl", [{"id": 1, "text": TEXT, "summary": GIST}]), tmp_path / "o.jsonl"
    expected = {"id": "1", "source": "pool", "split": None, "messages": ASKED}
    sumsift.ingest(pool, out, chat=True, prompt="Summarise.")
    assert json.loads(out.read_text()) == expected
    target = [{"text": "Snow fell in the south.", "summary": "Snow."}]
    sumsift.select(pool, target, 1, scorer="random", chat=True, output=out)
    assert json.loads(out.read_text()) == expected | {"messages": ASKED[1:]}
    with pytest.raises(InputError, match="Give --chat"):
        sumsift.ingest(pool, out, prompt="Summarise.")


def test_documents_in_the_system_message_are_not_dropped(save, pairs_in):
    chats = [
        chat(("system", t), ("user", "Summarise."), ("assistant", GIST)) for t in (TEXT, "Hail")
    ]
    path = save("a.jsonl", [{"messages": turns} for turns in chats])
    with pytest.raises(InputError, match=r"--document-column messages\.0\.content"):
        pairs_in(path)
    named = {"document": "messages.0.content", "summary": "messages.-1.content"}
    assert pairs_in(path, **named) == [(TEXT, GIST), ("Hail", GIST)]


def test_a_column_that_displaces_the_answer_is_named(save, pairs_in, caplog):
    path = save("a.jsonl", [{"messages": ASKED, "target": "news"}])
    pairs_in(path)
    assert "the summary is read from 'target'" in caplog.text
    assert pairs_in(path, document="messages", summary="messages") == [(TEXT, GIST)]


def test_a_missing_item_of_a_list_is_left_out(save, pairs_in):
    path = save("a.csv", table([{"text": TEXT, "references": [None, GIST]}]))
    assert pairs_in(path) == [(TEXT, GIST)]


def test_a_damaged_list_among_good_ones_is_named(save, pairs_in, caplog):
    good = json.dumps([{"speaker": "Ann", "text": TEXT}])
    pairs_in(save("a.csv", table([{"dialogue": it} for it in (good, good.replace(" ", "\xa0"))])))
    assert "'dialogue' holds lists, but some of its cells are not a valid list" in caplog.text
