"""A job that trains a version."""

from sqlalchemy.orm import Session

from app.audit import service as audit
from app.core.settings import Settings
from app.datasets import service as datasets
from app.datasets.revisions import original_of
from app.datasets.tables import Dataset
from app.jobs.requests import TrainingRequest
from app.jobs.tables import Job
from app.registry import aliases, lineage
from app.registry import service as registry
from app.registry.records import VersionRecord
from app.registry.tables import ModelVersion
from ml import stored
from ml.training.result import Trained
from worker.orders import TrainingOrder


def order(session: Session, job: Job, settings: Settings) -> TrainingOrder:
    table = datasets.stored_table(session, job.dataset_id)
    request = stored.read(TrainingRequest, "request", job.instructions or {})
    return TrainingOrder(job.id, table, request, settings.limits, original_of(session, job.dataset_id))


def contents(trained: Trained) -> list[bytes]:
    return [trained.scored.to_bytes(), trained.bundle]


def store(session: Session, job: Job, trained: Trained, scored_id: str, bundle_id: str) -> None:
    dataset = session.get_one(Dataset, job.dataset_id)
    request = stored.read(TrainingRequest, "request", job.request)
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
    registry.register(session, version, record)
    lineage.record(session, version, request.reading, trained.digests)
    job.version = version.version
    audit.record(
        session, audit.entry(job.actor, "register", subject=job.id, model=version.name, version=version.version)
    )
    aliases.serve_if_first(session, job.actor, version)
