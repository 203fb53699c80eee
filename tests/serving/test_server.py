import json
import socket
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from served import Shouting, in_threads, predictions
from watching import eventually

from sumsift import InputError
from sumsift.serving.app import MOST_BYTES
from sumsift.serving.server import listening

CHAT, TOKEN = "/v1/chat/completions", "a-secret-of-enough-length"


@pytest.fixture
def model():
    return Shouting()


@pytest.fixture
def client(model):
    with in_threads(model) as client:
        yield client
        model.may_go.set()


def waiting(client):
    return client.get("/health").json()["waiting"]


def held_up(model, client, pool):
    model.may_go.clear()
    first = pool.submit(predictions, client, ["first"])
    eventually(lambda: model.batches)
    return first


def test_waiting_requests_take_turns_in_a_batch_and_one_failure_fails_no_other(
    model, client, caplog
):
    with ThreadPoolExecutor() as pool:
        held_up(model, client, pool)
        large = pool.submit(predictions, client, list("abcde"))
        eventually(lambda: waiting(client) == 5)
        bad = pool.submit(client.post, "/summarize", json={"documents": ["boom, a secret"]})
        small = pool.submit(predictions, client, ["z"])
        eventually(lambda: waiting(client) == 7)
        model.may_go.set()
    assert (large.result(), small.result()) == (list("ABCDE"), ["Z"])
    assert sorted(model.batches[1]) == ["a", "b", "boom, a secret", "z"]
    assert bad.result().status_code == 500
    assert "KeyError" in caplog.text
    assert "secret" not in caplog.text + bad.result().text


def test_a_full_queue_refuses_at_once_and_an_abandoned_request_leaves_it(model, client):
    body = json.dumps({"documents": ["gone"] * 8})
    head = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    with ThreadPoolExecutor() as pool:
        first = held_up(model, client, pool)
        with socket.create_connection(("127.0.0.1", client.base_url.port)) as leaving:
            leaving.sendall(f"POST /summarize HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
            eventually(lambda: waiting(client) == 8)
            refused = client.post("/summarize", json={"documents": ["more"]})
            assert (refused.status_code, "retry-after" in refused.headers) == (503, True)
        eventually(lambda: waiting(client) == 0)
        model.may_go.set()
    assert (first.result(), predictions(client, ["next"])) == (["FIRST"], ["NEXT"])
    assert model.batches == [["first"], ["next"]]


def test_a_bad_request_names_its_field_and_quotes_no_document(model, client):
    user = {"role": "user", "content": "secret"}
    cases = [
        ("/summarize", {}, 422, "documents"),
        ("/summarize", ["secret"], 422, "body"),
        ("/summarize", {"documents": "secret"}, 422, "documents"),
        ("/summarize", {"documents": []}, 422, "documents"),
        ("/summarize", {"documents": ["secret", 7]}, 422, "documents.1"),
        ("/summarize", {"documents": ["secret \ud800"]}, 422, "documents.0"),
        ("/summarize", {"documents": ["secret"], "check": "no"}, 422, "check"),
        ("/summarize", {"documents": ["secret"], "chek": True}, 422, "chek"),
        ("/summarize", {"documents": ["secret"] * 65}, 413, "documents"),
        (CHAT, {"messages": []}, 422, "messages"),
        (CHAT, {"messages": [user, {"role": "assistant", "content": "a"}]}, 422, "messages"),
        (CHAT, {"messages": [user | {"content": [{"image_url": 1}]}]}, 422, "messages.0.content"),
        (CHAT, {"messages": [user], "n": 2}, 422, "n"),
    ]
    as_json = {"content-type": "application/json"}
    for path, body, status, field in cases:
        reply = client.post(path, content=json.dumps(body), headers=as_json)
        assert (reply.status_code, reply.json()["error"]["param"]) == (status, field)
        assert reply.json()["error"]["message"].startswith(f"{field}: ")
        assert "secret" not in reply.text
    for content in ['{"documents": ["a', "[" * 100_000, b'{"documents": ["\xe9"]}']:
        assert client.post("/summarize", content=content, headers=as_json).status_code == 400
    large = b" " * (MOST_BYTES + 1)
    for content in (large, iter([large])):  # with its length, and without
        assert client.post("/summarize", content=content, headers=as_json).status_code == 413
    assert client.post("/summarize", content='{"documents": ["a"]}').status_code == 415
    assert not model.batches
    assert predictions(client, ["<p>a &amp; b</p>", ""]) == ["A & B", None]


def test_without_a_token_it_answers_only_to_its_own_names(client):
    assert client.get("/health", headers={"host": "localhost:1"}).status_code == 200
    for path in ("/", "/health", "/v1/models"):
        assert client.get(path, headers={"host": "example.org"}).status_code == 400


def test_openais_client_works_with_the_token_and_not_without(model):
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "a\nnote"}]},
    ]
    with in_threads(model, TOKEN) as client:
        assert client.get("/health", headers={"host": "proxy"}).status_code == 200
        assert client.post("/summarize", json={"documents": ["a"]}).status_code == 401
        own = openai.OpenAI(base_url=f"{client.base_url}/v1", api_key=TOKEN)
        with pytest.raises(openai.AuthenticationError):
            own.with_options(api_key=TOKEN[:-1]).models.list()
        [listed] = own.models.list()
        ask = {"model": listed.id, "messages": messages, "temperature": 0.7}
        [whole] = own.chat.completions.create(**ask).choices
        with own.chat.completions.stream(**ask) as stream:
            [streamed] = stream.get_final_completion().choices
    for choice in (whole, streamed):
        assert (choice.message.content, choice.finish_reason) == ("A\nNOTE", "stop")


def test_an_open_address_needs_a_token_and_a_taken_port_is_named():
    with pytest.raises(InputError, match="Set SUMSIFT_TOKEN"):
        listening("0.0.0.0", 0, "")
    with pytest.raises(InputError, match="at least 16 characters"):
        listening("127.0.0.1", 0, "short")
    with listening("127.0.0.1", 0, "") as taken, pytest.raises(InputError, match="another --host"):
        listening("127.0.0.1", taken.getsockname()[1], "")
