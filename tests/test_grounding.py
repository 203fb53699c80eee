"""What is done around a model, so that it says only what its document does."""

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sumsift.inference.grounding import grounded, repaired
from sumsift.inference.trained import Preparation, TrainedModel
from sumsift.models.base import Summariser
from sumsift.models.decoding import Decode
from sumsift.tasks.actions.guards import REPAIRS, Repair
from sumsift.tasks.stage import Job
from sumsift.text.speakers import SpeakerNames

CALL = (
    "Welcome to the call of Acme. Sales rose to $4.2 million in the quarter. The plant opened on "
    "5 March 2021. We hired twenty-five people. An M R I costs less than in nineteen ninety. "
    "We sell to the World Health Organization and the NHS."
)


@pytest.mark.parametrize(
    "summary",
    [
        "Sales were $4,200,000.",
        "They hired 25 people.",
        "The plant opened on March 5, 2021.",
        "An MRI costs less than in 1990.",
        "They sell to the WHO and the National Health Service.",
        "1. Sales rose. 2. The plant opened. 3. They hired people.",
        "Sales rose.\n\n- Production began.",
        "Issue: Rising sales.\nAction: Celebrate.",
        "Strong Quarter For The Company",
        "North:\nSales rose.\nSouth:\nSales rose.\nThe plant opened.",
    ],
)
def test_a_true_summary_is_left_as_it_is_however_it_is_spelt(summary):
    assert grounded(summary, CALL) == repaired(summary, CALL) == summary


@pytest.mark.parametrize(
    ("false", "quotation"),
    [
        ("Sales rose to $9.9 million.", "Sales rose to $4.2 million in the quarter."),
        ("The plant opened on 9 June 2021.", "The plant opened on 5 March 2021."),
        ("Chris opened the plant.", "The plant opened on 5 March 2021."),
        ("The plant opened in Lisbon.", "The plant opened on 5 March 2021."),
    ],
)
def test_a_new_figure_date_or_name_gives_way_to_the_documents_sentence(false, quotation):
    assert grounded(f"They hired people. {false}", CALL) == f"They hired people. {quotation}"
    assert repaired(f"They hired people. {false}", CALL) == "They hired people."


def test_a_sentence_that_nothing_is_like_is_left_out_but_a_summary_is_never_empty():
    assert grounded("The dividend is $7. Sales rose.", CALL) == "Sales rose."
    assert grounded("Dividend: $7.", CALL) in CALL
    assert grounded("Dividend: $7.", CALL)


def test_a_list_is_numbered_again_and_a_loop_is_ended():
    listed = "1. Sales rose. 2. The dividend is $7. 3. They hired people."
    assert repaired(listed, CALL) == "1. Sales rose. 2. They hired people."
    assert (
        grounded("Sales rose. They hired. Sales rose. They hi", CALL) == "Sales rose. They hired."
    )


def test_figures_can_be_checked_without_names():
    summary, document = "Das Geschäft läuft. Es gab 77 Verträge.", "Der Umsatz ist gestiegen."
    assert grounded(summary, document, names=False) == "Das Geschäft läuft."


def test_the_stage_lists_the_references_that_it_changed(tmp_path):
    summaries = ["Sales rose.", "Sales rose. The dividend is $7.", "The dividend is $7."]
    rows = pl.DataFrame({"id": list("abc"), "summary": summaries})
    for folder in ("in", "out"):
        (tmp_path / folder).mkdir()
    rows = rows.with_columns(
        document=pl.lit(CALL), source=pl.lit("calls"), split=None, references=None
    )
    rows.write_parquet(tmp_path / "in/part-00000.parquet")
    stats = Repair().run(Job({"rows": [tmp_path / "in"]}, tmp_path / "out", tmp_path))
    assert stats == {"rows": 2, "changed": 2, "left_out": 1}
    assert set(pl.read_parquet(tmp_path / "out/part-00000.parquet")["summary"]) == {"Sales rose."}
    listed = pl.read_parquet(tmp_path / "out" / REPAIRS)
    assert listed["id", "trained_on"].rows() == [("b", "Sales rose."), ("c", "")]


class Echo(Summariser):
    def summarise(self, documents, decode):
        self.read = documents
        return [f"{document.split(':')[0]} is late. It costs $7." for document in documents]


def test_a_model_reads_names_and_the_user_gets_the_numbered_speakers_back():
    model = TrainedModel(Echo(), Preparation(None, names_speakers=True))
    dialogue = "#Person2#: Alex, I am late.\n#Person1#: Again!"
    assert model.summarise([dialogue], Decode(grounded=True)) == ["#Person2# is late."]
    assert model.model.read == ["Chris: Alex, I am late.\nSam: Again!"]
    assert not SpeakerNames.of("Day 1: rain.\nDay 2: sun.\nUSERS: 400.").by_label


@given(st.lists(st.sampled_from(["Speaker 1: ", "Speaker 12: ", "Speaker 1's ", "Sam ", "\n"])))
def test_naming_the_speakers_can_be_undone(parts):
    speakers = SpeakerNames.of(text := "".join(parts))
    assert speakers.numbered(speakers.named(text)) == text
