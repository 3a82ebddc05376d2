"""New versions that need no training: recalibrated to a validation, or with another threshold."""

from functools import partial
from typing import Any, TypeVar

from sqlalchemy.orm import Session

from app.audit import service as audit
from app.core.actor import Actor
from app.core.errors import ConflictError
from app.core.isolation import isolated
from app.datasets import service as datasets
from app.db import blobs
from app.db.context import Scope
from app.registry import lineage
from app.registry import service as registry
from app.registry.records import Adoption, Recalibration, ValidationSummary, VersionRecord
from app.registry.tables import ModelVersion, Validation
from app.reports import service as evaluations
from app.reports import work
from ml import stored as formats
from ml.evaluation import validation as external
from ml.evaluation.travel import HeldOut
from ml.metrics.bootstrap import Estimate
from ml.monitoring.recalibrating import Recalibrated

Figures = TypeVar("Figures", bound=HeldOut)

_OF_A_THRESHOLD = {
    "accuracy",
    "macro_f1",
    "positive_f1",
    "diagnostic_rate",
    "sensitivity",
    "specificity",
    "ppv",
    "npv",
    "f1",
}


def recalibrate(scope: Scope, *, name: str, version: str, validation_id: str) -> int:
    """Register the version again with its probabilities adjusted to a validation's rows. Returns the new number."""
    with scope.session() as session:
        parent = registry.find(session, name, version)
        stored = evaluations.find_validation(session, parent, validation_id)
        bundle, scored = blobs.read(session, parent.bundle_id), registry.scored_rows(session, stored)
        table, reading = datasets.stored_table(session, stored.dataset_id), evaluations.reading_of(session, stored)
    result = isolated(partial(work.recalibrate, bundle, scored, table, reading), len(bundle) + len(scored) + len(table))
    with (
        blobs.staged(scope.engine, result.bundle, result.scored.to_bytes()) as ids,
        scope.session() as session,
        session.begin(),
    ):
        datasets.hold(session, stored.dataset_id or "")
        registry.hold_name(session, name)
        # Found again now that the name is locked, since a deleted parent would pass no lineage on.
        parent = registry.find(session, name, str(parent.version))
        return register_recalibrated(session, scope.actor, parent, session.get_one(Validation, stored.id), result, *ids)


def register_recalibrated(
    session: Session,
    actor: Actor,
    parent: ModelVersion,
    stored: Validation,
    result: Recalibrated,
    bundle_id: str,
    scored_id: str,
) -> int:
    summary, validation = (
        ValidationSummary.model_validate(stored.summary),
        formats.read(external.Validation, "validation", stored.record),
    )
    record = _recalibrated_record(registry.record_of(parent), parent.version, summary, validation, result)
    child = ModelVersion(
        name=parent.name, dataset_id=stored.dataset_id, bundle_id=bundle_id, scored_id=scored_id, label_review={}
    )
    registry.register(session, child, record)
    lineage.record(session, child, evaluations.reading_of(session, stored), result.digests, parent)
    entry = audit.entry(
        actor, "recalibrate", subject=stored.id, detail=summary.dataset_name, model=child.name, version=child.version
    )
    audit.record(session, entry)
    return child.version


def _recalibrated_record(
    record: VersionRecord,
    parent: int,
    table: ValidationSummary,
    validation: external.Validation,
    result: Recalibrated,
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
        "baseline": result.baseline,
        "table_one": validation.table_one,
    }
    outdated: dict[str, object] = {
        "comparison": None,
        "by_site": [],
        "by_time": None,
        "comparisons": [],
        "effects": [],
        "stability": None,
    }
    if record.regression:
        fitted = record.regression.fitted.model_copy(update={"blend": result.blend})
        outdated["regression"] = record.regression.model_copy(update={"fitted": fitted, "score_figures": None})
    return record.model_copy(
        update=of_these_rows | outdated | {"recalibrated_from": parent, "recalibration": recalibration}
    )


def adopt_threshold(
    scope: Scope, *, name: str, version: str, threshold: float, positive_class: str | None, reason: str | None
) -> int:
    """Register the version again, calling its labels from this risk. Returns the new number."""
    with scope.session() as session:
        parent = registry.find(session, name, version)
        record, review = registry.record_of(parent), parent.label_review
        outcome = record.table.outcome.adopting(threshold, positive_class)
        if outcome == record.table.outcome:
            raise ConflictError("same_threshold", f"Version {parent.version} has this threshold already.")
        bundle, scored = blobs.read(session, parent.bundle_id), registry.scored_rows(session, parent)
    bundle, performance = isolated(partial(work.with_outcome, bundle, scored, outcome), len(bundle) + len(scored))
    changes = {
        "table": record.table.model_copy(update={"outcome": outcome}),
        "performance": performance,
        "adoption": Adoption(version=parent.version, by=scope.actor.name, reason=reason),
    }
    record = record.model_copy(update=changes | _without_figures_of_calls(record))
    with (
        blobs.staged(scope.engine, bundle, scored) as (bundle_id, scored_id),
        scope.session() as session,
        session.begin(),
    ):
        dataset = datasets.hold(session, parent.dataset_id or "")
        child = ModelVersion(
            name=name, dataset_id=dataset.id, bundle_id=bundle_id, scored_id=scored_id, label_review=review
        )
        registry.register(session, child, record)
        lineage.inherit(session, child, registry.find(session, name, str(parent.version)))
        entry = audit.entry(scope.actor, "adopt_threshold", subject=f"{threshold:g}", model=name, version=child.version)
        audit.record(session, entry)
    return child.version


def _without_figures_of_calls(record: VersionRecord) -> dict[str, Any]:
    """Those that were made at the old threshold, from rows that were not kept."""

    def kept(metrics: dict[str, Estimate]) -> dict[str, Estimate]:
        return {name: each for name, each in metrics.items() if name not in _OF_A_THRESHOLD}

    def cleared(figures: Figures) -> Figures:
        by_class = [each.model_copy(update={"metrics": kept(each.metrics)}) for each in figures.by_class]
        return figures.model_copy(update={"metrics": kept(figures.metrics), "by_class": by_class})

    changes: dict[str, Any] = {"by_site": list(map(cleared, record.by_site))}
    if record.by_time:
        changes["by_time"] = cleared(record.by_time)
    if record.revised:
        changes["revised"] = record.revised.model_copy(
            update={"original_metrics": kept(record.revised.original_metrics)}
        )
    if record.comparison:
        members = [
            each.model_copy(update={"metrics": kept(each.metrics), "difference": kept(each.difference)})
            for each in record.comparison.members
        ]
        changes["comparison"] = record.comparison.model_copy(update={"members": members})
    return changes
