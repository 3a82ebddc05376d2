"""A Celery worker that runs one job at a time, in a thread of `maxminus serve` or `maxminus worker`."""

import logging
import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from sqlalchemy.exc import SQLAlchemyError

from app.core.broker import TASK
from app.db.context import Context
from app.jobs import fleet
from worker.supervisor import Supervisor

log = logging.getLogger(__name__)


@contextmanager
def consuming(context: Context, on_failure: Callable[[], None]) -> Iterator[None]:
    """Take jobs until the block ends. `on_failure` is called if Celery gives up, so that the process can end."""
    supervisor = Supervisor(context, f"{socket.gethostname()}:{os.getpid()}")
    celery = context.broker.celery

    def run_job(job_id: str) -> None:
        supervisor.run(job_id)
        if supervisor.stopping.is_set():
            threading.Event().wait()  # Until the process ends, or it would take the job that it just handed back.

    celery.task(run_job, name=TASK, shared=False)
    # Solo, since the job has a process of its own. Celery acknowledges before running, and the lease does the rest.
    controller = celery.WorkController(
        hostname=supervisor.name,
        pool_cls="solo",
        concurrency=1,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )

    def consume() -> None:
        celery.set_current()  # Celery looks its tasks up through a thread's current app.
        controller.start()
        on_failure()

    threading.Thread(target=consume, daemon=True).start()
    supervisor.check_in()
    threading.Thread(target=supervisor.examine, daemon=True).start()
    presence = threading.Thread(target=_stay_present, args=(supervisor,), daemon=True)
    presence.start()
    log.info("Worker %s is ready", supervisor.name)
    try:
        yield
    finally:
        supervisor.stop()
        presence.join()
        with suppress(SQLAlchemyError):
            fleet.check_out(context, supervisor.name)


def _stay_present(supervisor: Supervisor) -> None:
    while not supervisor.stopping.wait(supervisor.context.settings.lease_seconds / 4):
        supervisor.check_in()
