import json
import signal
import threading
import time
import traceback
from contextlib import closing
from pathlib import Path

import pytest
from mock_endpoint import completion, document_of, except_for, failure, first_words, serving

from sumsift.core.errors import InputError, UnansweredError, UnavailableError
from sumsift.core.settings import checked
from sumsift.models.decoding import Decode
from sumsift.models.endpoint import transport
from sumsift.models.endpoint.client import Client
from sumsift.models.endpoint.model import Endpoint
from sumsift.models.endpoint.summariser import EndpointSummariser
from sumsift.models.prompts import Prompter

DOCUMENTS = [f"document {'long ' * number}number {number}" for number in range(12)]
KEY = "sk-very-secret"


@pytest.fixture(autouse=True)
def no_waits(monkeypatch):
    monkeypatch.setattr(transport, "FIRST_WAIT", 0)


def summariser(endpoint, **settings):
    return checked(Endpoint, {"url": endpoint.url, "model": "big"} | settings).load(Path(), "cpu")


def summaries(endpoint, documents=DOCUMENTS, **settings):
    return summariser(endpoint, **settings).summarise(documents, Decode())


def outcomes(endpoint, documents, **settings):
    model = summariser(endpoint, **settings)
    written = model.summarise(documents, Decode())
    return list(zip(written, model.problems(documents, Decode()), strict=True))


def listed(url, **settings):
    with closing(Client(checked(Endpoint, {"url": url, "model": "big"} | settings))) as client:
        return client.models()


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
    assert len(endpoint.requests) == 7  # with one probe
    endpoint.reply = first_words
    summaries(endpoint)
    assert len(endpoint.requests) == 7 + 7


@pytest.mark.parametrize(
    "stored",
    [
        "{",
        json.dumps({"format_version": 1, "reply": {"text": "Ha", "problem": None, "seconds": 1}}),
    ],
)
def test_a_damaged_reply_or_one_that_may_have_failed_is_asked_for_again(endpoint, home, stored):
    before = summaries(endpoint)
    next(home.glob("replies/*/*.json")).write_text(stored)
    assert (summaries(endpoint), len(endpoint.requests)) == (before, 13)


def test_it_waits_as_long_as_retry_after_says(endpoint, monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr(transport.anyio, "sleep", sleep)
    busy = [failure(429, "Wait", Retry_After=it) for it in (1.5, "Fri, 01 Jan 2100 00:00:00 GMT")]
    endpoint.reply = lambda request: busy.pop(0) if busy else first_words(request)
    assert summaries(endpoint, ["a b"]) == ["a b"]
    assert waits == [1.5, 120]


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (completion("Whole.", "eos"), ("Whole.", None)),
        (completion("Whole.", None), ("Whole.", None)),
        (completion("Hm.\n</think>\n\nSure! Here is a summary:\n\nWhole."), ("Whole.", None)),
        (completion([{"type": "thinking"}, {"type": "text", "text": "Whole."}]), ("Whole.", None)),
        (completion("Half \ud83d and 😀"), ("Half \ufffd and 😀", None)),
        (completion("Half a", "length"), ("Half a", "cut off")),
        (completion("Half a", "model_length"), ("Half a", "cut off")),
    ],
)
def test_a_reply_with_text_is_stored(endpoint, reply, outcome):
    endpoint.reply = lambda request: reply
    assert outcomes(endpoint, ["a"]) == outcomes(endpoint, ["a"]) == [outcome]
    assert len(endpoint.requests) == 1


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        (completion(None), "empty"),
        (completion(None, refusal="I cannot"), "refused"),
        (completion("Part of", "content_filter"), "refused"),
        (completion("and and and", "repetition"), "repetitive"),
        (completion("<think>Hm, the", "length"), "cut off"),
        (failure(400, "The prompt was blocked. Its temperature is 39."), "refused"),
        (failure(403, "Your input was flagged"), "refused"),
        ((200, {"error": {"code": 403, "message": "Flagged"}}, {}), "refused"),
        (failure(400, "This model's maximum context length is 8"), "over the context"),
        ((413, b"<html>Too large</html>", {}), "over the context"),
    ],
)
def test_one_bad_document_stops_no_other_and_its_reply_is_not_stored(endpoint, reply, problem):
    endpoint.reply = except_for({"the longest": reply})
    documents = ["a", "the longest", "b"]
    assert outcomes(endpoint, documents) == [("a", None), ("", problem), ("b", None)]
    endpoint.reply, endpoint.requests = first_words, []
    assert summaries(endpoint, documents) == documents
    assert [request["temperature"] for request in endpoint.requests] == [0]


