"""The workers and the queue: who is alive, what is waiting, and the sweep that mends what was lost."""

import logging
import threading
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from app.db import blobs, job_states
from app.db.engine import database_time, scrub, upsert
from app.db.tables import Job, Worker, now
from app.services.context import Context

log = logging.getLogger(__name__)

_RESEND_REGARDLESS = timedelta(minutes=10)


@dataclass(frozen=True)
class WorkerStatus:
    name: str
    started_at: datetime
    job_id: str | None


@dataclass(frozen=True)
class Status:
    workers: list[WorkerStatus]
    queued_jobs: int
    running_jobs: int
    broker_reachable: bool


def status(context: Context) -> Status:
    with context.session() as session:
        running = session.execute(select(Job.worker, Job.id).filter_by(status="running")).all()
        queued = session.scalars(select(func.count()).where(Job.status == "queued")).one()
        jobs = {row.worker: row.id for row in running}
        workers = [WorkerStatus(each.name, each.started_at, jobs.get(each.name)) for each in _alive(context, session)]
    return Status(workers, queued, len(running), context.broker.waiting_messages() is not None)


def has_workers(context: Context) -> bool:
    with context.session() as session:
        return bool(_alive(context, session))


def check_database(context: Context) -> None:
    with context.session() as session:
        session.scalar(select(Job.id).limit(1))


def check_in(context: Context, name: str) -> None:
    with context.session() as session, session.begin():
        seen = {"seen_at": database_time(session)}
        session.execute(
            upsert(session, Worker).values(name=name, **seen).on_conflict_do_update(index_elements=["name"], set_=seen)
        )


def check_out(context: Context, name: str) -> None:
    with context.session() as session, session.begin():
        session.execute(delete(Worker).filter_by(name=name))


def sweep(context: Context, *, expire: bool) -> None:
    """Requeue the jobs of silent workers, and resend those whose messages have gone."""
    # While the queue holds messages they are probably these jobs' own, and resending would only pile them up.
    patience = _interval(context) if context.broker.waiting_messages() == 0 else _RESEND_REGARDLESS
    with context.session() as session, session.begin():
        expired = job_states.expire_leases(session) if expire else []
        overdue = update(Job).where(Job.status == "queued", Job.sent_at < now() - patience).values(sent_at=now())
        unsent = sorted(session.execute(overdue.returning(Job.created_at, Job.id)))
        session.execute(delete(Worker).where(Worker.seen_at < now() - timedelta(days=1)))
        blobs.remove_abandoned(session)
    scrub(context.engine)
    for job_id in expired:
        log.warning("Job %s lost its worker, and is queued again", job_id)
    for job_id in (*expired, *(row.id for row in unsent)):
        context.broker.send(job_id)


def sweep_until(context: Context, stopping: threading.Event) -> None:
    has_database = True
    while not stopping.is_set():
        try:
            # After an outage every lease has lapsed. Its worker gets until the next sweep to renew it.
            sweep(context, expire=has_database)
            has_database = True
        except Exception:
            log.exception("The sweep failed, and will be tried again")
            has_database = False
        stopping.wait(_interval(context).total_seconds())


def _interval(context: Context) -> timedelta:
    return timedelta(seconds=context.settings.lease_seconds / 4)


def _alive(context: Context, session: Session) -> list[Worker]:
    since = database_time(session) - timedelta(seconds=context.settings.lease_seconds)
    return list(session.scalars(select(Worker).where(Worker.seen_at >= since).order_by(Worker.started_at)))
