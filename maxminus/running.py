"""Starting and stopping a worker."""

import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from app import tables  # noqa: F401  Foreign keys are found by name.
from app.core.broker import Broker
from app.core.logs import configure_logging
from app.core.settings import Settings
from app.db.context import Context
from app.db.engine import connect
from app.jobs import fleet
from ml.messages import ExplainedError
from worker.consumer import consuming


def work(settings: Settings) -> None:
    if settings.is_embedded or settings.database_url is None:
        raise ExplainedError(
            "no_broker",
            "A worker needs MAXMINUS_BROKER_URL and MAXMINUS_DATABASE_URL. Without them, `serve` runs its own.",
        )
    configure_logging()
    stopping = threading.Event()
    on_stop_signal(stopping.set)
    with with_worker(Context.open(settings), stopping.set):
        stopping.wait()


def check_worker(settings: Settings) -> None:
    prefix = f"{socket.gethostname()}:"
    context = Context(
        settings, connect(settings.database, settings.database_timeout_seconds), Broker(settings)
    )  # Without migrating.
    if not any(worker.name.startswith(prefix) for worker in fleet.status(context).workers):
        raise ExplainedError("no_worker", "No worker on this machine has checked in lately.")


@contextmanager
def with_worker(context: Context, stop: Callable[[], None]) -> Iterator[None]:
    failed = threading.Event()

    def fail() -> None:
        failed.set()
        stop()

    with consuming(context, fail):
        yield
    if failed.is_set():
        raise ExplainedError("worker_failed", "The worker stopped taking jobs. The log above shows where.")


def on_stop_signal(stop: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop())
