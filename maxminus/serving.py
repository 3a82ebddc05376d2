"""Starting and stopping the server."""

import gc
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import uvicorn
from filelock import FileLock, Timeout
from sqlalchemy.exc import OperationalError

from app.core.logs import configure_logging
from app.core.settings import Settings
from app.db.context import Context
from app.identity import keys, sign_in
from app.server import create_app
from maxminus import Client, MaxminusError
from maxminus.cli.display import console
from maxminus.running import on_stop_signal, with_worker
from ml.messages import ExplainedError

_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # At the usual 700, collecting takes half of a large body's time.


def serve(settings: Settings, host: str, port: int, when_ready: Callable[[Client], None] | None = None) -> None:
    """`when_ready` runs beside the server, and has the terminal to itself."""
    configure_logging(quiet=when_ready is not None)
    with ExitStack() as stack:
        if settings.is_embedded:
            stack.enter_context(_sole_user_of(settings.data_dir))
        listener = stack.enter_context(_listen(host, port))
        context = Context.open(settings)
        stack.callback(context.engine.dispose)
        keys.ensure_first(context)

        shown_host = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
        url = f"http://{shown_host}:{listener.getsockname()[1]}"
        config = uvicorn.Config(create_app(context), log_config=None, access_log=False, timeout_graceful_shutdown=5)
        server = uvicorn.Server(config)
        # Uvicorn raises a signal again once it has stopped, and the worker must still hand its job back.
        stop = partial(setattr, server, "should_exit", True)
        on_stop_signal(stop)
        if settings.is_embedded:
            stack.enter_context(with_worker(context, stop))
        threading.Thread(target=_greet, args=(context, url, when_ready), daemon=True).start()
        gc.freeze()  # A full collection would otherwise walk every imported module, in the middle of a request.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        server.run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise ExplainedError("port_taken", f"Cannot listen on {host}:{port}: {error.strerror}. Try --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each answer's body waits 40 ms for an ACK.
    return listener


@contextmanager
def _sole_user_of(data_dir: Path) -> Iterator[None]:
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        held = FileLock(data_dir / "serve.lock", mode=0o600).acquire(blocking=False)
    except Timeout:
        raise ExplainedError(
            "folder_in_use", f"Another `maxminus serve` is using {data_dir}. Stop it, or set --data-dir."
        ) from None
    with held:
        yield


def _greet(context: Context, url: str, when_ready: Callable[[Client], None] | None) -> None:
    settings, secret = context.settings, keys.first_secret(context)
    if when_ready:
        try:
            when_ready(Client(url, secret))
        except MaxminusError as error:
            console.print(f"Error: {error.detail}", style="red")
    console.print(f"maxminus is serving at {url}, with its API docs at {url}/docs", style="bold")
    if secret and settings.admin_key is None:
        console.print(f"The admin key is in {settings.key_file}")
    if secret and settings.is_embedded:  # Elsewhere the output goes to a shared log, which is no place for a way in.
        with suppress(OperationalError):  # On a full disk the key still works.
            token = sign_in.create_link(context, secret)
            console.print(f"Sign in, once and within the hour: {url}/sign-in?token={token}")
