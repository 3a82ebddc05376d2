"""The tables that a version has learnt from: the one that it was trained on, then each that it was recalibrated to."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.datasets import service as datasets
from app.db.context import Scope
from app.registry.tables import ModelVersion, VersionSource
from ml import stored
from ml.evaluation.external import ValidationSpec
from ml.evaluation.lineage import Source


def record(
    session: Session, version: ModelVersion, reading: ValidationSpec, digests: bytes, parent: ModelVersion | None = None
) -> None:
    """The caller commits."""
    position = inherit(session, version, parent) if parent else 0
    own = {"dataset_id": version.dataset_id, "reading": reading.model_dump(), "digests": digests}
    session.add(VersionSource(version_id=version.id, position=position, **own))


def inherit(session: Session, version: ModelVersion, parent: ModelVersion) -> int:
    """A copy of the parent's, so that deleting a version loses nothing of its children's. Returns how many."""
    inherited = _stored(session, parent.id)
    for each in inherited:
        own = {"dataset_id": each.dataset_id, "reading": each.reading, "digests": each.digests}
        session.add(VersionSource(version_id=version.id, position=each.position, **own))
    return len(inherited)


def sources(session: Session, version: ModelVersion) -> list[Source]:
    return [
        Source(
            each.digests,
            stored.read(ValidationSpec, "reading", each.reading),
            datasets.stored_table(session, each.dataset_id) if each.dataset_id else None,
        )
        for each in _stored(session, version.id)
    ]


def last_reading(session: Session, version: ModelVersion) -> ValidationSpec:
    """How the table that its own figures are of was read."""
    return stored.read(ValidationSpec, "reading", _stored(session, version.id)[-1].reading)


def dataset_ids(scope: Scope, *, name: str, version: int) -> set[str | None]:
    own = select(VersionSource.dataset_id).join(ModelVersion).filter_by(name=name, version=version)
    with scope.session() as session:
        return set(session.scalars(own))


def _stored(session: Session, version_id: str) -> list[VersionSource]:
    return list(
        session.scalars(select(VersionSource).filter_by(version_id=version_id).order_by(VersionSource.position))
    )
