"""The record systems that are trusted, their spent tokens, and what became of each card."""

from datetime import datetime

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from app.db.base import Base, Created, Document, Id
from app.db.projects import InProject


class RecordSystem(InProject, Base):
    __tablename__ = "record_systems"

    id: Mapped[Id]
    name: Mapped[str]
    issuer: Mapped[str] = mapped_column(unique=True)  # It is all that tells a token's project.
    key_set: Mapped[Document]
    created_at: Mapped[Created]


class SpentToken(Base):
    __tablename__ = "spent_tokens"

    digest: Mapped[str] = mapped_column(primary_key=True)
    expires_at: Mapped[datetime] = mapped_column(index=True)


class Card(InProject, Base):
    """It holds nothing of the patient."""

    __tablename__ = "cards"
    __table_args__ = (Index(None, "project", "name", "at"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    version_id: Mapped[str] = mapped_column(ForeignKey("model_versions.id", ondelete="CASCADE"))
    at: Mapped[Created]
    outcome: Mapped[str | None]
    reason: Mapped[str | None]
