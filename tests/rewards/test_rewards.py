import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sumsift.core import plugins
from sumsift.core.components import AsIdentity
from sumsift.rewards.reward import Reward, Text

DOCUMENT = range(256)
REFERENCE = [*range(100, 120, 2), *range(900, 910)]  # retells tokens 100 to 120


def score(reward, summary, document=DOCUMENT, reference=REFERENCE):
    texts = (Text(" ".join(map(str, ids)), list(ids)) for ids in (summary, document, reference))
    return Reward.model_validate(reward).score(*texts)


def test_coverage_is_the_clipped_share_of_copied_ngrams():
    assert score("coverage", [1, 2, 3, 4, 5, 999]) == 2 / 3
    assert score({"kind": "coverage", "n": 2}, [1, 2, 1, 2, 1]) == 1 / 4
    assert score("coverage", [1, 2, 3]) == 0


def test_rouge_compares_with_the_reference():
    assert score("rouge", [1, 2], reference=[2, 1]) == 1
    assert score({"kind": "rouge", "variant": "rouge2"}, [1, 2], reference=[2, 1]) == 0


def test_copying_what_is_unimportant_earns_little():
    important = score("important_coverage", range(100, 120))
    assert score("coverage", range(200, 220)) == 1
    assert score("important_coverage", range(200, 220)) < 0.05 < 0.5 < important
    assert score("important_coverage", REFERENCE) == 0  # important, but not copied


def test_neither_brevity_nor_repetition_pays():
    phrase, sentence = list(range(106, 112)), range(100, 120)
    once = score("important_coverage", phrase)
    assert (
        score("important_coverage", phrase * 3) == once < score("important_coverage", sentence) / 3
    )


def test_importance_from_the_document_follows_its_opening_and_its_recurring_words():
    reward = {"kind": "important_coverage", "importance": "document"}
    document = [*range(150), *range(0, 20, 2), *range(160, 300)]
    opening, recurring, aside = (
        score(reward, document[at : at + 20], document) for at in (0, 145, 250)
    )
    assert opening > recurring > 5 * aside
    assert score(reward, document[:20], document, reference=range(250, 270)) == opening


@given(*[st.lists(st.integers(0, 5), max_size=size) for size in (12, 80, 12)], st.integers(1, 4))
def test_importance_only_ever_lowers_coverage(summary, document, reference, n):
    plain = score({"kind": "coverage", "n": n}, summary, document, reference)
    for importance in ("reference", "document"):
        reward = {"kind": "important_coverage", "n": n, "importance": importance}
        assert 0 <= score(reward, summary, document, reference) <= plain + 1e-9


def mix_of(first, weight=2):
    return {"kind": "mix", "parts": [{"reward": first, "weight": weight}, {"reward": "rouge"}]}


def test_a_mix_is_a_weighted_sum_that_survives_serialising():
    given = mix_of(mix_of({"kind": "coverage", "n": 1}), weight=0.5)
    assert score(given, [1, 999], reference=[1, 999]) == 0.5 * (2 * 0.5 + 1) + 1
    mix = Reward.model_validate(given)
    assert Reward.model_validate_json(mix.model_dump_json()) == mix
    with pytest.raises(ValueError, match="Did you mean 'coverage'"):
        Reward.model_validate(mix_of("covrage"))


def test_the_example_in_the_docs_works_and_its_source_is_part_of_a_mix(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "faithfulness.md").read_text(encoding="utf-8")
    [example] = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    (tmp_path / "my_rewards.py").write_text(example)
    monkeypatch.syspath_prepend(tmp_path)
    reward = {"kind": "my_rewards:KnownNumbers", "penalty": 0.25}
    assert score(reward, [12, 1999]) == 0.75

    mix = Reward.model_validate(mix_of(reward))
    before = mix.model_dump(context=AsIdentity())
    assert before["parts"][0]["reward"]["penalty"] == 0.25
    (tmp_path / "my_rewards.py").write_text(example + "# edited\n")
    plugins.refresh()
    assert Reward.model_validate(mix_of(reward)).model_dump(context=AsIdentity()) != before
