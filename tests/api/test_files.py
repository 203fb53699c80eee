from datetime import date

import polars as pl
import pytest
from small_experiment import examples, write_corpora

import sumsift
from sumsift.corpus.generated import generate
from sumsift.models.decoding import Decode
from sumsift.models.saved import save_decode

UNGUARDED = {"leaks": False, "duplicates": False}  # texts from templates are near copies


@pytest.fixture(autouse=True)
def corpora(tmp_path, monkeypatch):
    write_corpora(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)


def test_ingest_joins_files_whose_extra_columns_differ(tmp_path, caplog):
    (tmp_path / "c").mkdir()
    (tmp_path / "c" / "a.csv").write_text("text,summary,ward\nIt rained.,Rain,7\n...,None,8\n")
    (tmp_path / "c" / "b.jsonl").write_text('{"article": "Snow fell.", "tldr": "Snow", "year": 1}')
    assert sumsift.ingest(tmp_path / "c", "out.parquet") == 2
    rows = pl.read_parquet("out.parquet").select("summary", "ward", "year").rows()
    assert rows == [("Rain", "7", None), ("Snow", None, 1)]
    assert "1 (no letter or digit in the document)" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"text": "a", "summary": "b"}\n{"text": "cut', "line 2"),
        ('{"text": "!", "summary": "b"}', "no usable row"),
    ],
)
def test_a_failed_ingest_leaves_nothing_and_loses_nothing(tmp_path, content, message):
    (tmp_path / "bad.jsonl").write_text(content)
    (tmp_path / "out.csv").write_text("earlier")
    before = set(tmp_path.iterdir())
    with pytest.raises(sumsift.InputError, match=message):
        sumsift.ingest("bad.jsonl", "out.csv")
    assert set(tmp_path.iterdir()) == before
    assert (tmp_path / "out.csv").read_text() == "earlier"


def test_ingest_tells_what_it_took_and_shows_swapped_columns():
    row = {"Text": "Rain\x1b[2J", "gist": "It rained all day long", "ward": 7}
    pl.DataFrame([row]).write_ndjson("dev.jsonl")
    said = []
    sumsift.ingest({"path": "dev.jsonl", "summary": "gist"}, "out.csv", explain=said.append)
    lines = {" ".join(line.split()) for line in said[0].splitlines()}
    assert lines > {
        "document from 'Text'",
        "summary from 'gist'",
        "id made from the text",
        "splits validation 1",
        "other columns ward",
        "summary words median 5; nine in ten have 5 to 5",
        "note The summaries are the longer texts. Are the columns swapped?",
        "document Rain [2J",
    }


def test_references_and_extra_columns_of_any_type_reach_the_selection(tmp_path):
    (tmp_path / "c").mkdir()
    for name, seen in [("a", date(2024, 1, 2)), ("b", True)]:
        row = {"text": f"Town {name} met.", "summaries": ["One", "Two"], "seen": seen}
        pl.DataFrame([row]).write_parquet(f"c/{name}.parquet")
    chosen = sumsift.select("c", "target.csv", 2, scorer="random").sort("source")
    assert chosen.select("references", "seen").rows() == [
        (["Two"], "2024-01-02"),
        (["Two"], "true"),
    ]


def test_score_takes_a_named_prediction_and_the_best_reference(tmp_path):
    (tmp_path / "p.csv").write_text("Run 7\nsummary1,summary2,Model A\nno rain,dry day,dry day\n")
    assert sumsift.score({"path": "p.csv", "prediction": "model a"})["rouge1"].to_list() == [1]


def test_an_input_is_never_written_over(tmp_path):
    before = (tmp_path / "target.csv").read_bytes()
    with pytest.raises(sumsift.InputError, match="one of the files that are read"):
        sumsift.ingest("*.csv", "target.csv")
    with pytest.raises(sumsift.InputError, match="one of the files that are read"):
        sumsift.select("pool", "target.csv", 1, output=tmp_path / "target.csv")
    with pytest.raises(sumsift.InputError, match="one of the files that are read"):
        sumsift.score({"path": "target.csv", "prediction": "summary"}, output="./target.csv")
    with pytest.raises(sumsift.InputError, match="one of the files that are read"):
        sumsift.summarize("model", "target.csv", output="target.csv")
    assert (tmp_path / "target.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("pool", "inside", "outside"),
    [
        ("pool", "pool/new/out.csv", "pool/.hidden/out.csv"),
        ("pool", "link/out.csv", "pool.csv"),
        ("pool/*.jsonl", "pool/out.jsonl", "pool/new/out.jsonl"),
        ("p*/**/*.jsonl", "pool/new/out.jsonl", "pool/out.csv"),
    ],
)
def test_an_output_may_not_become_part_of_a_corpus(tmp_path, pool, inside, outside):
    (tmp_path / "link").symlink_to("pool")
    with pytest.raises(sumsift.InputError, match="would be read as a part of"):
        sumsift.select(pool, "target.csv", 1, output=inside)
    assert sumsift.ingest(pool, outside) == 120


