"""Connecting to SQLite or Postgres, and bringing its schema up to date."""

import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from sqlalchemy import URL, Connection, Engine, create_engine, event, func, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from app.db.tables import Base, UtcDateTime

_MIGRATION_LOCK = 0x6D61786D  # Any number, as long as every replica uses it.
_POSTGRES_DISK_FULL = "53100"


def connect(url: URL) -> Engine:
    if url.get_backend_name() != "sqlite":
        # A worker frozen inside a transaction must not hold its job's row for ever.
        arguments = {"connect_timeout": 5, "options": "-c idle_in_transaction_session_timeout=60s"}
        return create_engine(url, hide_parameters=True, pool_pre_ping=True, max_overflow=45, connect_args=arguments)
    # Made here so that only its owner can read it. SQLite gives its journal files the same mode.
    if not (path := Path(url.database or "")).exists():
        path.touch(mode=0o600)
    # The driver begins a transaction at the first write, not the first read. So reads see what is committed,
    # as on Postgres, and a writer waits for the lock where one that had read first would fail.
    engine = create_engine(url, hide_parameters=True, max_overflow=-1, connect_args={"timeout": 30})
    event.listen(engine, "connect", _configure_sqlite)
    return engine


def _configure_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    for pragma in ("journal_mode = WAL", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")


def migrate(engine: Engine) -> None:
    """Safe to run from several processes at once."""
    with engine.connect() as connection:
        if engine.dialect.name == "sqlite":
            # Alembic alters a table by copying and dropping it, which would cascade to its children.
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        command.upgrade(alembic_config(connection), "head")
        connection.commit()
        connection.invalidate()  # Its settings must not return to the pool.


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "migrations:")
    return config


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
    if engine.dialect.name == "sqlite":
        with closing(sqlite3.connect(engine.url.database or "", timeout=0.1)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def is_full(error: DBAPIError) -> bool:
    is_sqlite_full = getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
    return is_sqlite_full or getattr(error.orig, "sqlstate", None) == _POSTGRES_DISK_FULL
