"""Backing up and restoring SQLite. Postgres has pg_dump and pg_restore."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from sqlalchemy import URL

from ml.messages import InputError


def back_up(database: URL, target: Path) -> None:
    _copy(_file_of(database), target)


def restore(backup: Path, database: URL) -> None:
    target = _file_of(database)
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if is_blank(target):  # Its log belongs to what it was.
        for ending in ("", "-wal", "-shm"):
            target.with_name(target.name + ending).unlink(missing_ok=True)
    _copy(backup, target)


def is_blank(file: Path) -> bool:
    """Whether it is there, but has been emptied."""
    if not file.exists() or not file.stat().st_size:
        return file.exists()  # Without opening it, which would discard its log.
    with suppress(sqlite3.Error), closing(sqlite3.connect(file)) as connection:
        return not connection.execute("SELECT 1 FROM sqlite_master").fetchone()
    return False


def _file_of(database: URL) -> Path:
    if database.get_backend_name() != "sqlite":
        raise InputError("not_embedded", "This is for the embedded database. For Postgres use pg_dump and pg_restore.")
    return Path(database.database or "")


def _copy(source: Path, target: Path) -> None:
    if target.exists():
        raise InputError("file_exists", f"{target} exists already, and will not be overwritten.")
    target.touch(mode=0o600, exist_ok=False)
    try:
        with closing(sqlite3.connect(f"{source.resolve().as_uri()}?mode=ro", uri=True)) as connection:
            connection.execute("SELECT version_num FROM alembic_version")
            connection.execute("VACUUM INTO ?", [str(target)])  # One consistent snapshot, even while others write.
    except sqlite3.Error as error:
        target.unlink()
        raise InputError("copy_failed", f"{source} could not be copied as a maxminus database: {error}.") from None
