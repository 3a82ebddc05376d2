"""What a dataset was made from, so that a kept prediction's patient does not outlive it there."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import bindparam, column, insert, literal, select, table
from sqlalchemy.orm import Session

from app.datasets.tables import CopiedPrediction, Dataset

_KEPT = table("kept_predictions", column("id"))


@dataclass(frozen=True)
class Origin:
    dataset_id: str | None = None
    kept_ids: Sequence[int] = ()


def record(session: Session, dataset_id: str, origin: Origin) -> None:
    inherited = select(literal(dataset_id), CopiedPrediction.kept_id).filter_by(dataset_id=origin.dataset_id)
    session.execute(insert(CopiedPrediction).from_select(["dataset_id", "kept_id"], inherited))
    if origin.kept_ids:
        # One that was erased a moment ago becomes null, as it would have a moment later.
        still_kept = select(_KEPT.c.id).where(_KEPT.c.id == bindparam("kept")).scalar_subquery()
        copying = insert(CopiedPrediction).values(dataset_id=dataset_id, kept_id=still_kept)
        session.connection().execute(copying, [{"kept": each} for each in origin.kept_ids])


def outlived(session: Session) -> Sequence[Dataset]:
    """The datasets that hold a patient whose prediction has been erased."""
    bereft = select(CopiedPrediction.dataset_id).where(CopiedPrediction.kept_id.is_(None))
    return session.scalars(select(Dataset).where(Dataset.id.in_(bereft))).all()
