"""`serve`: a model behind a page and a JSON API."""

import re
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from keras_ad.errors import InputError
from keras_ad.progress import say
from keras_ad.serving.app.api import create_app
from keras_ad.serving.app.guard import is_loopback
from keras_ad.serving.app.identity import model_fingerprint
from keras_ad.serving.app.limits import Limits
from keras_ad.serving.app.line import Line
from keras_ad.serving.app.store import Store, default_folder
from keras_ad.serving.model import StoredModel

USUAL = Limits()
SECONDS_TO_END = 2
TOKEN = re.compile(r"[!-~]{16,}")
HOW_TO_GIVE_A_TOKEN = "Set KERAS_AD_TOKEN to a secret, such as `openssl rand -hex 16` prints."


def serve(
    model: str | Path,
    *,
    cases: str | Path | None = None,
    fold: int | None = None,
    threshold: float = 0.8,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    upload_mib: int = USUAL.upload_mib,
    unpacked_mib: int = USUAL.unpacked_mib,
    queue: int = USUAL.queue,
) -> None:
    """Serve the second-opinion page and its API until Ctrl-C.

    Args:
        model: From `export`; or a run folder.
        cases: The folder for this model's cases; by default under `~/.local/share/keras-ad`.
        fold: One fold's model, in place of the mean of all.
        threshold: A case is queued for review if the classes after the first together reach it.
        host: The address to listen on. Any but loopback needs a token.
        port: 0 for any that is free.
        token: A secret of 16 characters or more, without which the API then gives nothing.
        upload_mib: The most that one upload may be.
        unpacked_mib: The same, with all compression undone.
        queue: How many cases may arrive, wait or run at a time. Others are told to wait.

    Raises:
        InputError: If an argument is bad, the port or the folder is taken, the folder is another
            model's, or the model's files change while it is served.
    """
    if not 0 < threshold <= 1:
        raise InputError(f"--threshold is {threshold:g}. Give a probability, such as 0.8.")
    if min(upload_mib, unpacked_mib, queue) < 1:
        raise InputError("--upload-mib, --unpacked-mib and --queue must be 1 or more.")
    if token is not None and not TOKEN.fullmatch(token):
        raise InputError(f"A token is 16 or more ASCII characters, unspaced. {HOW_TO_GIVE_A_TOKEN}")
    if not token and not is_loopback(host):
        raise InputError(f"--host {host} is not loopback, and needs a token. {HOW_TO_GIVE_A_TOKEN}")
    limits = Limits(upload_mib=upload_mib, unpacked_mib=unpacked_mib, queue=queue)
    stored = StoredModel.open(Path(model).absolute(), fold)
    fingerprint = model_fingerprint(stored)
    with (
        suppress(KeyboardInterrupt),
        bound(host, port) as listener,
        Store(Path(cases or default_folder(fingerprint)), fingerprint) as store,
        answering(create_app(stored, store, limits, threshold, token), listener) as server,
        Line(stored, store, threshold) as line,
    ):
        say(f"Cases are kept in {store.path}")
        if not is_loopback(host):
            say("Scans and the token travel unencrypted. Put TLS or an SSH tunnel in between.")
        say(f"The page is at {address(listener)} until Ctrl-C.")
        # In this thread, so that Ctrl-C stops the work at once and fails no case.
        line.run(server.is_alive)


def bound(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen: {error}. Choose another --port or --host.") from error


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def answering(app: ASGIApp, listener: socket.socket) -> Iterator[threading.Thread]:
    config = uvicorn.Config(
        app, lifespan="off", ws="none", log_level="error", server_header=False, proxy_headers=False
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield thread
    finally:
        server.should_exit = True
        thread.join(SECONDS_TO_END)
