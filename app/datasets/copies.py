"""What a dataset was made from, so that a kept prediction's patient does not outlive it there."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import bindparam, column, insert, literal, select, table
from sqlalchemy.orm import Session

from app.datasets.tables import CopiedPrediction, Dataset

_KEPT = table("kept_predictions", column("id"), column("prediction_id"))


@dataclass(frozen=True)
class Origin:
    dataset_id: str | None = None
    kept: Sequence[tuple[int, str]] = ()  # Each one's id, which SQLite may use again, and its request's.


def record(session: Session, dataset_id: str, origin: Origin) -> None:
    inherited = select(literal(dataset_id), CopiedPrediction.kept_id).filter_by(dataset_id=origin.dataset_id)
    session.execute(insert(CopiedPrediction).from_select(["dataset_id", "kept_id"], inherited))
    if origin.kept:
        # One that was erased a moment ago becomes null, as it would have a moment later.
        same = select(_KEPT.c.id).where(_KEPT.c.id == bindparam("kept"), _KEPT.c.prediction_id == bindparam("request"))
        still_kept = same.with_for_update(read=True, key_share=True).scalar_subquery()
        copying = insert(CopiedPrediction).values(dataset_id=dataset_id, kept_id=still_kept)
        session.connection().execute(copying, [{"kept": kept, "request": request} for kept, request in origin.kept])


def outlived(session: Session) -> Sequence[Dataset]:
    """The datasets that hold a patient whose prediction has been erased."""
    bereft = select(CopiedPrediction.dataset_id).where(CopiedPrediction.kept_id.is_(None))
    return session.scalars(select(Dataset).where(Dataset.id.in_(bereft))).all()
