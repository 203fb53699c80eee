"""`sumsift serve`: the socket, the threads, and stopping."""

import logging
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from ipaddress import ip_address
from pathlib import Path
from threading import Thread

import uvicorn
from starlette.types import ASGIApp

from sumsift.core import progress
from sumsift.core.errors import InputError
from sumsift.inference.exported import ExportedModel, version_of
from sumsift.serving.answers import Answerer
from sumsift.serving.app import BATCH_SIZE, MOST_WAITING, create_app
from sumsift.serving.batching import Batcher

_SHORTEST_TOKEN = 16
_MOST_CONNECTIONS = 512
_LAST_SECONDS = 2  # for the replies that are on their way when it stops


def serve_model(
    folder: Path, host: str, port: int, token: str, say: Callable[[str], object]
) -> None:
    """The model works in the main thread, where Ctrl-C interrupts even a long batch."""
    for number in (signal.SIGINT, signal.SIGTERM):  # a shell's background job ignores the first
        signal.signal(number, signal.default_int_handler)
    signal.siginterrupt(signal.SIGINT, True)  # importing Polars undoes this
    with suppress(KeyboardInterrupt), listening(host, port, token) as listener:
        model = ExportedModel.load(folder)
        logging.getLogger("sumsift").setLevel(logging.ERROR)  # a warning may describe a document
        answerer = Answerer(model)
        batcher = Batcher(answerer, BATCH_SIZE, MOST_WAITING)
        address, port = listener.getsockname()[:2]
        own = f"[{address}]" if ":" in address else address
        app = create_app(
            batcher,
            answerer.prepare_check,
            folder.resolve().name,
            lambda: version_of(folder) != model.version,
            ["localhost", own, host],
            token,
        )
        with running(app, listener), progress.shown_by(lambda *_: nullcontext(lambda _: None)):
            try:
                say(f"Serving {folder} at http://{own}:{port} until Ctrl-C.")
                batcher.run()
            finally:
                batcher.close()


def listening(host: str, port: int, token: str) -> socket.socket:
    """Before the slow loading, so that a wrong address is named at once."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not (token or ip_address(address[0]).is_loopback):
            raise InputError(
                f"other machines could reach the model at {host}. Set SUMSIFT_TOKEN to a secret, "
                "which clients then send as 'Authorization: Bearer TOKEN'."
            )
        if token and (len(token) < _SHORTEST_TOKEN or not token.isascii()):
            raise InputError(f"SUMSIFT_TOKEN needs at least {_SHORTEST_TOKEN} characters of ASCII.")
        listener = socket.create_server(address[:2], family=family)
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or "it is no address"
        raise InputError(
            f"cannot listen on {host}, port {port}: {reason}. Name another --host or --port."
        ) from None
    # Or each reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def running(app: ASGIApp, listener: socket.socket) -> Iterator[None]:
    """The app, served by a thread of its own."""
    config = uvicorn.Config(
        app,
        log_level="critical",  # it would log the words of an error
        access_log=False,  # a mistaken client puts its document into the address
        lifespan="off",
        ws="none",
        server_header=False,
        limit_concurrency=_MOST_CONNECTIONS,
        timeout_graceful_shutdown=_LAST_SECONDS,
    )
    server = uvicorn.Server(config)
    thread = Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()
