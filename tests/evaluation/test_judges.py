import pytest
import torch
from mock_endpoint import completion, failure
from tiny_bert import pairs, save_tiny_bert
from transformers import AutoTokenizer, BertForSequenceClassification

import sumsift
from sumsift.core.errors import UnavailableError
from sumsift.evaluation.metric import metric_of
from sumsift.models.endpoint import transport


def judged_by(**judge):
    return metric_of({"kind": "faithfulness", "judge": judge})


@pytest.fixture
def classifier(tmp_path):
    model = save_tiny_bert(BertForSequenceClassification, tmp_path, ("no", "yes"))
    return {"kind": "classifier", "model": model, "template": "{claim} [SEP] {document}"}


def test_a_classifier_reads_its_template_and_gives_its_label(classifier):
    inputs = AutoTokenizer.from_pretrained(classifier["model"])("c d. [SEP] a b")
    model = BertForSequenceClassification.from_pretrained(classifier["model"])
    expected = model(torch.tensor([inputs["input_ids"]])).logits.softmax(-1)[0].tolist()
    for label, chance in zip(["no", 1], expected, strict=True):
        scores = judged_by(**classifier, label=label).score(pairs(("a b", "c d.")))
        assert scores["faithfulness"][0] == pytest.approx(chance, abs=1e-5)


def test_a_long_document_is_cut_and_a_claim_without_room_is_null(classifier):
    scores = judged_by(**classifier).score(pairs(("a b " * 100, "a"), ("a", "b" * 40)))
    assert scores["faithfulness"].is_null().to_list() == [False, True]


def test_mistakes_are_named(classifier):
    with pytest.raises(sumsift.InputError, match=r"0 \(no\), 1 \(yes\)"):
        judged_by(**classifier, label="true").score(pairs(("a", "a")))
    with pytest.raises(sumsift.InputError, match=r"must contain \{document\}"):
        judged_by(**classifier | {"template": "{claim}"})
    with pytest.raises(sumsift.InputError, match="Give one of them"):
        metric_of({"kind": "faithfulness", "judge": classifier, "model": classifier["model"]})


def test_settings_with_a_judge_load_again(classifier):
    metric = judged_by(**classifier)
    assert metric_of(metric.model_dump(mode="json")) == metric


def test_an_endpoint_is_asked_once_for_each_sentence(endpoint, home):
    def reply(request):
        claim = request["messages"][-1]["content"].partition("Claim:")[2]
        return completion("Perhaps" if "fog" in claim else "**No.**" if "snow" in claim else "Yes")

    endpoint.reply = reply
    metric = judged_by(kind="endpoint", url=endpoint.url, model="big")
    summaries = ["Rain fell.", "Rain fell. Then snow fell.", "Then fog came."]
    rows = pairs(*(("Rain fell {claim}.", summary) for summary in summaries))
    for _ in range(2):
        scores = metric.score(rows)
        assert scores["faithfulness"].to_list() == [1, 0, None]
    assert scores["least_supported"][1] == "Then snow fell."
    assert len(endpoint.requests) == 3
    assert "Rain fell {claim}." in endpoint.requests[0]["messages"][-1]["content"]


def test_a_refused_claim_has_no_score_and_a_failed_one_is_an_error(endpoint, monkeypatch):
    def reply(request):
        if "snow" in request["messages"][-1]["content"]:
            return failure(status, "No")
        return completion("No doubt, rain fell.\n</think>\nYes")

    monkeypatch.setattr(transport, "FIRST_WAIT", 0)
    endpoint.reply, status = reply, 400
    metric = judged_by(kind="endpoint", url=endpoint.url, model="big")
    rows = pairs(("Rain fell.", "Rain fell."), ("Rain fell.", "Then snow fell."))
    assert metric.score(rows)["faithfulness"].to_list() == [1, None]
    status = 503
    with pytest.raises(UnavailableError, match="failing on 1 of 2 claims"):
        metric.score(rows)


def test_an_endpoint_that_never_says_yes_or_no_is_named(endpoint, home):
    with pytest.raises(sumsift.InputError, match="starts with Yes or No"):
        judged_by(kind="endpoint", url=endpoint.url, model="big").score(pairs(("a b", "a")))
