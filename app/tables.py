"""Every table, for whatever needs them all: foreign keys are found by name."""

from app.audit import tables as audit
from app.datasets import tables as datasets
from app.db.base import Base
from app.identity import tables as identity
from app.jobs import tables as jobs
from app.monitoring import tables as monitoring
from app.records import tables as records
from app.registry import tables as registry

__all__ = ["Base", "audit", "datasets", "identity", "jobs", "monitoring", "records", "registry"]
