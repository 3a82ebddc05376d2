"""Datasets."""

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.db.base import Base, Created, Document, Id, Serial
from app.db.projects import InProject


class Dataset(InProject, Base):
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


class CopiedPrediction(Base):
    """A kept prediction whose patient is in a dataset. Once it is gone, however it went, the dataset must go too."""

    __tablename__ = "copied_predictions"

    id: Mapped[Serial]
    dataset_id: Mapped[str] = mapped_column(ForeignKey("datasets.id", ondelete="CASCADE"), index=True)
    kept_id: Mapped[int | None] = mapped_column(ForeignKey("kept_predictions.id", ondelete="SET NULL"), index=True)
