import pytest
from small_experiment import ROOT, write_experiment

from sumsift.errors import InputError
from sumsift.experiment.load import load_experiment

SHIPPED = sorted([*ROOT.glob("experiments/*.yaml"), *ROOT.glob("benchmarks/experiments/*.yaml")])
START = "name: x\ndata: {target: t.csv}\n"


def load(tmp_path, text):
    (tmp_path / "x.yaml").write_bytes(text.encode())
    return load_experiment(tmp_path / "x.yaml")


@pytest.mark.parametrize("file", SHIPPED, ids=lambda file: file.stem)
def test_shipped_experiments_load_and_scst_has_its_control(file):
    gammas = [system.scst.gamma for system in load_experiment(file).systems.values() if system.scst]
    assert not gammas or 0 in gammas


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sedes": [1]}, "unknown key 'sedes'. Did you mean 'seeds'"),
        ({"models.tiny.hiden": 3}, r"\(models.tiny.hiden\).*Did you mean 'hidden'"),
        ({"models.tiny.kind": "seq2sec"}, "Did you mean 'seq2seq'"),
        ({"selections.top.scorer": "kll"}, "Did you mean 'kl'"),
        ({"selections.top.n": 0}, r"\(selections.top.n\): expected a whole number above 0"),
        ({"selections.top.n": [5, "many"]}, "or a list of them"),
        ({"guards.leak": False}, "Did you mean 'leaks'"),
        (
            {
                "selections": {"top": {"n": [1, 2]}, "more": {"n": [3]}},
                "systems.alone.train_on": ["top", "more"],
            },
            "chooses only one size",
        ),
        ({"systems.alone.train_on": ["targt"]}, "Did you mean 'target'"),
        ({"systems.lead": {"model": "tiny", "train_on": "target"}}, "'lead' is built in"),
        ({"systems.more": {"from": "alone", "scst": {}}}, "SCST needs a model of kind seq2seq"),
        ({"evaluation.baseline": "alon"}, "Did you mean 'alone'"),
        ({"evaluation.primary": "rouge1"}, "Did you mean 'rouge1_"),
        ({"evaluation.metrics": ["no_module:Metric"]}, "cannot load 'no_module:Metric'"),
        ({"data.pool": []}, "no pool to select from"),
        ({"seeds": [1, 1]}, "given twice"),
        ({"name": "../elsewhere"}, "a name has"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_fix(tmp_path, changes, message):
    with pytest.raises(InputError, match=rf"experiment.yaml, line \d+.*{message}"):
        load_experiment(write_experiment(tmp_path, changes))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (START + "seeds: [1]\nseeds: [2]\n", "line 4.*duplicate key"),
        (START + "\nsystem: {}\n", r"line 4 \(system\)"),
        (START + "seeds: [1\n", "not valid YAML"),
        (START + "guards:\n\tleaks: false\n", "Line 4 has a tab"),
        (START + "seeds:\xa01\nlog_text: no\n", "Line 3 has a tab or a special space"),
        (START + 'evaluation: {baseline: "\\ud800"}', "half a character"),
        ("", "not an experiment"),
    ],
)
def test_broken_files(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


def test_paths_at_home_empty_sections_and_a_name_in_any_script(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/ann")
    text = "name: हिन्दी\ndata:\n  target: [~/a.csv, ~draft.csv]\n  pool:\nselections:\n"
    experiment = load(tmp_path, text + "evaluation: {metrics: rouge, limit: 1e3}\nlog_text: no")
    paths = [corpus.path for corpus in experiment.data.target.whole]
    assert paths == ["/home/ann/a.csv", str(tmp_path / "~draft.csv")]
    assert (experiment.evaluation.limit, experiment.log_text) == (1000, False)


def test_yaml_as_it_is_typed(tmp_path):
    model = "models: {m: {kind: pointer_generator, learning_rate: 5e-5, steps: 10_000}}\n"
    text = "\ufeff" + START + "seeds: 7\n" + model + "systems: {s: {model: m, train_on: target}}"
    experiment = load(tmp_path, text.replace("\n", "\r\n"))
    [model] = experiment.models["m"].settings
    assert (model.learning_rate, model.steps) == (5e-5, 10_000)
    assert (experiment.seeds, experiment.baseline) == ((7,), "s")
    assert experiment.data.target.whole[0].path == str(tmp_path / "t.csv")
