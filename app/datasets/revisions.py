"""What a dataset that came of a label review records. It is kept with the profile."""

from sqlalchemy.orm import Session

from app.datasets.tables import Dataset
from app.db import blobs
from ml.evaluation.revision import Changes, Decision, Original
from ml.types import Frozen


class RevisionOut(Frozen):
    parent_id: str
    parent_name: str
    model: str
    version: int
    """The one whose doubts were reviewed."""
    decided_by: str
    decisions: list[Decision]
    """By the parent's rows."""


class Revision(RevisionOut):
    first_id: str
    earlier_deciders: list[str]
    changes: Changes

    @property
    def deciders(self) -> list[str]:
        return list(dict.fromkeys([*self.earlier_deciders, self.decided_by]))


def revision_of(dataset: Dataset) -> Revision | None:
    return Revision.model_validate(dataset.profile["revision"]) if "revision" in dataset.profile else None


def original_of(session: Session, dataset_id: str | None) -> Original | None:
    """None unless the dataset differs from an upload."""
    revision = revision_of(session.get_one(Dataset, dataset_id))
    if revision is None or revision.changes == Changes():
        return None
    first = session.get(Dataset, revision.first_id) if revision.changes.excluded else None
    return Original(revision.changes, revision.deciders, blobs.read(session, first.table_id) if first else None)
