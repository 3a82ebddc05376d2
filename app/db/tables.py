"""Every table. The database is the service's only state."""

import uuid
from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar, Literal, get_args

from sqlalchemy import (
    JSON,
    BigInteger,
    CheckConstraint,
    Column,
    DateTime,
    Dialect,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

Role = Literal["admin", "train", "predict"]
JobKind = Literal["train", "validate"]
JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Document = dict[str, Any]


class UtcDateTime(TypeDecorator[datetime]):
    """SQLite drops time zones, and Postgres answers in its own."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


def new_id() -> str:
    return str(uuid.uuid4())


def now() -> datetime:
    return datetime.now(UTC)


def _one_of(column: str, choices: object) -> CheckConstraint:
    return CheckConstraint(f"{column} IN {get_args(choices)}", name=f"known_{column}")


Id = Annotated[str, mapped_column(primary_key=True, default=new_id)]
Serial = Annotated[int, mapped_column(BigInteger().with_variant(Integer, "sqlite"), primary_key=True)]
Created = Annotated[datetime, mapped_column(default=now)]
SourceDataset = Annotated[str | None, mapped_column(ForeignKey("datasets.id", ondelete="SET NULL"), index=True)]


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "%(table_name)s_pk",
            "fk": "%(table_name)s_%(column_0_N_name)s_fk",
            "uq": "%(table_name)s_%(column_0_N_name)s_unique",
            "ix": "%(table_name)s_%(column_0_N_name)s_index",
            "ck": "%(table_name)s_%(constraint_name)s",
        }
    )
    # JSON rather than JSONB, which would reorder keys.
    type_annotation_map: ClassVar = {
        str: Text,
        datetime: UtcDateTime,
        Document: JSON(none_as_null=True),
        Role: Text,
        JobKind: Text,
        JobStatus: Text,
    }


class Blob(Base):
    __tablename__ = "blobs"

    id: Mapped[Id]
    sha256: Mapped[str]
    size: Mapped[int] = mapped_column(BigInteger)
    created_at: Mapped[Created]


class BlobChunk(Base):
    __tablename__ = "blob_chunks"

    blob_id: Mapped[str] = mapped_column(ForeignKey("blobs.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class ApiKey(Base):
    __tablename__ = "api_keys"
    __table_args__ = (_one_of("role", Role),)

    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)  # For good, so that the audit trail's names stay unambiguous.
    role: Mapped[Role]
    digest: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[Created]
    revoked_at: Mapped[datetime | None]


class BrowserSession(Base):
    __tablename__ = "browser_sessions"

    digest: Mapped[str] = mapped_column(primary_key=True)
    key_id: Mapped[str] = mapped_column(ForeignKey("api_keys.id", ondelete="CASCADE"))
    is_link: Mapped[bool]  # A sign-in link's token, which is spent when it is exchanged for a session.
    expires_at: Mapped[datetime]


class Dataset(Base):
    __tablename__ = "datasets"

    id: Mapped[Id]
    name: Mapped[str]
    rows: Mapped[int]
    sha256: Mapped[str]  # Of the file as uploaded.
    profile: Mapped[Document] = mapped_column(deferred=True)
    table_id: Mapped[str] = mapped_column(ForeignKey("blobs.id"), index=True)
    created_at: Mapped[Created]


class DatasetFile(Base):
    """The upload itself, where reading it took a decision that the user may want to change."""

    __tablename__ = "dataset_files"

    dataset_id: Mapped[str] = mapped_column(ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True)
    blob_id: Mapped[str] = mapped_column(ForeignKey("blobs.id"), index=True)


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = (
        _one_of("kind", JobKind),
        _one_of("status", JobStatus),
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


class Worker(Base):
    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    started_at: Mapped[Created]
    seen_at: Mapped[datetime]
    device: Mapped[str | None]
    reason: Mapped[str | None]
    card: Mapped[str | None] = mapped_column(index=True, unique=True)  # The UUID of a GPU that it has to itself.


Table("reserve", Base.metadata, Column("filler", Integer))  # See `app.db.room`.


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


class AuditEntry(Base):
    """Append-only: triggers refuse any update or delete. It has no foreign keys, so that it outlives its subjects."""

    __tablename__ = "audit_entries"

    position: Mapped[Serial]
    id: Mapped[str] = mapped_column(unique=True, default=new_id)
    at: Mapped[Created]
    actor: Mapped[str]
    action: Mapped[str]
    subject: Mapped[str | None]  # The id of a dataset, job or key, or an alias.
    model: Mapped[str | None]
    version: Mapped[int | None]
    rows: Mapped[int | None]
    request_id: Mapped[str | None]
