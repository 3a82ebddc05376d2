"""From the patients whose outcomes have come to a recalibration, a new training, or a candidate's figures."""

from contextlib import suppress
from functools import partial
from typing import Any, Literal

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.errors import ConflictError, NotFoundError
from app.core.isolation import isolated
from app.datasets import service as datasets
from app.datasets.copies import Origin
from app.datasets.revisions import revision_of
from app.datasets.tables import Dataset
from app.db.base import now
from app.db.context import Scope
from app.jobs import service as jobs
from app.jobs.requests import TrainingRequest, ValidationRequest
from app.jobs.tables import Job
from app.monitoring import kept, work
from app.monitoring.outcomes import Period
from app.monitoring.tables import KeptPrediction
from app.registry import service as registry
from app.registry.service import CHAMPION
from ml.messages import ExplainedError, InputError

Action = Literal["recalibrate", "retrain", "score"]


def update(scope: Scope, *, name: str, action: Action, version: str, period: Period) -> Job:
    found, record = registry.get_version(scope, name, version)
    request, number = jobs.request_of_version(scope, name=name, version=version), str(found.version)
    with scope.session() as session:
        wanted = select(
            KeptPrediction.reference,
            KeptPrediction.inputs,
            KeptPrediction.outcome,
            KeptPrediction.id,
            KeptPrediction.prediction_id,
        )
        judged = wanted.where(*kept.unexpired(session, name), *period.conditions, KeptPrediction.label.is_not(None))
        latest = {row.reference: row for row in session.execute(judged.order_by(KeptPrediction.id))}.values()
        joined = [(row.reference or "", row.inputs, row.outcome or {}) for row in latest]
        first = _training_table(session, request) if action == "retrain" else None
        earlier, revision = (datasets.stored_table(session, first.id), revision_of(first)) if first else (None, None)
    if not joined:
        raise ConflictError("no_outcomes", "No kept prediction has an outcome yet. Upload some first.")
    scope.settings.limits.check_shape(len(joined) + (first.rows if first else 0), len(record.table.columns))
    task = partial(work.as_table, record.table, joined, earlier, request.reading)
    upload = isolated(task, 1_000 * len(joined) + len(earlier or b""))
    title = f"{name} in use{' and in training' if first else ''}, {now():%Y-%m-%d %H:%M}"
    origin = Origin(first.id if first else None, [(row.id, row.prediction_id) for row in latest])
    dataset = datasets.store(scope, Dataset(name=title, sha256=upload.sha256), upload, revision=revision, origin=origin)
    try:
        if action == "retrain":
            return jobs.train(scope, _on(request, dataset.id, {each.name for each in upload.profile.columns}))
        as_joined = record.confirmed_reading.columns  # They were checked when they came.
        validation = ValidationRequest(dataset_id=dataset.id, columns=as_joined, recalibrate=action == "recalibrate")
        job = jobs.validate(scope, validation, name=name, version=number)
    except ExplainedError:
        datasets.delete_if_unused(scope, dataset_id=dataset.id)
        raise
    if action == "score" and CHAMPION not in (each.alias for each in found.aliases):
        with suppress(NotFoundError, InputError):  # For comparing, unless there is none or it has seen these patients.
            jobs.validate(scope, validation, name=name, version=CHAMPION)
    return job


def _training_table(session: Session, request: TrainingRequest) -> Dataset:
    if (dataset := session.get(Dataset, request.dataset_id)) is None:
        raise ConflictError(
            "dataset_deleted",
            "This version's training table has been deleted, so there is nothing to add these patients to. "
            "Retrain an earlier version, or recalibrate this one.",
        )
    return dataset


def _on(request: TrainingRequest, dataset_id: str, columns: set[str]) -> TrainingRequest:
    """Without what it says of columns that this table lacks."""
    changes: dict[str, Any] = {
        "dataset_id": dataset_id,
        "columns": {name: each for name, each in request.columns.items() if name in columns},
        **{
            field: [name for name in getattr(request, field) if name in columns]
            for field in ("exclude", "compare_with")
        },
        **{field: None for field in ("group", "site", "date") if getattr(request, field) not in columns},
    }
    marking = [work.IN_USE] if work.IN_USE in columns and work.IN_USE not in request.exclude else []
    return request.model_copy(update=changes | {"exclude": [*changes["exclude"], *marking]})
