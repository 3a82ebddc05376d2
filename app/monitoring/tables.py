"""Counts, which every version has, and kept predictions, which a model's owner may ask for."""

from datetime import date, datetime

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from app.db.base import Base, Document, Serial
from app.db.projects import InProject

_VERSION = "model_versions.id"


class Monitor(Base):
    __tablename__ = "monitors"

    version_id: Mapped[str] = mapped_column(ForeignKey(_VERSION, ondelete="CASCADE"), primary_key=True)
    waiting_rows: Mapped[int]  # Too few to be shown yet.
    tallies: Mapped[bytes]  # Theirs, and then those of the latest patients.
    alerts: Mapped[Document]


class MonitoredDay(Base):
    __tablename__ = "monitored_days"

    version_id: Mapped[str] = mapped_column(ForeignKey(_VERSION, ondelete="CASCADE"), primary_key=True)
    day: Mapped[date] = mapped_column(primary_key=True)
    tally: Mapped[bytes]


class KeptPrediction(InProject, Base):
    __tablename__ = "kept_predictions"
    __table_args__ = (
        Index(None, "project", "name", "reference", "at"),  # Without the time, SQLite would prefer the next.
        Index(None, "project", "name", "at"),
        Index(None, "project", "name", "outcome_at", "at", "reference"),
    )

    id: Mapped[Serial]
    name: Mapped[str]
    version_id: Mapped[str] = mapped_column(ForeignKey(_VERSION, ondelete="CASCADE"))
    version: Mapped[int]
    prediction_id: Mapped[str]
    reference: Mapped[str | None]
    actor: Mapped[str]
    at: Mapped[datetime]
    inputs: Mapped[Document]
    answer: Mapped[Document]
    probabilities: Mapped[bytes]  # Empty for an abstention, which is not judged.
    outcome: Mapped[Document | None]  # Its cells.
    outcome_at: Mapped[datetime | None]
    label: Mapped[bytes | None]  # Only on the answer that is judged.
