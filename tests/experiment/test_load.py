import pytest
from small_experiment import ROOT, write_experiment

import sumsift
from sumsift.core.errors import InputError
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


def test_names_stay_as_they_are_written(tmp_path):
    text = """
name: 2024.10
data: {target: t.csv, pool: p.csv}
selections: {&size 0500: {n: *size}}
models: {1e3: {kind: pointer_generator, steps: 1e3}}
systems:
  1.10: &base {model: 1e3, train_on: [[0500], [target]]}
  1.1: *base
  007: {<<: *base, train_on: target}
  true: *base
evaluation: {baseline: 1.10}
"""
    experiment = load(tmp_path, text)
    assert list(experiment.systems) == ["1.10", "1.1", "007", "true"]
    assert (experiment.name, experiment.baseline) == ("2024.10", "1.10")
    assert (experiment.selections["0500"].n, experiment.systems["007"].model) == (500, "1e3")
    assert experiment.systems["1.1"].sources == ["0500", "target"]


def test_a_name_with_and_without_quotes_is_one_name_given_twice(tmp_path):
    with pytest.raises(InputError, match=r'line 5.*duplicate key "1"'):
        load(tmp_path, START + "systems:\n  1: {predictions: a.csv}\n  '1': {predictions: b.csv}")
    systems = {1: {"predictions": "a.csv"}, "1": {"predictions": "b.csv"}}
    with pytest.raises(InputError, match="given twice"):
        sumsift.plan({"name": "x", "data": {"target": "t.csv"}, "systems": systems})


def nested_aliases(levels, form="[{}]"):
    lines = [f"a{n + 1}: &a{n + 1} " + form.format(f"*a{n}, " * 9) for n in range(levels)]
    return "\n".join(["a0: &a0 {x: 1}", *lines])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (nested_aliases(12), "limit of 100,000 values"),
        (nested_aliases(12, "{{<<: [{}]}}"), "limit of 100,000 values"),
        ("seeds: &again [*again]", "30 levels"),
        ("seeds: " + "{a: " * 600, "30 levels"),
        ("? [[a]]\n: 1", "a key must be a name"),
        ("#" * 2**20, "above 1 MB"),
    ],
    ids=["aliases", "merges", "cycle", "depth", "key", "size"],
)
def test_a_file_beyond_the_limits_gets_a_short_message(tmp_path, text, message):
    with pytest.raises(InputError, match=message) as raised:
        load(tmp_path, START + text)
    assert len(str(raised.value)) < 400


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"models.tiny.decode": {"beams": 10_000}}, "is 256, not 10000"),
        ({"models.tiny.decode": {"max_tokens": 10**9}}, "is 100,000"),
        ({"models.tiny.hidden": 10**6}, "is 100,000"),
        ({"models.tiny.steps": 10**12}, "is 1,000,000,000"),
        ({"evaluation.limit": 10**30}, "is 1,000,000,000"),
        ({"seeds": list(range(101))}, "is 100, not 101"),
        ({"selections.top.n": list(range(1, 102))}, "is 100 sizes"),
        ({"selections.top.n": list(range(1, 61)), "seeds": list(range(100))}, "is 5,000, not 6,"),
    ],
)
def test_a_setting_above_its_limit_is_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=rf"line \d+.*: the limit.* {message}"):
        load_experiment(write_experiment(tmp_path, changes))
