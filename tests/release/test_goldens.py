"""A stage's result changes only with its version. goldens.py says how to record a new one."""

from copy import deepcopy

import pytest
from release import goldens
from release.internals import kinds_of_stage

STAGE, FOLLOWER = "main: rank/kl", "main: select/sizes/n-4"


@pytest.fixture(scope="module")
def observation(tmp_path_factory):
    return goldens.observe(tmp_path_factory.mktemp("goldens"))


def test_every_kind_of_stage_has_a_golden():
    lacking = kinds_of_stage() - set(goldens.read())
    assert not lacking, f"Use it in an experiment in {goldens.FOLDER}, and run {goldens.REWRITE}"


@pytest.mark.slow
def test_no_result_changes_under_the_same_version(observation):
    blamed = goldens.unversioned(goldens.read(), *observation)
    assert not blamed, f"Undo the change, or raise the `version` and run {goldens.REWRITE}"


@pytest.mark.slow
def test_the_goldens_are_those_of_the_present_versions(observation):
    assert not goldens.stale(goldens.read(), observation[0]), f"Run {goldens.REWRITE}"


@pytest.mark.parametrize("change", [{"hash": "another"}, {"sums": [1.0, 2.0]}])
@pytest.mark.parametrize("raised", ["rank", "kl"])
@pytest.mark.slow
def test_rewriting_needs_a_higher_version(change, raised, observation, tmp_path):
    (observed, inputs), file = deepcopy(observation), tmp_path / "outputs.json"
    file.write_text("{}", encoding="utf-8")
    goldens.rewrite(observed, inputs, file)
    observed["rank"][STAGE] |= change
    observed["select"][FOLLOWER]["hash"] = "another"
    with pytest.raises(SystemExit, match=f"version: {STAGE}\\. "):
        goldens.rewrite(observed, inputs, file)
    assert goldens.read(file) == observation[0]

    observed["rank"][STAGE]["versions"][raised] += 1
    goldens.rewrite(observed, inputs, file)
    assert goldens.read(file) == observed
