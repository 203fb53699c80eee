"""An OpenAI-compatible server on loopback, whose replies and failures a test decides."""

import json
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock, Thread


def completion(text, finish="stop", refusal=None, read=None):
    message = {"role": "assistant", "content": text, "refusal": refusal}
    choice = {"index": 0, "finish_reason": finish, "message": message}
    return 200, {"choices": [choice], "usage": read and {"prompt_tokens": read}}, {}


def failure(status, message, **headers):
    return status, {"error": {"message": message}}, headers


def document_of(request):
    return request["messages"][-1]["content"].rpartition("\n\n")[2]


def first_words(request):
    return completion(" ".join(document_of(request).split()[:4]))


def except_for(replies):
    """A server's `reply`: these for their documents, and the first words for any other."""
    return lambda request: replies.get(document_of(request)) or first_words(request)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer("/v1/models", lambda: self.server.listing)

    do_CONNECT = do_GET  # noqa: N815, which a proxy gets

    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append(request)
            server.active += 1
            server.most_active = max(server.most_active, server.active)
        time.sleep(server.delay)
        with server.lock:
            server.active -= 1
        self.answer("/v1/chat/completions", lambda: server.reply(request))

    def answer(self, route, reply):
        """A body is JSON, bytes, or an iterator of bytes that are sent as they come."""
        self.server.headers.append(str(self.headers))
        given = self.headers["Authorization"]
        if self.path != route:
            status, body, headers = 404, b"404 page not found", {}
        elif self.server.key and given != f"Bearer {self.server.key}":
            status, body, headers = failure(401, f"Wrong key: {given}")
        else:
            status, body, headers = reply()
        if isinstance(body, dict | list):
            body = json.dumps(body).encode()
        with suppress(ConnectionError):  # the client has given up
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", **headers}.items():
                self.send_header(name.replace("_", "-"), str(value))
            self.end_headers()
            for part in [body] if isinstance(body, bytes) else body:
                self.wfile.write(part)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(host="127.0.0.1"):
    with ThreadingHTTPServer((host, 0), Handler) as server:
        vars(server).update(requests=[], headers=[], active=0, most_active=0, lock=Lock())
        vars(server).update(key=None, delay=0, reply=first_words)
        server.listing = 200, {"data": [{"id": "big"}]}, {}
        server.url = f"http://{host}:{server.server_port}/v1"
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()
