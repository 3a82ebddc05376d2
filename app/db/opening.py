"""Opening the database at a start: checking it, bringing it up to date, and saying plainly why that cannot be."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, Engine, func, select
from sqlalchemy.exc import ArgumentError, DBAPIError, NoSuchModuleError

from app.core.settings import Settings
from app.db import postgres, room
from app.db.backups import is_blank
from app.db.engine import connect, is_full, sqlite_file
from ml.messages import ExplainedError

_MIGRATION_LOCK = 0x6D61786D  # Any number, as long as every replica uses it.
_OLDEST_SQLITE = (3, 35)  # The first with RETURNING.
_FULL_ADVICE = "Upgrading needs some room. Free 20 MB and the size of its models, or move it to a larger disk."
_POSTGRES_ADVICE = {
    "42501": "Its role must be able to create tables: GRANT CREATE ON SCHEMA public TO that role.",
    "3F000": "Its search_path names no schema in which its role may create tables.",
}


def open_database(settings: Settings) -> Engine:
    try:
        url = settings.database
        is_new = url.get_backend_name() == "sqlite" and _check_sqlite(Path(url.database or ""), settings)
        engine = connect(url, settings.database_timeout_seconds)
    except (ArgumentError, NoSuchModuleError):
        raise _unavailable("MAXMINUS_DATABASE_URL is not a database's address.") from None
    file = sqlite_file(engine)
    try:
        room.for_deleting(engine)
        migrate(engine)
        if file:
            _let_shrink(file)
        room.keep_reserve(engine)
    except CommandError:
        raise _unavailable("A later release of maxminus has used it. Upgrade, or restore a backup.") from None
    except BaseException as error:
        if file and is_new:
            file.unlink()  # Or the next start would take it for a database that was emptied.
        if not isinstance(error, DBAPIError):
            raise
        advice = _FULL_ADVICE if is_full(error) else _POSTGRES_ADVICE.get(getattr(error.orig, "sqlstate", ""), "")
        raise _unavailable(f"{str(error.orig).partition(chr(10))[0]}. {advice}".strip()) from None
    return engine


def migrate(engine: Engine) -> None:
    """Safe to run from several processes at once."""
    with engine.connect() as connection, postgres.patiently():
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


def _check_sqlite(file: Path, settings: Settings) -> bool:
    """Whether it is yet to be made. A service that started blank would look as if nothing had been lost."""
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise _unavailable(
            f"This Python has SQLite {sqlite3.sqlite_version}, and 3.35 is needed. Use a newer Python, or Postgres."
        )
    restore = f"Restore a backup with `maxminus restore BACKUP --data-dir {file.parent}`"
    if is_blank(file):
        raise _unavailable(f"{file} is empty. {restore}, or, to start afresh, remove the folder.")
    if not file.exists() and settings.database_url is None and settings.key_file.exists():
        raise _unavailable(
            f"{file} is gone, but its key is still there. {restore}, or, to start afresh, remove the folder."
        )
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return not file.exists()


def _let_shrink(file: Path) -> None:
    """SQLite keeps the room of what is deleted until the file is rewritten once, which takes twice its size."""
    with closing(sqlite3.connect(file, timeout=30, isolation_level=None)) as connection:
        (shrinks,) = connection.execute("PRAGMA auto_vacuum").fetchone()
        if shrinks or shutil.disk_usage(file.parent).free < 3 * file.stat().st_size:
            return
        folder = str(file.parent).replace("'", "''")  # The copy must stay on the encrypted disk.
        connection.executescript(
            f"PRAGMA temp_store_directory = '{folder}'; PRAGMA auto_vacuum = FULL; VACUUM; "
            "PRAGMA temp_store_directory = ''; PRAGMA wal_checkpoint(TRUNCATE);"
        )


def _unavailable(cause: str) -> ExplainedError:
    return ExplainedError("database_unavailable", f"The database cannot be opened: {cause}")
