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
from app.db.context import Scope
from app.db.paging import Page, Window, read_page
from app.jobs.requests import TrainingRequest, ValidationRequest
from app.jobs.tables import Job
from app.registry import lineage
from app.registry import service as registry
from app.registry.records import ValidationSummary, VersionRecord
from app.registry.tables import ModelVersion, Validation
from app.reports import work
from app.reports.evidence import Evidence
from ml import stored as formats
from ml.columns.features import Feature
from ml.columns.profiling import ColumnOverride
from ml.equation.printed import Equation, equation_of
from ml.evaluation import validation as external
from ml.evaluation.external import ValidationSpec
from ml.evaluation.paired import Paired
from ml.messages import InputError


def gather(
    scope: Scope,
    *,
    name: str,
    version: str,
    validation_id: str | None = None,
    threshold: float | None = None,
    positive_class: str | None = None,
    subgroups: Sequence[str] = (),
    against: str | None = None,
) -> Evidence:
    with scope.session() as session:
        found = registry.find(session, name, version)
        record = registry.record_of(found)
        stored = None if validation_id is None else find_validation(session, found, validation_id)
        validation = formats.read(external.Validation, "validation", stored.record) if stored else None
        outcome = record.table.outcome.as_asked(threshold, positive_class)
        is_remeasured = threshold is not None or outcome != record.table.outcome
        scored, table, reading = b"", b"", ValidationSpec()
        if is_remeasured or subgroups:
            scope.actor.require("train")  # Figures cut finely enough can show single rows.
            scored = registry.scored_rows(session, stored or found)
        if subgroups:
            table = datasets.stored_table(session, (stored or found).dataset_id)
            reading = reading_of(session, stored) if stored else lineage.last_reading(session, found)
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
    paired = None if against is None else _compare(scope, found, stored, against)
    return Evidence(name, found.version, record, event, performance, by_subgroup, validation, validated_on, paired)


def equation(scope: Scope, *, name: str, version: str) -> Equation:
    _, record = registry.get_version(scope, name, version)
    if record.regression is None:
        raise NotFoundError(
            "no_equation",
            f"This version is not one equation. Train one with `model` set to {record.table.outcome.regression}.",
        )
    return equation_of(record.regression, record.table)


def held_out_predictions(scope: Scope, *, name: str, version: str) -> tuple[int, bytes]:
    with scope.session() as session:
        found = registry.find(session, name, version)
        predictions, rows = _predictions_of(session, found, None), registry.record_of(found).performance.rows
    csv = isolated(partial(work.held_out_csv, predictions), predictions.size)
    entry = audit.entry(
        scope.actor,
        "view_rows",
        subject=found.dataset_id,
        detail="Held-out predictions",
        model=name,
        version=found.version,
        rows=rows,
    )
    audit.store(scope.engine, [entry])
    return found.version, csv


def _compare(scope: Scope, version: ModelVersion, validation: Validation | None, against: str) -> Paired:
    scope.actor.require("train")
    with scope.session() as session:
        other = registry.find(session, version.name, against)
        if other.id == version.id:
            raise InputError("not_comparable", "A version cannot be compared with itself.")
        records = [registry.record_of(session.merge(each, load=False)) for each in (version, other)]
        if validation is None and version.dataset_id != other.dataset_id and any(each.revised for each in records):
            raise InputError(
                "not_comparable",
                "The rows that both share leave out those that a review changed, which would favour the revised "
                "version. Read its figures on the original labels, or validate both on another table.",
            )
        own = _predictions_of(session, version, validation)
        theirs = _predictions_of(session, other, validation and _same_validation(session, other, validation))
    return isolated(partial(work.compare, own, theirs, f"version {other.version}"), own.size + theirs.size)


def _same_validation(session: Session, version: ModelVersion, like: Validation) -> Validation:
    for each in session.scalars(
        select(Validation).filter_by(version_id=version.id).order_by(Validation.created_at.desc())
    ):
        if each.summary["dataset_sha256"] == like.summary["dataset_sha256"]:
            return each
    raise InputError(
        "not_comparable", f"Version {version.version} has not been validated on this table. Do that first."
    )


def _predictions_of(session: Session, version: ModelVersion, validation: Validation | None) -> work.Predictions:
    return work.Predictions(
        registry.record_of(session.merge(version, load=False)).table,
        registry.scored_rows(session, validation or version),
        datasets.stored_table(session, (validation or version).dataset_id),
        reading_of(session, validation) if validation else lineage.last_reading(session, version),
    )


def search_validations(scope: Scope, window: Window, *, name: str, version: str) -> Page[Validation]:
    with scope.session() as session:
        own = select(Validation).filter_by(version_id=registry.find(session, name, version).id)
        return read_page(session, own.order_by(Validation.created_at.desc()), window)


def _corrections_of(session: Session, version: ModelVersion, record: VersionRecord) -> dict[str, ColumnOverride]:
    """The record's own lack any missing code that was withheld."""
    instructions = session.scalar(select(Job.instructions).filter_by(id=version.job_id))
    return (formats.read(TrainingRequest, "request", instructions) if instructions else record.request).columns


def reading_of(session: Session, validation: Validation) -> ValidationSpec:
    return ValidationRequest.of_job(session.get_one(Job, validation.id).instructions).reading


def find_validation(session: Session, version: ModelVersion, validation_id: str) -> Validation:
    found = session.scalar(select(Validation).filter_by(id=validation_id, version_id=version.id))
    if found is None:
        raise NotFoundError("validation_not_found", "This version has no finished validation with this id.")
    return found
