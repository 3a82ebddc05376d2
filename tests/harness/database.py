"""Looking into a deployment's database from outside."""

from contextlib import contextmanager

from sqlalchemy import text

from app.db.engine import connect
from app.settings import Settings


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


def count(deployment, table):
    return execute(deployment, f"SELECT count(*) FROM {table}")[0][0]
