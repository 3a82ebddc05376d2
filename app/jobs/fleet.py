"""The workers and the queue: who is alive, what is waiting, and the sweep that mends what was lost."""

import errno
import logging
import os
import threading
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from app.audit import service as audit
from app.core.actor import DEFAULT_PROJECT, Actor
from app.db import blobs, room
from app.db.base import now
from app.db.context import Context
from app.db.engine import database_time, scrub, sqlite_file, upsert
from app.jobs import states as job_states
from app.jobs.tables import Job, Worker
from ml.learners.hardware import Card, Hardware

log = logging.getLogger(__name__)

_RESEND_REGARDLESS = timedelta(minutes=10)


@dataclass(frozen=True)
class WorkerStatus:
    name: str
    started_at: datetime
    job_id: str | None
    device: str | None  # What it trains networks on: a GPU's name, or CPU. Null while it starts.
    reason: str | None


@dataclass(frozen=True)
class Status:
    workers: list[WorkerStatus]
    queued_jobs: int
    running_jobs: int
    broker_reachable: bool


def status(context: Context) -> Status:
    """Given a scope, the jobs are those of its project."""
    with context.session() as session:
        running = session.execute(select(Job.worker, Job.id).filter_by(status="running")).all()
        queued = session.scalars(select(func.count()).where(Job.status == "queued")).one()
        jobs = {row.worker: row.id for row in running}
        workers = [
            WorkerStatus(each.name, each.started_at, jobs.get(each.name), each.device, each.reason)
            for each in _alive(context, session)
        ]
    return Status(workers, queued, len(running), context.broker.waiting_messages() is not None)


def has_workers(context: Context) -> bool:
    with context.session() as session:
        return bool(_alive(context, session))


def check_database(context: Context) -> None:
    """That it answers, and where room is short, that it takes what a prediction must write."""
    if not room.is_short(context.engine):
        with context.engine.connect() as connection:
            connection.scalar(select(Job.id).limit(1))
    elif sqlite_file(context.engine):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    else:
        with context.session() as session:  # Never committed.
            audit.record(session, audit.entry(Actor("health check", "predict", DEFAULT_PROJECT), "predict"))


def check_in(context: Context, name: str, hardware: Hardware | None) -> Card | None:
    """The GPU that this worker has to itself, if any. Until it has one, each check-in looks for one that is free."""
    with context.session() as session, session.begin():
        seen = {"seen_at": database_time(session)}
        session.execute(
            upsert(session, Worker).values(name=name, **seen).on_conflict_do_update(index_elements=["name"], set_=seen)
        )
        if hardware is None:
            return None
        card = _claim_card(context, session, name, hardware.cards) if hardware.cards else None
        if card:
            reason = "It has this GPU to itself."
        else:
            reason = "Every GPU that it sees is another worker's." if hardware.cards else hardware.trouble
        # If two take one card at once, the unique index refuses the second, which looks again at its next check-in.
        using = {"card": card and card.uuid, "device": card.name if card else "CPU", "reason": reason}
        session.execute(update(Worker).filter_by(name=name).values(using))
        return card


def _claim_card(context: Context, session: Session, name: str, cards: list[Card]) -> Card | None:
    holders = {each.card: each.name for each in _alive(context, session)}
    usable = [card for card in cards if holders.get(card.uuid, name) == name]
    card = next((card for card in usable if card.uuid in holders), usable[0] if usable else None)
    if card:
        silent = Worker.seen_at < _alive_since(context, session)
        session.execute(update(Worker).where(Worker.card == card.uuid, silent).values(card=None))
    return card


def check_out(context: Context, name: str) -> None:
    with context.session() as session, session.begin():
        session.execute(delete(Worker).filter_by(name=name))


def sweep(context: Context, *, expire: bool) -> None:
    """Requeue the jobs of silent workers, and resend those whose messages have gone."""
    blobs.remove_abandoned(context.engine)  # First, since the rest may need the room.
    # While the queue holds messages they are probably these jobs' own, and resending would only pile them up.
    patience = _interval(context) if context.broker.waiting_messages() == 0 else _RESEND_REGARDLESS
    with context.session() as session, session.begin():
        expired = job_states.expire_leases(session) if expire else []
        overdue = update(Job).where(Job.status == "queued", Job.sent_at < now() - patience).values(sent_at=now())
        unsent = sorted(session.execute(overdue.returning(Job.created_at, Job.id)))
        session.execute(delete(Worker).where(Worker.seen_at < now() - timedelta(days=1)))
    scrub(context.engine)
    if sqlite_file(context.engine):  # Postgres can only try, and each try would fill its disk for a moment.
        room.keep_reserve(context.engine)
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
    alive = select(Worker).where(Worker.seen_at >= _alive_since(context, session))
    return list(session.scalars(alive.order_by(Worker.started_at)))


def _alive_since(context: Context, session: Session) -> datetime:
    return database_time(session) - timedelta(seconds=context.settings.lease_seconds)
