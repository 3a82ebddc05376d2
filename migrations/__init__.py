"""Alembic's scripts, run by every start of the service."""
