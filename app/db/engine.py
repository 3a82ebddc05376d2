"""Connecting to SQLite or Postgres, and what differs between them."""

import errno
import sqlite3
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, func, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from app.db import postgres
from app.db.base import Base, UtcDateTime

_POSTGRES_DISK_FULL = "53100"
_SQLITE_DISK_FULL = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)


def connect(url: URL, timeout_seconds: float = 5) -> Engine:
    if url.get_backend_name() != "sqlite":
        return postgres.connect(url, timeout_seconds)
    # Made here so that only its owner can read it. SQLite gives its journal files the same mode.
    if not (path := Path(url.database or "")).exists():
        path.touch(mode=0o600)
    # The driver begins a transaction at the first write, not the first read. So reads see what is committed,
    # as on Postgres, and a writer waits for the lock where one that had read first would fail.
    engine = create_engine(url, hide_parameters=True, max_overflow=-1, connect_args={"timeout": 30})
    event.listen(engine, "connect", _configure_sqlite)
    return engine


def _configure_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    # Temporary files would be outside the data folder.
    for pragma in ("journal_mode = WAL", "foreign_keys = ON", "secure_delete = ON", "temp_store = MEMORY"):
        connection.execute(f"PRAGMA {pragma}")


def sqlite_file(engine: Engine) -> Path | None:
    return Path(engine.url.database or "") if engine.dialect.name == "sqlite" else None


def database_time(session: Session) -> datetime:
    """One clock for leases, however far the machines' own have drifted."""
    return session.scalars(select(func.current_timestamp(type_=UtcDateTime))).one()


def upsert(session: Session, table: type[Base]) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that takes ON CONFLICT, which both databases spell alike."""
    return sqlite.insert(table) if session.get_bind().dialect.name == "sqlite" else postgresql.insert(table)


def scrub(engine: Engine) -> None:
    """Empty SQLite's write-ahead log, which would keep copies of what was deleted.

    It holds the write lock while it waits for readers, such as a backup. So it gives up soon, and the sweep retries.
    """
    if file := sqlite_file(engine):
        with closing(sqlite3.connect(file, timeout=0.1)) as connection, suppress(sqlite3.OperationalError):
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def is_full(error: BaseException | None) -> bool:
    if not isinstance(error, DBAPIError):
        return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    is_sqlite_full = getattr(error.orig, "sqlite_errorcode", None) in _SQLITE_DISK_FULL
    return is_sqlite_full or getattr(error.orig, "sqlstate", None) == _POSTGRES_DISK_FULL
