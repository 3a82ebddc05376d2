"""A version's evidence: its own figures or an external validation's, at any threshold and by subgroup."""

from collections.abc import Sequence
from functools import partial

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.db import blobs
from app.db.tables import ModelVersion, Validation
from app.errors import NotFoundError
from app.isolation import isolated
from app.records import ValidationSummary
from app.reports.evidence import Evidence
from app.services import audit, datasets, offloaded, registry
from app.services.context import Actor, Context, Page, Window, read_page
from ml.evaluation import validation as external
from ml.evaluation.scored import Decision


def gather(
    context: Context,
    actor: Actor,
    *,
    name: str,
    version: str,
    validation_id: str | None = None,
    threshold: float | None = None,
    subgroups: Sequence[str] = (),
) -> Evidence:
    with context.session() as session:
        found = registry.find(session, name, version)
        record = registry.record_of(found)
        stored = None if validation_id is None else _find_validation(session, found, validation_id)
        validation = external.Validation.model_validate(stored.record) if stored else None
        scored = table = b""
        if threshold is not None or subgroups:
            actor.require("train")  # Figures cut finely enough can show single rows.
            scored = _scored_rows(session, stored or found)
            table = datasets.stored_table(session, (stored or found).dataset_id) if subgroups else b""

    decision = Decision.of(record.table, threshold)
    performance = (validation or record).performance
    if threshold is not None:
        performance = isolated(partial(offloaded.measure_again, scored, decision), len(scored))
    by_subgroup = []
    if subgroups:
        work = partial(offloaded.measure_by, table, list(dict.fromkeys(subgroups)), scored, decision)
        by_subgroup = isolated(work, len(table) + len(scored))
    validated_on = ValidationSummary.model_validate(stored.summary) if stored else None
    return Evidence(name, found.version, record, performance, by_subgroup, validation, validated_on)


def search_validations(context: Context, window: Window, *, name: str, version: str) -> Page[Validation]:
    with context.session() as session:
        own = select(Validation).filter_by(version_id=registry.find(session, name, version).id)
        return read_page(session, own.order_by(Validation.created_at.desc()), window)


def recalibrate(context: Context, actor: Actor, *, name: str, version: str, validation_id: str) -> int:
    """Register the version again with its probabilities adjusted to a validation's rows. Returns the new number."""
    with context.session() as session:
        parent = registry.find(session, name, version)
        stored = _find_validation(session, parent, validation_id)
        bundle, scored = blobs.read(session, parent.bundle_id), _scored_rows(session, stored)
        record, validation = registry.record_of(parent), external.Validation.model_validate(stored.record)
    bundle, scored, performance = isolated(partial(offloaded.recalibrate, bundle, scored), len(bundle) + len(scored))
    method = (
        f"Version {parent.version} with a new calibration slope and intercept, fitted on the {performance.rows:,} rows "
        f"of {stored.summary['dataset_name']}. Each row was scored with those fitted on the other four folds."
    )
    changes = {"method": method, "performance": performance, "rows": validation.rows, "comparison": None}
    record = record.model_copy(update=changes | {"recalibrated_from": parent.version})
    with (
        blobs.staged(context.engine, bundle, scored) as (bundle_id, scored_id),
        context.session() as session,
        session.begin(),
    ):
        dataset = datasets.hold(session, stored.dataset_id or "")
        child = ModelVersion(
            name=name, dataset_id=dataset.id, bundle_id=bundle_id, scored_id=scored_id, label_review={}
        )
        registry.register(session, child, record, actor=actor.name)
        audit.record(
            session, audit.entry(actor.name, "recalibrate", subject=stored.id, model=name, version=child.version)
        )
    return child.version


def _find_validation(session: Session, version: ModelVersion, validation_id: str) -> Validation:
    found = session.scalar(select(Validation).filter_by(id=validation_id, version_id=version.id))
    if found is None:
        raise NotFoundError("validation_not_found", "This version has no finished validation with this id.")
    return found


def _scored_rows(session: Session, owner: ModelVersion | Validation) -> bytes:
    if owner.scored_id is None:
        raise NotFoundError("rows_deleted", "This needs the row-by-row results, which were deleted with their dataset.")
    return blobs.read(session, owner.scored_id)