@pytest.mark.parametrize(
    "reply",
    [
        completion("Half a", "error"),
        completion("Half a", "abort"),
        completion("Half a", "insufficient_system_resource"),
        (200, {"error": {"code": 502, "message": "The provider is down"}}, {}),
        (200, {"error": "Overloaded"}, {}),
        (200, {"choices": [{"finish_reason": "stop", "message": None}]}, {}),
        (200, {"choices": []}, {}),
        (200, b'{"choices": [{"mess', {}),
        (200, b'{"choices": [{"mess', {"Content_Length": 99}),
        failure(500, "Crashed"),
    ],
)
def test_a_failure_is_tried_again_and_never_becomes_a_summary(endpoint, reply):
    endpoint.reply, documents = except_for({"the longest": reply}), ["a", "the longest", "b"]
    with pytest.raises(UnansweredError) as raised:
        summaries(endpoint, documents)
    assert raised.value.rows == [1]
    endpoint.requests = []
    endpoint.reply = lambda request: first_words(request) if endpoint.requests[1:] else reply
    assert summaries(endpoint, documents) == documents
    assert list(map(document_of, endpoint.requests)) == ["the longest"] * 2


def test_many_documents_that_crash_the_server_stop_no_other(endpoint):
    endpoint.reply = except_for(dict.fromkeys(DOCUMENTS[1:], failure(500, "Out of memory")))
    with pytest.raises(UnansweredError) as raised:
        summaries(endpoint)
    assert raised.value.rows == list(range(1, 12))


def test_a_model_that_reasons_past_the_limit_gets_more_room(endpoint):
    def reply(request):
        if request["max_tokens"] < 2000:
            return completion("<think>Hm, the", "length")
        return completion("<think>Hm.</think>Whole.") if roomy else failure(400, "max_tokens: 2000")

    endpoint.reply, roomy = reply, False
    assert outcomes(endpoint, ["a"]) == [("", "cut off")]
    roomy = True
    assert outcomes(endpoint, ["a"]) == [("Whole.", None)]
    assert outcomes(endpoint, ["a"], request={"max_tokens": 9}) == [("", "cut off")]


@pytest.mark.parametrize(
    ("context", "cut_to", "long"),
    [(512, 512, "word " * 450), (1024, 514, "word " * 900), (700, 700, "地震があった。" * 900)],
)
def test_a_prompt_that_the_server_cut_gives_no_summary(endpoint, caplog, context, cut_to, long):
    def reply(request):
        tokens = len(request["messages"][-1]["content"]) // 4
        return completion("Read.", read=tokens if tokens <= context else cut_to)

    endpoint.reply = reply
    assert outcomes(endpoint, ["word " * 300, long]) == [("Read.", None), ("", "over the context")]
    assert f"reads only {cut_to} tokens" in caplog.text


