"""An OpenAI-compatible server on loopback, whose replies and failures a test decides."""

import json
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock, Thread


def completion(text, finish="stop", refusal=None):
    message = {"role": "assistant", "content": text, "refusal": refusal}
    return 200, {"choices": [{"index": 0, "finish_reason": finish, "message": message}]}, {}


def failure(status, message, **headers):
    return status, {"error": {"message": message}}, headers


def document_of(request):
    return request["messages"][-1]["content"].rpartition("\n\n")[2]


def first_words(request):
    return completion(" ".join(document_of(request).split()[:4]))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(lambda: (200, {"data": [{"id": "big"}]}, {}))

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
        self.answer(lambda: server.reply(request))

    def answer(self, reply):
        self.server.headers.append(str(self.headers))
        given = self.headers["Authorization"]
        is_allowed = self.server.key is None or given == f"Bearer {self.server.key}"
        status, body, headers = reply() if is_allowed else failure(401, f"Wrong key: {given}")
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(requests=[], headers=[], active=0, most_active=0, lock=Lock())
        vars(server).update(key=None, delay=0, reply=first_words)
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()
