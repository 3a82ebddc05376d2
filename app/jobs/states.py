"""The job state machine, and the only writer of a job's status.

    queued ──claim──> running ──> succeeded, failed or cancelled
      │  └──────<────────┘ released by a worker that stops, or lost with one that dies
      └──> cancelled

Each transition is one UPDATE that names the state it leaves. The caller commits.
"""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Row, and_, case, func, select, update
from sqlalchemy.orm import Session

from app.db.base import Document, now
from app.db.engine import database_time
from app.jobs.tables import Job

MOST_LOSSES = 3
_LOST = {
    "code": "worker_lost",
    "detail": f"The job's process died {MOST_LOSSES} times, most likely for lack of memory. "
    "Give the worker more, or train on fewer rows or columns.",
}


@dataclass(frozen=True)
class Claim:
    job_id: str
    attempt: int

    @property
    def holds(self) -> ColumnElement[bool]:
        """The fence: false once the job has been taken from this attempt."""
        return and_(Job.id == self.job_id, Job.attempt == self.attempt, Job.status == "running")


def claim_next(session: Session, *, worker: str, lease: timedelta) -> Claim | None:
    """The oldest job of the project that has fewest running, and among those has waited longest for a turn."""
    queued = session.execute(
        select(Job.project, Job.id).filter_by(status="queued").order_by(Job.created_at, Job.id)
    ).all()
    turns = select(Job.project, func.count().filter(Job.status == "running"), func.max(Job.started_at))
    own = turns.where(Job.project.in_({project for project, _ in queued})).group_by(Job.project)
    order = {project: (running, last.timestamp() if last else 0) for project, running, last in session.execute(own)}
    claims = (
        claim(session, job_id, worker=worker, lease=lease)
        for _, job_id in sorted(queued, key=lambda job: order[job[0]])
    )
    return next(filter(None, claims), None)


def claim(session: Session, job_id: str, *, worker: str, lease: timedelta) -> Claim | None:
    row = _move(
        session,
        and_(Job.id == job_id, Job.status == "queued"),
        status="running",
        attempt=Job.attempt + 1,
        worker=worker,
        lease_expires_at=database_time(session) + lease,
        started_at=now(),
        progress=None,
    )
    return None if row is None else Claim(job_id, row.attempt)


def renew(session: Session, claim: Claim, *, lease: timedelta, progress: Document | None) -> bool:
    """Whether to carry on: false if the job was cancelled or taken away."""
    row = _move(session, claim.holds, lease_expires_at=database_time(session) + lease, progress=progress)
    return row is not None and not row.cancel_requested


def succeed(session: Session, claim: Claim) -> bool:
    """Comes first in the transaction that stores the result, which must stop if this is false."""
    return _finish(session, and_(claim.holds, ~Job.cancel_requested), status="succeeded")


def fail(session: Session, claim: Claim, *, code: str, detail: str) -> None:
    _finish(session, claim.holds, status="failed", error={"code": code, "detail": detail})


def request_cancel(session: Session, job_id: str) -> bool:
    """False if the job has already ended. A running job's worker sees the flag when it next renews."""
    if _move(session, and_(Job.id == job_id, Job.status.in_(("queued", "running"))), cancel_requested=True) is None:
        return False
    _finish(session, and_(Job.id == job_id, Job.status == "queued"), status="cancelled")
    return True


def release(session: Session, claim: Claim) -> bool:
    """Give a job up through no fault of its own. True if it is queued again."""
    return _requeue(session, claim.holds, lost=False)


def lose(session: Session, claim: Claim) -> bool:
    """The job's process died. True if it is queued again."""
    return _requeue(session, claim.holds, lost=True)


def expire_leases(session: Session) -> list[str]:
    """Take jobs from workers that have gone silent, and return the ids of those queued again."""
    expired = and_(Job.status == "running", Job.lease_expires_at < database_time(session))
    ids = session.scalars(select(Job.id).where(expired).order_by(Job.id)).all()
    return [job_id for job_id in ids if _requeue(session, and_(Job.id == job_id, expired), lost=True)]


def _requeue(session: Session, condition: ColumnElement[bool], *, lost: bool) -> bool:
    if lost:
        spent = and_(condition, ~Job.cancel_requested, Job.losses + 1 >= MOST_LOSSES)
        _finish(session, spent, status="failed", error=_LOST, losses=Job.losses + 1)
    row = _move(
        session,
        condition,
        status=case((Job.cancel_requested, "cancelled"), else_="queued"),
        finished_at=case((Job.cancel_requested, database_time(session))),
        losses=Job.losses + int(lost),
        lease_expires_at=None,
        progress=None,
        sent_at=now(),
    )
    return row is not None and not row.cancel_requested


def _finish(session: Session, condition: ColumnElement[bool], **values: Any) -> bool:
    return _move(session, condition, lease_expires_at=None, finished_at=now(), **values) is not None


def _move(session: Session, condition: ColumnElement[bool], **values: Any) -> Row[int, bool] | None:
    statement = update(Job).where(condition).values(**values).returning(Job.attempt, Job.cancel_requested)
    return session.execute(statement, execution_options={"synchronize_session": False}).one_or_none()
