"""What every table is built from. The database is the service's only state."""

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
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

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


def one_of(column: str, choices: object) -> CheckConstraint:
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
        Literal: Text,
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


Table("reserve", Base.metadata, Column("filler", Integer))  # See `app.db.room`.
