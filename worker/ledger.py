"""A claimed job's dealings with the database: what it needs, and what it made."""

from app.db import blobs
from app.db.context import Context
from app.jobs import states as job_states
from app.jobs.states import Claim
from app.jobs.tables import Job
from worker.kinds import KINDS
from worker.orders import Order


def read_order(context: Context, claim: Claim) -> Order:
    job = _job(context, claim)
    with context.session(job.project) as session:
        return KINDS[job.kind].order(session, job, context.settings)


def store(context: Context, claim: Claim, result: object) -> bool:
    """Store the result and end the job in one transaction. False if the job is no longer this attempt's to end."""
    job = _job(context, claim)
    kind = KINDS[job.kind]
    with (
        blobs.staged(context.engine, *kind.contents(result)) as ids,
        context.session(job.project) as session,
        session.begin(),
    ):
        if not job_states.succeed(session, claim):
            return False
        kind.store(session, session.get_one(Job, claim.job_id), result, *ids)
    return True


def _job(context: Context, claim: Claim) -> Job:
    with context.session() as session:
        return session.get_one(Job, claim.job_id)