def test_select_gives_both_ends_of_the_ranking_best_first():
    plain = {"scorer": "kl", "guards": UNGUARDED}
    top = sumsift.select("pool", "target.csv", 10, output="top.parquet", **plain)
    bottom = sumsift.select("pool", "target.csv", 10, take="bottom", **plain)
    assert top.equals(pl.read_parquet("top.parquet"))
    assert [*top["rank"], *bottom["rank"]] == [*range(1, 11), *range(111, 121)]
    assert pl.concat([top, bottom])["score"].is_sorted()
    assert set(top["source"]) == {"pool/other_towns"}


def test_select_learns_from_the_training_split_alone_and_needs_no_summaries():
    train = (
        generate("generated:pool")
        .filter(source="matches")
        .tail(50)
        .with_columns(split=pl.lit("train"))
    )
    test = pl.read_csv("target.csv", infer_schema=False).with_columns(split=pl.lit("test"))
    pl.concat([train, test], how="diagonal").select("document", "split").write_csv("split.csv")
    chosen = sumsift.select("pool", "split.csv", 10, guards=UNGUARDED)
    assert set(chosen["source"]) == {"pool/matches"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 500}, "has only 120"),
        ({"n": 0}, "n: expected a whole number"),
        ({"n": [1, 2]}, "needs training"),
        ({"n": 1, "take": "tp"}, "'top'"),
    ],
)
def test_select_refuses_what_it_cannot_do(options, message):
    with pytest.raises(sumsift.InputError, match=message):
        sumsift.select("pool", "target.csv", **options)


def test_a_selection_explains_itself_in_plain_text(tmp_path):
    towns = pl.read_ndjson("pool/other_towns.jsonl")
    towns.with_columns(document="\x1b[2J" + pl.col("document")).write_ndjson(
        "pool/other_towns.jsonl"
    )
    said = []
    chosen = sumsift.select("pool", "target.csv", 10, explain=said.append)
    lines = [" ".join(line.split()) for line in said[0].splitlines()]
    assert "pool/other_towns 100% 0% 33%" in lines
    assert "its 100% 100% 33%" in lines  # a word of their summaries
    assert lines[lines.index("The best chosen") + 1].endswith(
        f"pool/other_towns, {chosen['id'][0]}"
    )
    assert "other_towns" not in lines[lines.index("The worst of the pool") + 1]
    assert "\x1b" not in said[0]
    assert max(map(len, said[0].splitlines())) <= 80


def test_score_keeps_every_row_and_column(tmp_path):
    (tmp_path / "p.csv").write_text("summary,prediction,rouge1\na b,a b,mine\na b,,x\n,a,y\n")
    scored = sumsift.score("p.csv")
    assert scored["rouge1"].to_list() == [1, 0, None]
    assert scored["given_rouge1"].to_list() == ["mine", "x", "y"]
    assert {"id", "rouge2", "rougeL", "rougeLsum", "rouge1_p"} < set(scored.columns)


def test_summarize_keeps_a_row_without_a_document(tmp_path):
    (tmp_path / "lead.json").write_text('{"format_version": 1, "sentences": 1}')
    save_decode(tmp_path, Decode())
    (tmp_path / "new.csv").write_text("id,text\n1,\n2,One thing. Another thing.\n")
    assert sumsift.summarize(tmp_path, "new.csv")["prediction"].to_list() == [None, "One thing."]
    with pytest.raises(sumsift.InputError, match="sumsift export"):
        sumsift.summarize("pool", "new.csv")


def test_the_scorer_in_the_docs(tmp_path):
    example = examples("docs/selection.md", "python")[0]
    (tmp_path / "my_scorers.py").write_text(example)
    chosen = sumsift.select(
        "pool", "target.csv", 20, scorer="my_scorers:LikeLength", guards=UNGUARDED
    )
    words = pl.col("summary").str.count_matches(r"\w+")
    usual = pl.read_csv("target.csv").select(words.median()).item()
    assert chosen["score"].to_list() == chosen.select(-(words - usual).abs())[:, 0].to_list()
    assert chosen["score"].is_sorted(descending=True)


def test_the_metric_in_the_docs(tmp_path):
    [example] = examples("docs/evaluation.md", "python")
    (tmp_path / "my_metrics.py").write_text(example)
    (tmp_path / "p.csv").write_text("document,prediction\nx,a b c\nx,a\n")
    scored = sumsift.score("p.csv", {"kind": "my_metrics:Fits", "characters": 3})
    assert scored["fits"].to_list() == [0, 1]


@pytest.mark.parametrize("role", ["references_file", "documents_file"])
def test_scores_are_not_written_over_a_file_of_references_or_documents(tmp_path, role):
    for name in ("predictions.txt", "other.csv"):
        (tmp_path / name).write_text("Rain\n")
    with pytest.raises(sumsift.InputError, match="one of the files that are read"):
        sumsift.score({"path": "predictions.txt", role: "other.csv"}, output="other.csv")
    assert (tmp_path / "other.csv").read_text() == "Rain\n"
