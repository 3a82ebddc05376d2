"""Jobs and workers."""

from datetime import datetime
from typing import Literal

from sqlalchemy import (
    CheckConstraint,
    Index,
    UniqueConstraint,
)
from sqlalchemy.orm import Mapped, mapped_column

from app.core.actor import Actor
from app.db.base import Base, Created, Document, Id, SourceDataset, one_of
from app.db.projects import InProject

JobKind = Literal["train", "validate"]


JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class Job(InProject, Base):
    __tablename__ = "jobs"
    __table_args__ = (
        one_of("kind", JobKind),
        one_of("status", JobStatus),
        CheckConstraint("(status = 'running') = (lease_expires_at IS NOT NULL)", name="running_holds_a_lease"),
        UniqueConstraint("created_by", "idempotency_key"),
        Index(None, "status"),
    )

    id: Mapped[Id]
    kind: Mapped[JobKind]
    dataset_id: Mapped[SourceDataset]
    model_name: Mapped[str]
    version: Mapped[int | None]  # The one that a training job made, or that a validation is of.
    request: Mapped[Document]  # As it is shown, without text that few patients have.
    instructions: Mapped[Document | None]  # The request whole, until its dataset is deleted.
    resolved: Mapped[Document]  # What the request left to defaults, such as the positive class.
    created_by: Mapped[str]
    idempotency_key: Mapped[str | None]
    status: Mapped[JobStatus] = mapped_column(default="queued")
    attempt: Mapped[int] = mapped_column(default=0)  # Rises with each claim, and fences that worker's writes.
    losses: Mapped[int] = mapped_column(default=0)  # Attempts that died.
    worker: Mapped[str | None]
    lease_expires_at: Mapped[datetime | None]
    cancel_requested: Mapped[bool] = mapped_column(default=False)
    progress: Mapped[Document | None]
    error: Mapped[Document | None]
    created_at: Mapped[Created]
    sent_at: Mapped[Created]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    @property
    def actor(self) -> Actor:
        return Actor(self.created_by, "train", self.project)


class Worker(Base):
    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    started_at: Mapped[Created]
    seen_at: Mapped[datetime]
    device: Mapped[str | None]
    reason: Mapped[str | None]
    card: Mapped[str | None] = mapped_column(index=True, unique=True)  # The UUID of a GPU that it has to itself.
