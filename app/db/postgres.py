"""Postgres as others run it: behind a pooler, with options of their own, and now and then not answering."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import ceil
from typing import Any

import psycopg
from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.orm import Session

_is_patient = ContextVar("is_patient", default=False)


class _ImpatientConnection(psycopg.Connection[Any]):
    """A suspended server's kernel still acknowledges packets, so no socket option notices that it is silent."""

    seconds: float | None = None

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        try:
            return super().wait(gen, interval, timeout or (None if _is_patient.get() else self.seconds))
        except psycopg.errors._WaitTimeout:
            self.close()
            raise psycopg.OperationalError("The server did not answer in time") from None


def connect(url: URL, seconds: float) -> Engine:
    engine = create_engine(url, hide_parameters=True, pool_pre_ping=True, max_overflow=45, pool_timeout=seconds)

    @event.listens_for(engine, "do_connect")
    def open_connection(dialect: Any, record: Any, arguments: Any, settings: dict[str, Any]) -> Any:
        # A pooler may run each transaction on another connection, which lacks the statements prepared on this one.
        ours: dict[str, Any] = {"connect_timeout": ceil(seconds), "prepare_threshold": None}
        settings = ours | settings | {"client_encoding": "utf8"}  # In SQL_ASCII, text would come back as bytes.
        connection = _ImpatientConnection.connect(*arguments, **settings)
        connection.seconds = seconds
        return connection

    return engine


@contextmanager
def patiently() -> Iterator[None]:
    """For statements that rightly take long."""
    token = _is_patient.set(True)
    try:
        yield
    finally:
        _is_patient.reset(token)


@event.listens_for(Session, "after_begin")
def _limit_idling(session: Session, transaction: Any, connection: Connection) -> None:
    """A process frozen inside a transaction must not hold its rows for ever. PgBouncer refuses this at connecting."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '60s'")
