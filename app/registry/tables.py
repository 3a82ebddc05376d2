"""Models, versions, aliases and validations."""

from sqlalchemy import (
    ForeignKey,
    Index,
    UniqueConstraint,
)
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.db.base import Base, Created, Document, Id, Serial, SourceDataset


class Model(Base):
    __tablename__ = "models"

    name: Mapped[str] = mapped_column(primary_key=True)
    last_version: Mapped[int]  # Never falls, so a number is not reused after a deletion.
    created_at: Mapped[Created]


class ModelVersion(Base):
    __tablename__ = "model_versions"
    __table_args__ = (UniqueConstraint("name", "version"),)

    id: Mapped[Id]
    name: Mapped[str] = mapped_column(ForeignKey("models.name"))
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

    aliases: Mapped[list["Alias"]] = relationship(lazy="selectin", viewonly=True, order_by="Alias.alias")


class VersionSource(Base):
    """A table that a version was trained on or recalibrated to, so that its rows never validate that version."""

    __tablename__ = "version_sources"

    version_id: Mapped[str] = mapped_column(ForeignKey("model_versions.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    dataset_id: Mapped[SourceDataset]
    reading: Mapped[Document]
    digests: Mapped[bytes]  # They outlive the dataset, and no route gives them out.


class Alias(Base):
    __tablename__ = "aliases"

    name: Mapped[str] = mapped_column(ForeignKey("models.name"), primary_key=True)
    alias: Mapped[str] = mapped_column(primary_key=True)
    version_id: Mapped[str] = mapped_column(ForeignKey("model_versions.id"))


class AliasChange(Base):
    __tablename__ = "alias_changes"
    __table_args__ = (Index(None, "name", "alias"),)

    id: Mapped[Serial]
    name: Mapped[str] = mapped_column(ForeignKey("models.name"))
    alias: Mapped[str]
    version: Mapped[int | None]  # None when the alias was removed.
    is_rollback: Mapped[bool]
    actor: Mapped[str]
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
