"""Models, versions, aliases and validations."""

from datetime import datetime

from sqlalchemy import ForeignKey, ForeignKeyConstraint, Index, PrimaryKeyConstraint, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.db.base import Base, Created, Document, Id, Serial, SourceDataset
from app.db.projects import InProject


def _of_a_model() -> ForeignKeyConstraint:
    return ForeignKeyConstraint(["project", "name"], ["models.project", "models.name"])


class Model(InProject, Base):
    __tablename__ = "models"
    __table_args__ = (PrimaryKeyConstraint("project", "name"),)

    name: Mapped[str]
    last_version: Mapped[int]  # Never falls, so a number is not reused after a deletion.
    keep_predictions_days: Mapped[int] = mapped_column(server_default="0")
    needs_approval: Mapped[bool] = mapped_column(server_default=false())
    proposal: Mapped[Document | None]  # A promotion that waits for approval.
    bindings: Mapped[Document | None]
    last_upload: Mapped[Document | None]  # What came of the last file of outcomes.
    late_figures: Mapped[Document | None] = mapped_column(deferred=True)  # Until the kept predictions change.
    created_at: Mapped[Created]


class ModelVersion(InProject, Base):
    __tablename__ = "model_versions"
    __table_args__ = (UniqueConstraint("project", "name", "version"), _of_a_model())

    id: Mapped[Id]
    name: Mapped[str]
    version: Mapped[int]
    job_id: Mapped[str | None] = mapped_column(ForeignKey("jobs.id"), unique=True)
    dataset_id: Mapped[SourceDataset]
    summary: Mapped[Document]
    record: Mapped[Document] = mapped_column(deferred=True)
    bundle_id: Mapped[str] = mapped_column(ForeignKey("blobs.id"), index=True)
    # Row by row, so both go when the dataset does.
    scored_id: Mapped[str | None] = mapped_column(ForeignKey("blobs.id"), index=True)
    label_review: Mapped[Document | None] = mapped_column(deferred=True)
    created_at: Mapped[Created]
    retired_at: Mapped[datetime | None]

    aliases: Mapped[list["Alias"]] = relationship(lazy="selectin", viewonly=True, order_by="Alias.alias")


class VersionSource(Base):
    """A table that a version was trained on or recalibrated to, so that its rows never validate that version."""

    __tablename__ = "version_sources"

    version_id: Mapped[str] = mapped_column(ForeignKey("model_versions.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    dataset_id: Mapped[SourceDataset]
    reading: Mapped[Document]
    digests: Mapped[bytes]  # They outlive the dataset, and no route gives them out.


class Alias(InProject, Base):
    __tablename__ = "aliases"
    __table_args__ = (PrimaryKeyConstraint("project", "name", "alias"), _of_a_model())

    name: Mapped[str]
    alias: Mapped[str]
    version_id: Mapped[str] = mapped_column(ForeignKey("model_versions.id"))


class AliasChange(InProject, Base):
    __tablename__ = "alias_changes"
    __table_args__ = (Index(None, "name", "alias"), _of_a_model())

    id: Mapped[Serial]
    name: Mapped[str]
    alias: Mapped[str]
    version: Mapped[int | None]  # None when the alias was removed.
    is_rollback: Mapped[bool]
    actor: Mapped[str]
    reason: Mapped[str | None]
    approved_by: Mapped[str | None]
    at: Mapped[Created]


class Validation(Base):
    __tablename__ = "validations"

    id: Mapped[str] = mapped_column(ForeignKey("jobs.id"), primary_key=True)
    version_id: Mapped[str] = mapped_column(ForeignKey("model_versions.id", ondelete="CASCADE"), index=True)
    dataset_id: Mapped[SourceDataset]
    summary: Mapped[Document]
    record: Mapped[Document] = mapped_column(deferred=True)
    scored_id: Mapped[str | None] = mapped_column(ForeignKey("blobs.id"), index=True)
    created_at: Mapped[Created]
