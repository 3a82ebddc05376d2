"""A form that is sent twice acts once. The second waits for the first, and is led where that was."""

import time
from datetime import timedelta

from sqlalchemy import delete, select, update

from app.core.errors import ConflictError
from app.db import room
from app.db.base import now
from app.db.context import Context
from app.db.engine import upsert
from app.identity.tables import Submission

_KEPT = timedelta(hours=12)
_PATIENCE_SECONDS = 300


def claim(context: Context, digest: str) -> str | None:
    """None if this is the first, and otherwise where the first led."""

    def insert() -> bool:
        with context.session() as session, session.begin():
            session.execute(delete(Submission).where(Submission.at < now() - _KEPT))
            first = upsert(session, Submission).values(digest=digest, at=now()).on_conflict_do_nothing()
            return session.scalar(first.returning(Submission.digest)) is not None

    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not room.with_reserve(context.engine, insert):
        with context.session() as session:
            if location := session.scalar(select(Submission.location).filter_by(digest=digest)):
                return location
        if time.monotonic() > deadline:
            raise ConflictError("already_sent", "This form was sent already. Reload the page to see what came of it.")
        time.sleep(0.2)
    return None


def settle(context: Context, digest: str, location: str | None) -> None:
    """Without a location nothing was done, and the same form may be sent again."""
    own = Submission.digest == digest
    with context.session() as session, session.begin():
        session.execute(
            update(Submission).where(own).values(location=location) if location else delete(Submission).where(own)
        )
