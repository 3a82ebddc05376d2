"""Large values, kept in chunks so that writing one never holds SQLite's lock against a prediction."""

import hashlib
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from sqlalchemy import Engine, delete, exists, insert, select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from app.db.tables import Blob, BlobChunk, Dataset, ModelVersion, Validation, new_id, now
from app.errors import DamagedError, NotFoundError

CHUNK_BYTES = 1024 * 1024
_OWNERS = (Dataset.table_id, ModelVersion.bundle_id, ModelVersion.scored_id, Validation.scored_id)
_UNOWNED = [~exists().where(owner == Blob.id) for owner in _OWNERS]

log = logging.getLogger(__name__)


@contextmanager
def staged(engine: Engine, *contents: bytes) -> Iterator[list[str]]:
    """Store blobs and yield their ids. Any that has no committed owner by the end is removed."""
    ids = [new_id() for _ in contents]
    try:
        with engine.connect() as connection:
            for blob_id, data in zip(ids, contents, strict=True):
                connection.execute(insert(Blob).values(id=blob_id, sha256=_digest(data), size=len(data)))
                for position, start in enumerate(range(0, len(data), CHUNK_BYTES)):
                    chunk = data[start : start + CHUNK_BYTES]
                    connection.execute(insert(BlobChunk), {"blob_id": blob_id, "position": position, "data": chunk})
                    connection.commit()
        yield ids
    finally:
        try:
            with Session(engine) as session, session.begin():
                remove(session, ids)
        except SQLAlchemyError:
            log.warning("Blobs could not be tidied, and are left to the sweeper")


def read(session: Session, blob_id: str) -> bytes:
    chunks = select(BlobChunk.data).where(BlobChunk.blob_id == blob_id).order_by(BlobChunk.position)
    data = b"".join(session.scalars(chunks))
    if (expected := session.scalar(select(Blob.sha256).where(Blob.id == blob_id))) is None:
        raise NotFoundError("just_deleted", "What this needs was deleted a moment ago.")
    if _digest(data) != expected:
        log.error("Blob %s does not match its checksum", blob_id)
        raise DamagedError(
            "checksum_mismatch", "The stored data does not match its checksum. Restore it from a backup."
        )
    return data


def remove(session: Session, ids: Iterable[str | None]) -> None:
    """Remove those of these blobs that nothing owns."""
    session.execute(delete(Blob).where(Blob.id.in_([each for each in ids if each]), *_UNOWNED))


def remove_abandoned(session: Session) -> None:
    """Remove what a process that died had staged."""
    session.execute(delete(Blob).where(Blob.created_at < now() - timedelta(hours=1), *_UNOWNED))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
