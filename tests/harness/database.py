"""Looking into a deployment's database from outside."""

from contextlib import contextmanager

from alembic import command
from sqlalchemy import MetaData, create_engine, text

from app.core.settings import Settings
from app.db.engine import connect
from app.db.opening import alembic_config


@contextmanager
def connection_to(deployment):
    engine = connect(
        Settings(data_dir=deployment.data_dir, database_url=deployment.settings.get("database_url")).database
    )
    try:
        with engine.begin() as connection:
            yield connection
    finally:
        engine.dispose()


def execute(deployment, statement, **values):
    with connection_to(deployment) as connection:
        result = connection.execute(text(statement), values)
        return result.all() if result.returns_rows else None


def copy_format_1(sqlite_file, deployment):
    """Fill an empty Postgres database as the first release would have."""
    source, tables = create_engine(f"sqlite:///{sqlite_file}"), MetaData()
    with source.connect() as old, connection_to(deployment) as new:
        command.upgrade(alembic_config(new), "0001")
        tables.reflect(old)
        for table in tables.sorted_tables:
            for row in old.execute(table.select()).mappings() if table.name != "alembic_version" else ():
                new.execute(table.insert().values({name: value for name, value in row.items() if value is not None}))
        for table, serial in (("audit_entries", "position"), ("alias_changes", "id")):
            new.execute(
                text(f"SELECT setval(pg_get_serial_sequence('{table}', '{serial}'), max({serial})) FROM {table}")
            )
    source.dispose()


def count(deployment, table):
    return execute(deployment, f"SELECT count(*) FROM {table}")[0][0]
