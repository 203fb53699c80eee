from small_experiment import write_corpora, write_experiment

from sumsift.experiment.load import load_experiment
from sumsift.experiment.rivals import random_controls, share_models


def experiment_with(folder, systems):
    write_corpora(folder)
    selections = {
        "top": {"scorer": "kl", "n": 20},
        "any": {"scorer": "random", "n": 20},
        "more": {"scorer": "random", "n": 30},
    }
    return load_experiment(write_experiment(folder, {"selections": selections, "systems": systems}))


def test_a_control_differs_only_in_taking_its_rows_at_random(tmp_path):
    systems = {
        "larger": {"model": "tiny", "train_on": ["target", "more"]},
        "phased": {"model": "tiny", "train_on": [["any"], ["target"]]},
        "mixed": {"model": "tiny", "train_on": ["any", "target"]},
        "chosen": {"model": "tiny", "train_on": ["target", "top"]},
        "reranked": {"from": "chosen", "rerank": {"candidates": 2}},
    }
    assert random_controls(experiment_with(tmp_path, systems)) == {"chosen": "mixed"}


def test_seeds_pair_only_where_they_share_a_trained_model(tmp_path):
    alone = {"model": "tiny", "train_on": ["target"]}
    systems = {"a": alone, "b": alone, "reranked": {"from": "a", "rerank": {"candidates": 2}}}
    experiment = experiment_with(tmp_path, systems)
    shared = [share_models("reranked", other, experiment) for other in ("a", "b", "lead")]
    assert shared == [True, False, False]
