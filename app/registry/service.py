"""Models and their versions. A version never changes."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial

from sqlalchemy import ColumnElement, and_, func, select, update
from sqlalchemy.orm import Session

from app.audit import service as audit
from app.audit.tables import AuditEntry
from app.core.actor import Actor
from app.core.errors import ConflictError, ForbiddenError, NotFoundError
from app.db import blobs
from app.db.context import Scope
from app.db.engine import upsert
from app.db.paging import Page, Window, read_page
from app.db.projects import project_of
from app.jobs.tables import Job
from app.registry.records import VersionRecord
from app.registry.tables import Alias, AliasChange, Model, ModelVersion, Validation
from ml import stored
from ml.messages import listing, quote
from ml.outcomes.base import Outcome

CHAMPION = "champion"


@dataclass(frozen=True)
class ModelVersions:
    versions: list[ModelVersion]  # Newest first.
    model: Model

    @property
    def current(self) -> ModelVersion:
        """The champion, or without one the newest."""
        champions = (each for each in self.versions if any(alias.alias == CHAMPION for alias in each.aliases))
        return next(champions, self.versions[0])


def register(session: Session, version: ModelVersion, record: VersionRecord) -> None:
    """Give a version the next number under its name. The caller commits."""
    # One statement takes the number and locks the name, so two jobs that finish at once get different numbers.
    next_number = upsert(session, Model).values(project=project_of(session), name=version.name, last_version=1)
    next_number = next_number.on_conflict_do_update(
        index_elements=["project", "name"], set_={"last_version": Model.last_version + 1}
    )
    version.version = session.scalars(next_number.returning(Model.last_version)).one()
    check_outcome(session, version.name, record.table.outcome)
    version.summary, version.record = record.summary.model_dump(), stored.marked(record.model_dump())
    session.add(version)
    session.flush()


def check_outcome(session: Session, name: str, outcome: Outcome) -> None:
    """A model has one outcome, or its callers would take one thing's risk for another's."""
    versions = list(session.scalars(select(ModelVersion).filter_by(name=name).order_by(ModelVersion.version.desc())))
    if not versions:
        return
    current = record_of(ModelVersions(versions, model_of(session, name)).current).table.outcome
    if not outcome.is_same_as(current):
        raise ConflictError(
            "different_outcome",
            f"Model {quote(name)} predicts {current.in_words}, and this version would predict {outcome.in_words}. "
            "Train it under another name.",
        )


def is_named(project: str, name: str, version: str) -> ColumnElement[bool]:
    """Matches a version by its number or by an alias."""
    if version.isascii() and version.isdigit() and len(version) < 10:
        return and_(ModelVersion.project == project, ModelVersion.name == name, ModelVersion.version == int(version))
    return (
        ModelVersion.id
        == select(Alias.version_id).filter_by(project=project, name=name, alias=version).scalar_subquery()
    )


def find(session: Session, name: str, version: str, *, lock: bool = False) -> ModelVersion:
    query = select(ModelVersion).where(is_named(project_of(session), name, version))
    found = session.scalar(query.with_for_update() if lock else query)
    if found is None:
        versions_of(session, name)
        raise NotFoundError("version_not_found", f"Model {quote(name)} has no version or alias {quote(version)}.")
    return found


def record_of(version: ModelVersion) -> VersionRecord:
    return stored.read(VersionRecord, "version", version.record)


def get_version(scope: Scope, name: str, version: str) -> tuple[ModelVersion, VersionRecord]:
    with scope.session() as session:
        found = find(session, name, version)
        return found, record_of(found)


def get_model(scope: Scope, name: str) -> ModelVersions:
    with scope.session() as session:
        return versions_of(session, name)


def search(scope: Scope, window: Window) -> Page[ModelVersions]:
    names = select(ModelVersion.name).group_by(ModelVersion.name).order_by(func.max(ModelVersion.created_at).desc())
    with scope.session() as session:
        page = read_page(session, names, window)
        return Page([versions_of(session, name) for name in page.items], page.total)


def download(scope: Scope, *, name: str, version: str) -> tuple[ModelVersion, bytes]:
    with scope.session() as session, session.begin():
        found = find(session, name, version)
        bundle = blobs.read(session, found.bundle_id)
        audit.record(session, audit.entry(scope.actor, "download", model=name, version=found.version))
    return found, bundle


def scored_rows(session: Session, owner: ModelVersion | Validation) -> bytes:
    if owner.scored_id is None:
        raise NotFoundError("rows_deleted", "This needs the row-by-row results, which were deleted with their dataset.")
    return blobs.read(session, owner.scored_id)


def delete_version(scope: Scope, *, name: str, version: str) -> None:
    blobs.delete_owner(scope, partial(_delete_version, actor=scope.actor, name=name, version=version))


def _delete_version(session: Session, actor: Actor, name: str, version: str) -> list[str | None]:
    hold_name(session, name)
    found = find(session, name, version, lock=True)
    check_unaliased(found)
    asked = (
        select(AuditEntry.id)
        .filter_by(model=name, version=found.version)
        .where(AuditEntry.action.in_(("predict", "score_file")))
    )
    if not actor.may("admin") and (found.version in champions_of(session, name) or session.scalar(asked.limit(1))):
        raise ForbiddenError("has_served", "This version has served, so only an admin can erase it. Retire it instead.")
    model = model_of(session, name)
    model.late_figures = None
    if model.proposal and model.proposal["version"] == found.version:
        model.proposal = None
    unfinished = select(Job.id).filter_by(model_name=name, version=found.version)
    if job_id := session.scalar(unfinished.where(Job.status.in_(("queued", "running"))).limit(1)):
        raise ConflictError("version_in_use", f"Job {job_id} is validating this version. Wait for it, or cancel it.")
    validations = session.scalars(select(Validation.scored_id).filter_by(version_id=found.id)).all()
    session.delete(found)
    audit.record(session, audit.entry(actor, "delete_version", model=name, version=found.version))
    return [found.bundle_id, found.scored_id, *validations]


def check_unaliased(version: ModelVersion) -> None:
    if version.aliases:
        held_by = listing(quote(alias.alias) for alias in version.aliases)
        raise ConflictError("version_in_use", f"The alias {held_by} points at this version. Move or remove it first.")


def check_in_service(number: int, retired_at: datetime | None) -> None:
    if retired_at:
        raise ConflictError("version_retired", f"Version {number} was retired on {retired_at:%Y-%m-%d}.")


def champions_of(session: Session, name: str) -> set[int | None]:
    """Every version that has been one."""
    return set(session.scalars(select(AliasChange.version).filter_by(name=name, alias=CHAMPION)))


def model_of(session: Session, name: str) -> Model:
    if (model := session.scalar(select(Model).filter_by(name=name))) is None:
        raise NotFoundError("model_not_found", f"No model is named {quote(name)}.")
    return model


def hold_name(session: Session, name: str) -> None:
    """Lock a model until the transaction ends, so that changes to its versions and aliases take turns."""
    session.execute(update(Model).filter_by(name=name).values(last_version=Model.last_version))


def versions_of(session: Session, name: str) -> ModelVersions:
    versions = list(session.scalars(select(ModelVersion).filter_by(name=name).order_by(ModelVersion.version.desc())))
    if not versions:
        raise NotFoundError("model_not_found", f"No model is named {quote(name)}.")
    return ModelVersions(versions, model_of(session, name))
