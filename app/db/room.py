"""Room on the database's disk. Uploads stop while there is still some for predictions, and for deleting.

Something else may fill the disk too. So a reserve is kept, which is given up when the disk is full: a file beside
SQLite's, or a table in Postgres, whose free space cannot be asked for.
"""

import errno
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from sqlalchemy import Connection, Engine, text
from sqlalchemy.exc import DBAPIError

from app.core.folders import open_private
from app.db.engine import is_full, sqlite_file
from ml.limits import MEGABYTE

Result = TypeVar("Result")

_RESERVE_BYTES = 6 * MEGABYTE
_RESERVE_ROWS = 20_000  # Which fill that, in pages that are left nearly empty.
_LOOSE_ROWS = 2_000  # VACUUM shortens a table only by a sixteenth or more.
_MARGINS = (4 * MEGABYTE, 128 * MEGABYTE)  # The least and the most that uploads leave free: a tenth of the disk.
_ONE_WRITE = MEGABYTE // 4
_FILL = text("INSERT INTO reserve SELECT generate_series(1, :rows)")


def check(connection: Connection, size: int) -> None:
    """Raise as a full disk does, unless so many more bytes can be stored with room to spare."""
    if (file := sqlite_file(connection.engine)) is None:
        _hold_table(connection)
        return
    reserve = _reserve_beside(file)
    is_held = reserve.exists() and reserve.stat().st_size == _RESERVE_BYTES
    disk = shutil.disk_usage(file.parent)
    margin = min(max(disk.total // 10, _MARGINS[0]), _MARGINS[1])
    unused = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
    growth = max(size - connection.exec_driver_sql(unused).scalar_one(), 0)
    if disk.free < margin + growth + (0 if is_held else _RESERVE_BYTES):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    if not is_held:
        with open_private(reserve) as ballast:
            ballast.write(os.urandom(_RESERVE_BYTES))  # Zeros would take no room on a disk that compresses.


def keep_reserve(engine: Engine) -> None:
    """Take the reserve again if it has been given up, and there is room for it."""
    with engine.connect() as connection:
        try:
            check(connection, 0)
        except (OSError, DBAPIError) as error:
            if not is_full(error):
                raise


def is_short(engine: Engine) -> bool:
    """Whether the next small write may well fail."""
    if file := sqlite_file(engine):
        return shutil.disk_usage(file.parent).free < _ONE_WRITE
    with engine.connect() as connection:
        return not _holds_table(connection)


def for_deleting(engine: Engine) -> None:
    """SQLite needs room to overwrite what it deletes, and even to open."""
    if (file := sqlite_file(engine)) and shutil.disk_usage(file.parent).free < _MARGINS[0]:
        _reserve_beside(file).unlink(missing_ok=True)


def give_way(engine: Engine) -> None:
    """After an upload has filled Postgres's disk, where even a new connection may need room."""
    if not sqlite_file(engine):
        _release_table(engine)


def with_reserve(engine: Engine, write: Callable[[], Result]) -> Result:
    """On a full Postgres disk, give up the reserve and write again. SQLite's is kept for deleting."""
    try:
        return write()
    except DBAPIError as error:
        if sqlite_file(engine) or not is_full(error):
            raise
    _release_table(engine)
    return write()


def _reserve_beside(database: Path) -> Path:
    return database.with_suffix(".reserve")


def _holds_table(connection: Connection) -> bool:
    return bool(connection.scalar(text("SELECT pg_relation_size('reserve')")) >= _RESERVE_BYTES)


def _hold_table(connection: Connection) -> None:
    if _holds_table(connection):
        return
    try:
        connection.exec_driver_sql("LOCK TABLE reserve IN EXCLUSIVE MODE")  # Replicas that start together hold one.
        if not _holds_table(connection):
            connection.execute(_FILL, {"rows": _RESERVE_ROWS})
        connection.commit()
        _add_loose_end(connection)
    except DBAPIError:
        connection.rollback()
        with suppress(DBAPIError):
            _release_table(connection.engine)  # Or the part that fitted would take the last of the room.
        raise


def _add_loose_end(connection: Connection) -> None:
    """TRUNCATE may need a new page in the catalogue. Rows that were rolled back can be vacuumed away without one."""
    _run_alone(connection.engine, "VACUUM reserve")  # The first makes the table's maps, which takes room too.
    connection.execute(_FILL, {"rows": _LOOSE_ROWS})
    connection.rollback()


def _release_table(engine: Engine) -> None:
    with suppress(DBAPIError):  # A reserve that only partly fitted has no maps.
        _run_alone(engine, "VACUUM reserve")
    _run_alone(engine, "TRUNCATE reserve")


def _run_alone(engine: Engine, statement: str) -> None:
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql(statement)
