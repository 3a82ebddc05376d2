"""Alembic's entry point. `app.db.opening` hands it a connection that holds the lock."""

from alembic import context

from app.tables import Base

context.configure(
    connection=context.config.attributes["connection"], target_metadata=Base.metadata, render_as_batch=True
)
with context.begin_transaction():
    context.run_migrations()
