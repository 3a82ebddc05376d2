"""A job that validates a version on another table."""

from sqlalchemy.orm import Session

from app.core.settings import Settings
from app.datasets import service as datasets
from app.datasets.revisions import revision_of
from app.datasets.tables import Dataset
from app.db import blobs
from app.jobs.requests import ValidationRequest
from app.jobs.tables import Job
from app.registry import lineage
from app.registry import service as registry
from app.registry.records import ValidationSummary
from app.registry.tables import Validation
from app.reports.updates import register_recalibrated
from ml.evaluation.revision import Changes
from ml.messages import Notice
from worker.orders import Validated, ValidationOrder


def order(session: Session, job: Job, settings: Settings) -> ValidationOrder:
    version = registry.find(session, job.model_name, str(job.version))
    return ValidationOrder(
        job.id,
        datasets.stored_table(session, job.dataset_id),
        blobs.read(session, version.bundle_id),
        registry.record_of(version).development_population,
        ValidationRequest.of_job(job.instructions).reading,
        lineage.sources(session, version),
        ValidationRequest.of_job(job.instructions).recalibrate,
    )


def contents(validated: Validated) -> list[bytes]:
    update = validated.recalibrated
    return [validated.scored.to_bytes(), *([update.bundle, update.scored.to_bytes()] if update else [])]


def store(session: Session, job: Job, validated: Validated, scored_id: str, *of_update: str) -> None:
    dataset = session.get_one(Dataset, job.dataset_id)
    validation, metrics = validated.validation, validated.validation.performance.metrics
    if (revision := revision_of(dataset)) and revision.changes != Changes():
        message = "This table's labels were revised after seeing a model's doubts, which flatters any model like it."
        notices = [Notice(code="revised_labels", message=message), *validation.notices]
        validation = validation.model_copy(update={"notices": notices})
    version = registry.find(session, job.model_name, str(job.version))
    summary = ValidationSummary(dataset_name=dataset.name, dataset_sha256=dataset.sha256, metrics=metrics)
    stored = Validation(
        id=job.id,
        version_id=version.id,
        dataset_id=dataset.id,
        summary=summary.model_dump(),
        record=validation.model_dump(),
        scored_id=scored_id,
    )
    session.add(stored)
    if validated.recalibrated:
        number = register_recalibrated(session, job.actor, version, stored, validated.recalibrated, *of_update)
        job.resolved = job.resolved | {"recalibrated_version": number}
