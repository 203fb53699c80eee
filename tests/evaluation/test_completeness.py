import pytest

import sumsift

REFERENCE = "1. The heart is enlarged.\n2. There is a nodule in the left lung."


@pytest.mark.slow
def test_it_gives_the_share_of_statements_made_and_names_the_worst_omission():
    predictions = [
        "A left lung nodule and an enlarged heart are seen.",
        "The heart is enlarged.",
        "The heart is enlarged. There is no nodule in the left lung.",
        "...",
    ]
    rows = [{"summary": REFERENCE, "prediction": each} for each in predictions]
    scores = sumsift.score([*rows, {"summary": "-", "prediction": "Normal."}], "completeness")
    assert scores["completeness"].to_list() == [1, 0.5, 0.5, 0, None]
    missed = "There is a nodule in the left lung."
    assert scores["worst_omission"][:3].to_list() == [None, missed, missed]
