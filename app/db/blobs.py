"""Large values, kept in chunks so that writing one never holds SQLite's lock against a prediction."""

import hashlib
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial

from sqlalchemy import ColumnElement, Engine, and_, column, delete, exists, insert, select, table, update
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from app.core.errors import DamagedError, NotFoundError
from app.db import postgres, room
from app.db.base import Blob, BlobChunk, new_id, now
from app.db.context import Scope
from app.db.engine import is_full, scrub, sqlite_file

CHUNK_BYTES = 1024 * 1024
_ABANDONED_AFTER = timedelta(hours=1)
# By name, since the features stand above this. A test checks them against the foreign keys.
OWNERS = {
    "datasets": ("table_id",),
    "dataset_files": ("blob_id",),
    "model_versions": ("bundle_id", "scored_id"),
    "validations": ("scored_id",),
}
_UNOWNED = [
    ~exists().where(table(owner, column(name)).c[name] == Blob.id) for owner, names in OWNERS.items() for name in names
]

log = logging.getLogger(__name__)


def chunks_of(data: bytes) -> Iterator[bytes]:
    return (data[start : start + CHUNK_BYTES] for start in range(0, len(data), CHUNK_BYTES))


@contextmanager
def staged(engine: Engine, *contents: bytes) -> Iterator[list[str]]:
    """Store blobs and yield their ids. Any that has no committed owner by the end is removed."""
    ids = [new_id() for _ in contents]
    try:
        with engine.connect() as connection:
            left = sum(map(len, contents))
            for blob_id, data in zip(ids, contents, strict=True):
                for position, chunk in enumerate(chunks_of(data)):
                    room.check(connection, left)  # Each time, since other uploads take room too.
                    if not position:
                        connection.execute(insert(Blob).values(id=blob_id, sha256=_digest(data), size=len(data)))
                    connection.execute(insert(BlobChunk), {"blob_id": blob_id, "position": position, "data": chunk})
                    connection.commit()
                    left -= len(chunk)
        yield ids
    except BaseException as error:
        if is_full(error):
            with suppress(SQLAlchemyError):
                room.give_way(engine)
        _tidy(engine, ids, has_failed=True)
        raise
    _tidy(engine, ids)


def read(session: Session, blob_id: str) -> bytes:
    """Of one that has an owner. Erasing takes the chunks first, so one that has lost it may be part gone."""
    return read_where(session, blob_id, ~and_(*_UNOWNED))


def read_where(session: Session, blob_id: str, *conditions: ColumnElement[bool]) -> bytes:
    """A chunk at a time, so that no statement outlasts the database's timeout on a slow link."""
    own = BlobChunk.blob_id == blob_id
    positions = session.scalars(select(BlobChunk.position).where(own).order_by(BlobChunk.position)).all()
    data = b"".join(
        session.scalar(select(BlobChunk.data).where(own, BlobChunk.position == at)) or b"" for at in positions
    )
    if (expected := session.scalar(select(Blob.sha256).where(Blob.id == blob_id, *conditions))) is None:
        raise NotFoundError("just_deleted", "What this needs was deleted a moment ago.")
    if _digest(data) != expected:
        log.error("Blob %s does not match its checksum", blob_id)
        raise DamagedError(
            "checksum_mismatch", "The stored data does not match its checksum. Restore it from a backup."
        )
    return data


def delete_owner(scope: Scope, deletion: Callable[[Session], list[str | None]]) -> None:
    """Run a deletion that returns the ids of the blobs that it leaves without an owner, and then erase those."""

    def transaction() -> list[str]:
        with scope.session() as session, session.begin():
            ids = [each for each in deletion(session) if each]
            # So that the next sweep erases them, should this process die first.
            session.execute(update(Blob).where(Blob.id.in_(ids)).values(created_at=now() - _ABANDONED_AFTER))
        return ids

    room.for_deleting(scope.engine)
    _tidy(scope.engine, room.with_reserve(scope.engine, transaction))


def remove_abandoned(engine: Engine) -> None:
    """Remove what a process that died had staged, or had begun to delete."""
    _erase(engine, Blob.created_at < now() - _ABANDONED_AFTER)


def _tidy(engine: Engine, ids: list[str], *, has_failed: bool = False) -> None:
    def erase() -> None:
        if not _erase(engine, Blob.id.in_(ids)) and has_failed:
            _give_room_back(engine)  # A write that failed has still made the table longer.

    try:
        room.with_reserve(engine, erase)
    except SQLAlchemyError:
        log.warning("Blobs could not be erased, and are left to the sweeper")


def _erase(engine: Engine, condition: ColumnElement[bool]) -> bool:
    """Those that nothing owns, a chunk at a time, since SQLite needs as much room as it overwrites at once."""
    with engine.connect() as connection:
        ids = connection.scalars(select(Blob.id).where(condition, *_UNOWNED)).all()
        for blob_id in ids:
            room.for_deleting(engine)
            own = BlobChunk.blob_id == blob_id
            for position in connection.scalars(select(BlobChunk.position).where(own)).all()[::-1]:
                connection.execute(delete(BlobChunk).where(own, BlobChunk.position == position))
                connection.commit()
                scrub(engine)
            connection.execute(delete(Blob).filter_by(id=blob_id))
            connection.commit()
    if ids:
        _give_room_back(engine)
    return bool(ids)


def _give_room_back(engine: Engine) -> None:
    scrub(engine)
    if not sqlite_file(engine):
        room.with_reserve(engine, partial(_vacuum, engine))


def _vacuum(engine: Engine) -> None:
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection, postgres.patiently():
        # Left to itself, it puts a small deletion's clean-up off, and the file cannot shrink past those pages.
        connection.exec_driver_sql("VACUUM (INDEX_CLEANUP ON) blob_chunks")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
