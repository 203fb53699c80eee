import pytest

from sumsift.core.errors import InputError
from sumsift.corpus.ingest import read_table
from sumsift.corpus.schema import PredictionReadOptions, ReadOptions


def test_no_row_is_dropped_and_ids_count_the_rows(save):
    path = save("a.csv", "Generated,target,rater\nA,B,x\nA,B,x\n,,\n,…,y\n")
    rows = read_table(str(path), ReadOptions(), required=["prediction", "summary"])
    assert rows.columns == ["id", "summary", "references", "prediction", "rater"]
    assert rows.rows() == [
        ("1", "B", [], "A", "x"),
        ("2", "B", [], "A", "x"),
        ("3", "…", [], "", "y"),
    ]


def test_output_is_the_prediction_and_references_stand_in_for_the_summary(save):
    path = save("a.jsonl", [{"id": 7, "output": "P", "references": ["A", "B"], "split": "Dev"}, {}])
    assert read_table(str(path), ReadOptions(), required=[]).to_dicts() == [
        {"id": "7", "summary": "A", "references": ["B"], "prediction": "P", "split": "Dev"}
    ]


def test_the_files_of_a_folder_follow_each_other(save, tmp_path):
    save("runs/a.jsonl", [{"prediction": "A"}])
    save("runs/b.csv", "hypothesis\nB\n")
    rows = read_table(str(tmp_path / "runs"), ReadOptions(), required=["prediction"])
    assert rows.rows() == [("1", "A"), ("2", "B")]


def test_a_missing_role_is_refused(save):
    path = save("a.csv", "summary,mine\nA,B\n")
    with pytest.raises(InputError, match=r"no prediction column.*'mine'.*--prediction-column"):
        read_table(str(path), ReadOptions(), required=["prediction"])


def test_predictions_and_references_as_files_of_lines(save):
    path = str(save("hypotheses.txt", "Rain, then sun\n\nSnow\n"))
    references = [save("a.ref", "A\nB\nC\n"), save("b.ref", "D\n\nE")]
    options = PredictionReadOptions(references_file=references)
    assert read_table(path, options, required=["prediction", "summary"]).rows() == [
        ("1", "A", ["D"], "Rain, then sun"),
        ("2", "B", [], ""),
        ("3", "C", ["E"], "Snow"),
    ]
    with pytest.raises(InputError, match="--documents-file"):
        read_table(path, options, required=["document"])
    with pytest.raises(InputError, match=r"has 3 lines, but .*c\.ref has 1"):
        read_table(path, PredictionReadOptions(references_file=save("c.ref", "A\n")), required=[])


@pytest.mark.parametrize("lines", ["Rain\nSnow\n", "Rain, sun\nSnow\n", "Rain, sun\nSnow, ice\n"])
def test_a_file_of_lines_alone_is_told_the_flag(save, lines):
    with pytest.raises(InputError, match="--references-file"):
        read_table(str(save("a.txt", lines)), PredictionReadOptions(), required=["prediction"])


def test_a_doubtful_list_of_summaries_is_passed_on_whole_unless_it_is_needed(save):
    path = str(save("a.jsonl", [{"text": "Rain", "summary": ["A.", "B."]}]))
    assert read_table(path, ReadOptions(), required=["document"]).to_dicts() == [
        {"id": "1", "document": "Rain", "original_summary": '["A.", "B."]'}
    ]
    with pytest.raises(InputError, match="--summary-list"):
        read_table(path, ReadOptions(), required=["summary"])
