import time
import traceback
from pathlib import Path

import pytest
from mock_endpoint import completion, document_of, failure, first_words, serving

from sumsift.errors import InputError, UnavailableError
from sumsift.models.decoding import Decode
from sumsift.models.endpoint import client
from sumsift.models.endpoint.model import Endpoint
from sumsift.settings import checked

DOCUMENTS = [f"document {'long ' * number}number {number}" for number in range(12)]
KEY = "sk-very-secret"


def summariser(endpoint, **settings):
    return checked(Endpoint, {"url": endpoint.url, "model": "big"} | settings).load(Path(), "cpu")


def summaries(endpoint, documents=DOCUMENTS, **settings):
    return summariser(endpoint, **settings).summarise(documents, Decode())


def test_replies_come_in_order_from_a_bounded_number_of_requests_at_once(endpoint):
    endpoint.delay = 0.1
    expected = [" ".join(document.split()[:4]) for document in DOCUMENTS]
    assert summaries(endpoint, DOCUMENTS * 2, concurrency=3) == expected * 2
    assert (len(endpoint.requests), endpoint.most_active) == (12, 3)


def test_after_a_failure_no_reply_is_paid_for_twice(endpoint):
    endpoint.reply = lambda it: (
        failure(400, "No") if len(endpoint.requests) > 5 else first_words(it)
    )
    with pytest.raises(InputError, match="answered 400"):
        summaries(endpoint, concurrency=1)
    assert len(endpoint.requests) == 6
    endpoint.reply = first_words
    summaries(endpoint)
    assert len(endpoint.requests) == 6 + 7


def test_a_damaged_reply_is_asked_for_again(endpoint, home):
    before = summaries(endpoint)
    next(home.glob("replies/*/*.json")).write_text("{")
    assert (summaries(endpoint), len(endpoint.requests)) == (before, 13)


def test_it_waits_as_long_as_retry_after_says(endpoint):
    times = []

    def busy_once(request):
        times.append(time.monotonic())
        return first_words(request) if times[1:] else failure(429, "Slow down", Retry_After=1.5)

    endpoint.reply = busy_once
    assert summaries(endpoint, ["a b"]) == ["a b"]
    assert times[1] - times[0] >= 1.5


def test_empty_refused_and_cut_off_replies_are_told_apart(endpoint):
    replies = {
        "a": completion(None),
        "b": completion(None, refusal="I cannot"),
        "c": completion("Part of", "content_filter"),
        "d": completion("Half a", "length"),
        "e": completion("<think>Hm.</think>\nWhole."),
    }
    endpoint.reply = lambda request: replies[document_of(request)]
    assert summaries(endpoint, list(replies)) == ["", "", "", "Half a", "Whole."]
    problems = summariser(endpoint).problems(list(replies), Decode())
    assert problems == ["empty", "refused", "refused", "cut off", None]


def test_a_prompt_past_the_context_costs_one_request(endpoint):
    endpoint.reply = lambda request: failure(400, "This model's maximum context length is 8")
    with pytest.raises(InputError, match=r"longer than the model's context.*source_tokens"):
        summaries(endpoint)
    assert list(map(document_of, endpoint.requests)) == DOCUMENTS[-1:]


@pytest.mark.parametrize("right_key", ["another", KEY])
def test_no_error_holds_the_key(endpoint, monkeypatch, right_key):
    monkeypatch.setenv("MY_KEY", f"{KEY}\n")
    endpoint.key, endpoint.reply = right_key, lambda request: failure(400, f"Bad {KEY}")
    with pytest.raises(InputError, match="Bad" if right_key == KEY else "key in MY_KEY") as raised:
        summaries(endpoint, api_key_variable="MY_KEY")
    assert KEY not in "".join(traceback.format_exception(raised.value))
    assert raised.value.__context__ is None


def test_openais_own_variables_go_to_no_host_unasked(endpoint, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    summaries(endpoint, ["a"])
    assert KEY not in "".join(endpoint.headers)


def test_a_dead_server_a_busy_one_and_a_wrong_model_are_named(endpoint, monkeypatch):
    monkeypatch.setattr(client, "RETRIES", 0)
    with serving() as stopped:
        pass
    with pytest.raises(UnavailableError, match="Start the server"):
        summaries(stopped)
    endpoint.reply = lambda request: failure(503, "Busy")
    with pytest.raises(UnavailableError, match="Try again later"):
        summaries(endpoint)
    endpoint.reply = lambda request: failure(404, "Not found")
    with pytest.raises(InputError, match="Did you mean 'big'"):
        summaries(endpoint, model="bigg")
    with pytest.raises(InputError, match="NO_SUCH_KEY is not set"):
        summaries(endpoint, api_key_variable="NO_SUCH_KEY")


def test_request_adds_and_removes_fields_and_candidates_differ(endpoint):
    fields = {"max_tokens": None, "max_completion_tokens": 9, "seed": 7}
    summariser(endpoint, request=fields).candidates(["a"], Decode(), 2)
    assert {request["seed"] for request in endpoint.requests} == {1, 2}
    assert all("max_tokens" not in it and it["max_completion_tokens"] for it in endpoint.requests)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "'url' is missing"),
        ({"url": "localhost:8080"}, "such as http://"),
        ({"url": f"http://me:{KEY}@localhost/v1"}, "no password"),
        ({"url": "http://localhost/v1", "api_key_variable": KEY}, "must not be in this file"),
    ],
)
def test_wrong_settings_are_refused_without_quoting_a_key(settings, message):
    with pytest.raises(InputError, match=message) as raised:
        checked(Endpoint, {"model": "big"} | settings)
    assert KEY not in str(raised.value)