def test_a_whole_prompt_of_a_suspicious_length_is_kept(endpoint):
    endpoint.reply = lambda request: completion("Read.", read=len(document_of(request)) // 4)
    assert outcomes(endpoint, ["a " * 1024]) == [("Read.", None)]


@pytest.mark.slow
def test_examples_that_the_server_left_out_are_counted(endpoint, caplog):
    endpoint.reply = lambda request: completion("Read.", read=len(document_of(request)) // 4)
    prompter = Prompter("Shorten", 1, [("other " * 500, "Other.")])
    model = EndpointSummariser(summariser(endpoint).settings, prompter)
    assert model.summarise(["word " * 200], Decode()) == ["Read."]
    assert "1 prompts lost examples" in caplog.text


@pytest.mark.slow
def test_an_example_that_meets_a_filter_stops_no_document(endpoint, caplog):
    endpoint.reply = lambda it: failure(400, "Blocked") if "banned" in str(it) else first_words(it)
    prompter = Prompter("Shorten", 1, [("a banned word", "Other.")])
    model = EndpointSummariser(summariser(endpoint).settings, prompter)
    assert model.summarise(["a word", "banned too"], Decode()) == ["a word", ""]
    assert "1 prompts lost examples" in caplog.text


@pytest.mark.parametrize(
    "refusal",
    [
        lambda name, request: failure(400, f"Unsupported parameter: '{name}'."),
        lambda name, request: (400, [failure(400, f'Unknown name "{name}"')[1]], {}),
        lambda name, request: (422, {"detail": [{"loc": ["body", name], "input": request}]}, {}),
    ],
)
@pytest.mark.parametrize(
    ("refused", "sent"),
    [
        (["max_tokens", "temperature"], {"max_completion_tokens", "seed"}),
        (["seed"], {"max_tokens", "temperature"}),
    ],
)
def test_fields_that_a_server_refuses_are_left_out(endpoint, refusal, refused, sent):
    def reply(request):
        wrong = [name for name in refused if name in request]
        return refusal(wrong[0], request) if wrong else completion(str(len(endpoint.requests)))

    endpoint.reply = reply
    [candidates] = summariser(endpoint, concurrency=1).candidates(["a"], Decode(), 3)
    assert len(set(candidates)) == 3
    assert endpoint.requests[-1].keys() - {"model", "messages"} == sent
    with pytest.raises(InputError, match=refused[0]):  # the user's own are not
        summaries(endpoint, ["b"], request={refused[0]: 1})


def test_a_context_too_short_for_any_prompt_costs_one_document(endpoint):
    endpoint.reply = lambda request: failure(400, "This model's maximum context length is 8")
    with pytest.raises(InputError, match=r"longer than the model's context.*source_tokens"):
        summaries(endpoint)
    assert len(endpoint.requests) == 2


@pytest.mark.parametrize("status", [200, 307, 400, 402, 404, 422, 429, 500])
def test_no_error_quotes_a_document(endpoint, caplog, status):
    caplog.set_level("DEBUG", "sumsift")
    endpoint.reply = lambda it: failure(status, f"Bad: {it}", Location=document_of(it))
    with pytest.raises(InputError, match="Reply with the word OK") as raised:
        summaries(endpoint, [document.replace("number", "zebra") for document in DOCUMENTS])
    told = [str(raised.value), *traceback.format_exception_only(raised.value), caplog.text]
    assert "zebra" not in "".join(told)


def test_timeout_bounds_a_reply_that_drips(endpoint):
    def drops():
        while True:
            time.sleep(0.02)
            yield b" "

    endpoint.reply = lambda request: (200, drops(), {})
    with pytest.raises(UnavailableError, match="did not answer in time"):
        summaries(endpoint, timeout=0.2)


@pytest.mark.parametrize(("answered", "hanging"), [(0, 1), (1, 3)])
def test_ctrl_c_drops_the_hanging_requests_and_sends_no_more(endpoint, answered, hanging):
    released, all_hang = threading.Event(), threading.Barrier(hanging)

    def hang(request):
        if len(endpoint.requests) > answered:
            if all_hang.wait() == 0:
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            released.wait(60)
            late.append(request)
        return first_words(request)

    endpoint.reply, late = hang, []
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.siginterrupt(signal.SIGINT, True)
    try:
        with pytest.raises(KeyboardInterrupt):
            summaries(endpoint, concurrency=3)
        assert (len(endpoint.requests), late) == (answered + hanging, [])
    finally:
        released.set()
        signal.signal(signal.SIGINT, before)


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
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Key: {KEY}")
    summaries(endpoint, ["a"])
    assert KEY not in "".join(endpoint.headers)


def test_a_redirect_is_named_and_not_followed(endpoint):
    with serving() as other:
        endpoint.reply = lambda request: (307, b"", {"Location": f"{other.url}/chat/completions"})
        with pytest.raises(InputError, match=f"redirects to '{other.url}"):
            summaries(endpoint)
    assert not other.headers


def test_a_key_that_only_the_list_of_models_refuses_is_not_wrong(endpoint):
    endpoint.listing = failure(401, "Invalid bearer token")
    assert listed(endpoint.url) == []
    endpoint.key = KEY
    with pytest.raises(InputError, match="Put a key"):
        listed(endpoint.url)


def test_an_address_without_v1_is_named(endpoint):
    short = endpoint.url.removesuffix("/v1")
    for ask in (lambda: listed(short), lambda: summaries(endpoint, url=short)):
        with pytest.raises(InputError, match=f"Give {endpoint.url}"):
            ask()


def test_a_dead_server_a_busy_one_and_a_wrong_model_are_named(endpoint):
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

    endpoint.requests = []
    summariser(endpoint, request={"seed": None}).candidates(["a"], Decode(), 2)
    assert ["seed" in request for request in endpoint.requests] == [False, False]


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
