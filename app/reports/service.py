"""A version's evidence: its own figures or an external validation's, at any threshold and by subgroup."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.audit import service as audit
from app.core.errors import NotFoundError
from app.core.isolation import isolated
from app.datasets import service as datasets
from app.db import blobs
from app.db.context import Scope
from app.db.paging import Page, Window, read_page
from app.jobs.requests import TrainingRequest, ValidationRequest
from app.jobs.tables import Job
from app.registry import lineage
from app.registry import service as registry
from app.registry.records import Recalibration, ValidationSummary, VersionRecord
from app.registry.tables import ModelVersion, Validation
from app.reports import work
from app.reports.evidence import Evidence
from ml import stored as formats
from ml.columns.features import Feature
from ml.columns.profiling import ColumnOverride
from ml.evaluation import validation as external
from ml.evaluation.external import ValidationSpec


def gather(
    scope: Scope,
    *,
    name: str,
    version: str,
    validation_id: str | None = None,
    threshold: float | None = None,
    positive_class: str | None = None,
    subgroups: Sequence[str] = (),
) -> Evidence:
    with scope.session() as session:
        found = registry.find(session, name, version)
        record = registry.record_of(found)
        stored = None if validation_id is None else _find_validation(session, found, validation_id)
        validation = formats.read(external.Validation, "validation", stored.record) if stored else None
        outcome = record.table.outcome.as_asked(threshold, positive_class)
        is_remeasured = threshold is not None or outcome != record.table.outcome
        scored, table, reading = b"", b"", ValidationSpec()
        if is_remeasured or subgroups:
            scope.actor.require("train")  # Figures cut finely enough can show single rows.
            scored = _scored_rows(session, stored or found)
        if subgroups:
            table = datasets.stored_table(session, (stored or found).dataset_id)
            reading = _reading_of(session, stored) if stored else lineage.last_reading(session, found)
            corrections = _corrections_of(session, found, record)

    performance, by_subgroup = (validation or record).performance, []
    event = outcome.summary["positive_class"]
    with ThreadPoolExecutor(1) as thread:  # Both at once, where both are asked for.
        if is_remeasured:
            before = performance if event == record.table.outcome.summary["positive_class"] else None
            again = thread.submit(isolated, partial(work.measure_again, scored, outcome, before), len(scored))
        if subgroups:
            known: dict[str, Feature | ColumnOverride] = {**corrections}
            known |= {feature.name: feature for feature in record.table.features}
            readings = {column: known.get(column, ColumnOverride()) for column in subgroups}
            task = partial(work.measure_by, table, record.table, reading, readings, scored, outcome)
            by_subgroup = isolated(task, len(table) + len(scored))
        if is_remeasured:
            performance = again.result()
    validated_on = ValidationSummary.model_validate(stored.summary) if stored else None
    return Evidence(name, found.version, record, event, performance, by_subgroup, validation, validated_on)


def search_validations(scope: Scope, window: Window, *, name: str, version: str) -> Page[Validation]:
    with scope.session() as session:
        own = select(Validation).filter_by(version_id=registry.find(session, name, version).id)
        return read_page(session, own.order_by(Validation.created_at.desc()), window)


def recalibrate(scope: Scope, *, name: str, version: str, validation_id: str) -> int:
    """Register the version again with its probabilities adjusted to a validation's rows. Returns the new number."""
    with scope.session() as session:
        parent = registry.find(session, name, version)
        stored = _find_validation(session, parent, validation_id)
        bundle, scored = blobs.read(session, parent.bundle_id), _scored_rows(session, stored)
        table, reading = datasets.stored_table(session, stored.dataset_id), _reading_of(session, stored)
        record, validation = registry.record_of(parent), formats.read(external.Validation, "validation", stored.record)
    task = partial(work.recalibrate, bundle, scored, table, reading)
    result = isolated(task, len(bundle) + len(scored) + len(table))
    summary = ValidationSummary.model_validate(stored.summary)
    record = _recalibrated_record(record, parent.version, summary, validation, result)
    with (
        blobs.staged(scope.engine, result.bundle, result.scored.to_bytes()) as (bundle_id, scored_id),
        scope.session() as session,
        session.begin(),
    ):
        dataset = datasets.hold(session, stored.dataset_id or "")
        child = ModelVersion(
            name=name, dataset_id=dataset.id, bundle_id=bundle_id, scored_id=scored_id, label_review={}
        )
        registry.register(session, child, record, actor=scope.actor.name)
        # Found again now that the name is locked, since a deleted parent would pass no lineage on.
        lineage.record(session, child, reading, result.digests, registry.find(session, name, str(parent.version)))
        audit.record(
            session, audit.entry(scope.actor.name, "recalibrate", subject=stored.id, model=name, version=child.version)
        )
    return child.version


def _recalibrated_record(
    record: VersionRecord,
    parent: int,
    table: ValidationSummary,
    validation: external.Validation,
    result: external.Recalibrated,
) -> VersionRecord:
    recalibration = Recalibration(
        dataset_name=table.dataset_name,
        dataset_sha256=table.dataset_sha256,
        notices=validation.notices,
        development_rows=record.recalibration.development_rows if record.recalibration else record.rows,
        development_population=record.development_population,
    )
    method = (
        f"Version {parent} with a new calibration slope and intercept, fitted on the {validation.rows.used:,} rows "
        f"of {table.dataset_name}. Each row was scored with those fitted on the other four folds."
    )
    of_these_rows = {
        "method": method,
        "rows": validation.rows,
        "population": [shift.validation for shift in validation.population],
        "performance": result.performance,
        "gaps": result.gaps,
    }
    outdated: dict[str, object] = {"comparison": None, "by_site": [], "by_time": None}
    return record.model_copy(
        update=of_these_rows | outdated | {"recalibrated_from": parent, "recalibration": recalibration}
    )


def _corrections_of(session: Session, version: ModelVersion, record: VersionRecord) -> dict[str, ColumnOverride]:
    """The record's own lack any missing code that was withheld."""
    instructions = session.scalar(select(Job.instructions).filter_by(id=version.job_id))
    return (formats.read(TrainingRequest, "request", instructions) if instructions else record.request).columns


def _reading_of(session: Session, validation: Validation) -> ValidationSpec:
    return ValidationRequest.of_job(session.get_one(Job, validation.id).instructions).reading


def _find_validation(session: Session, version: ModelVersion, validation_id: str) -> Validation:
    found = session.scalar(select(Validation).filter_by(id=validation_id, version_id=version.id))
    if found is None:
        raise NotFoundError("validation_not_found", "This version has no finished validation with this id.")
    return found


def _scored_rows(session: Session, owner: ModelVersion | Validation) -> bytes:
    if owner.scored_id is None:
        raise NotFoundError("rows_deleted", "This needs the row-by-row results, which were deleted with their dataset.")
    return blobs.read(session, owner.scored_id)
