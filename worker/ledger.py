"""A claimed job's dealings with the database: what it needs, and what it made."""

from sqlalchemy.orm import Session

from app.db import blobs, job_states
from app.db.job_states import Claim
from app.db.tables import Dataset, Job, ModelVersion, Validation
from app.records import TrainingRequest, ValidationRequest, ValidationSummary, VersionRecord
from app.services import audit, datasets, lineage, registry
from app.services.context import Context
from ml.evaluation.external import ValidationSpec
from ml.training.result import Trained
from worker.orders import Order, TrainingOrder, Validated, ValidationOrder


def read_order(context: Context, claim: Claim) -> Order:
    with context.session() as session:
        job = session.get_one(Job, claim.job_id)
        table = datasets.stored_table(session, job.dataset_id)
        if job.kind == "train":
            return TrainingOrder(
                job.id, table, TrainingRequest.model_validate(job.instructions), context.settings.limits
            )
        version = registry.find(session, job.model_name, str(job.version))
        return ValidationOrder(
            job.id,
            table,
            blobs.read(session, version.bundle_id),
            registry.record_of(version).development_population,
            ValidationRequest.of_job(job.instructions).reading,
            lineage.sources(session, version),
        )


def store(context: Context, claim: Claim, outcome: Trained | Validated) -> bool:
    """Store the result and end the job in one transaction. False if the job is no longer this attempt's to end."""
    contents = [outcome.scored.to_bytes(), *([outcome.bundle] if isinstance(outcome, Trained) else [])]
    with blobs.staged(context.engine, *contents) as ids, context.session() as session, session.begin():
        if not job_states.succeed(session, claim):
            return False
        job = session.get_one(Job, claim.job_id)
        dataset = session.get_one(Dataset, job.dataset_id)
        if isinstance(outcome, Trained):
            _register(session, job, dataset, outcome, *ids)
        else:
            _add_validation(session, job, dataset, outcome, *ids)
    return True


def _register(session: Session, job: Job, dataset: Dataset, trained: Trained, scored_id: str, bundle_id: str) -> None:
    request = TrainingRequest.model_validate(job.request)
    record = VersionRecord(
        **dict(trained.record), request=request, dataset_name=dataset.name, dataset_sha256=dataset.sha256
    )
    version = ModelVersion(
        name=job.model_name,
        job_id=job.id,
        dataset_id=dataset.id,
        bundle_id=bundle_id,
        scored_id=scored_id,
        label_review=trained.label_review.model_dump(),
    )
    registry.register(session, version, record, actor=job.created_by)
    lineage.record(session, version, ValidationSpec(group=request.group), trained.digests)
    job.version = version.version
    audit.record(
        session, audit.entry(job.created_by, "register", subject=job.id, model=version.name, version=version.version)
    )


def _add_validation(session: Session, job: Job, dataset: Dataset, validated: Validated, scored_id: str) -> None:
    metrics = validated.validation.performance.metrics
    session.add(
        Validation(
            id=job.id,
            version_id=registry.find(session, job.model_name, str(job.version)).id,
            dataset_id=dataset.id,
            summary=ValidationSummary(
                dataset_name=dataset.name, dataset_sha256=dataset.sha256, metrics=metrics
            ).model_dump(),
            record=validated.validation.model_dump(),
            scored_id=scored_id,
        )
    )
