"""Asking for jobs, watching them and cancelling them."""

from functools import partial

from sqlalchemy import func, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.audit import service as audit
from app.core.actor import DEFAULT_PROJECT
from app.core.errors import BusyError, ConflictError, NotFoundError
from app.core.isolation import isolated
from app.datasets import service as datasets
from app.db.context import Scope
from app.db.paging import Page, Window, read_page
from app.jobs import states as job_states
from app.jobs import work
from app.jobs.requests import TrainingRequest, ValidationRequest
from app.jobs.tables import Job
from app.registry import lineage
from app.registry import service as registry
from ml import stored
from ml.cohort.spec import CohortSpec
from ml.columns.withheld import WITHHELD
from ml.messages import InputError


class UnknownEventError(InputError):
    def __init__(self, classes: list[str]) -> None:
        super().__init__("positive_class_needed", "The table does not say which class is the event. Please choose.")
        self.classes = classes


def train(
    scope: Scope,
    request: TrainingRequest,
    *,
    idempotency_key: str | None = None,
    ask_for_event: bool = False,
) -> Job:
    """With `ask_for_event`, two classes whose event is unknown raise UnknownEventError in place of training."""
    job = Job(kind="train", dataset_id=request.dataset_id, model_name=request.name, instructions=request.model_dump())
    _sign(job, scope, idempotency_key)
    with scope.session() as session:
        if earlier := _admit(scope, session, job):
            return earlier
        table = datasets.stored_table(session, request.dataset_id)
    spec = CohortSpec(**{name: getattr(request, name) for name in CohortSpec.model_fields})
    plan = isolated(partial(work.check_training, table, spec, request.options, scope.settings.limits), len(table))
    schema = plan.schema
    with scope.session() as session:
        registry.check_outcome(session, request.name, schema.outcome)
    if ask_for_event and schema.outcome.lacks_event:
        raise UnknownEventError(schema.outcome.stratum_names)
    job.request, job.resolved = plan.shown(request.model_dump()), plan.resolved
    return _enqueue(scope, job)


def validate(
    scope: Scope,
    request: ValidationRequest,
    *,
    name: str,
    version: str,
    idempotency_key: str | None = None,
) -> Job:
    with scope.session() as session:
        frozen = registry.find(session, name, version)
        job = Job(kind="validate", dataset_id=request.dataset_id, model_name=name, version=frozen.version)
        job.instructions = instructions = request.model_dump() | {"name": name, "version": version}
        _sign(job, scope, idempotency_key)
        if earlier := _admit(scope, session, job):
            return earlier
        schema = registry.record_of(frozen).table
        table = datasets.stored_table(session, request.dataset_id)
        sources = lineage.sources(session, frozen)
    size = len(table) + sum(len(each.table or each.digests) for each in sources)
    plan = isolated(partial(work.check_validation, table, schema, request.reading, sources), size)
    job.request, job.resolved = plan.shown(instructions), plan.resolved
    return _enqueue(scope, job)


def request_of(job: Job) -> TrainingRequest | ValidationRequest:
    """Once its dataset is deleted, it lacks the cells' texts."""
    document = job.instructions or job.request
    return (
        stored.read(TrainingRequest, "request", document) if job.kind == "train" else ValidationRequest.of_job(document)
    )


def request_of_version(scope: Scope, *, name: str, version: str) -> TrainingRequest:
    """The record's own lacks any text that few patients had."""
    with scope.session() as session:
        found = registry.find(session, name, version)
        whole = session.scalar(select(Job.instructions).filter_by(id=found.job_id))
        request = stored.read(TrainingRequest, "request", whole) if whole else registry.record_of(found).request
        if registry.record_of(found).adoption:
            return request.model_copy(update={name: found.summary[name] for name in ("threshold", "positive_class")})
    return request


def run_again(scope: Scope, *, job_id: str, dataset_id: str | None) -> Job:
    job = get(scope, job_id)
    request = request_of(job)
    if job.instructions is None and job.kind == "train" and job.version:
        request = request_of_version(scope, name=job.model_name, version=str(job.version))
    if WITHHELD in request.model_dump_json():
        raise InputError(
            "request_forgotten", "Some of this job's values were erased with its table. Ask for it afresh."
        )
    request = request.model_copy(update={"dataset_id": dataset_id or request.dataset_id})
    if isinstance(request, TrainingRequest):
        return train(scope, request)
    return validate(scope, request, name=job.model_name, version=str(job.version))


def latest_training(scope: Scope, dataset_id: str) -> Job | None:
    with scope.session() as session:
        return session.scalar(
            select(Job).filter_by(dataset_id=dataset_id, kind="train").order_by(Job.created_at.desc()).limit(1)
        )


def get(scope: Scope, job_id: str) -> Job:
    with scope.session() as session:
        job = session.get(Job, job_id)
    if job is None:
        raise NotFoundError("job_not_found", "No job has this id.")
    return job


def search(scope: Scope, window: Window, *, status: str | None = None) -> Page[Job]:
    query = select(Job).order_by(Job.created_at.desc(), Job.id)
    with scope.session() as session:
        return read_page(session, query.filter_by(status=status) if status else query, window)


def cancel(scope: Scope, *, job_id: str) -> Job:
    with scope.session() as session, session.begin():
        if job_states.request_cancel(session, job_id):
            audit.record(session, audit.entry(scope.actor, "cancel", subject=job_id))
    job = get(scope, job_id)
    if job.status in ("succeeded", "failed"):
        raise ConflictError("job_finished", f"The job has already {job.status}.")
    return job


def _sign(job: Job, scope: Scope, idempotency_key: str | None) -> None:
    """One admin may use the same key in two projects."""
    job.created_by, job.project = scope.actor.name, scope.actor.project
    is_plain = idempotency_key is None or job.project == DEFAULT_PROJECT
    job.idempotency_key = idempotency_key if is_plain else f"{job.project}/{idempotency_key}"


def _admit(scope: Scope, session: Session, job: Job) -> Job | None:
    """The job that an earlier try of this request made, if any. Otherwise there must be room for a new one."""
    if job.idempotency_key is not None:
        same_key = select(Job).filter_by(created_by=job.created_by, idempotency_key=job.idempotency_key)
        if earlier := session.scalar(same_key):
            if earlier.instructions not in (None, job.instructions):
                raise ConflictError("idempotency_key_reused", "This Idempotency-Key was used for a different request.")
            return earlier
    limit = scope.settings.max_queued_jobs
    if session.scalars(select(func.count()).where(Job.status == "queued")).one() >= limit:
        raise BusyError("queue_full", f"{limit} jobs are already waiting. Try again later, or add a worker.")
    return None


def _enqueue(scope: Scope, job: Job) -> Job:
    with scope.session() as session:
        table = datasets.hold(session, job.request["dataset_id"]).name
        if job.version is not None:
            registry.find(session, job.model_name, str(job.version), lock=True)
        session.add(job)
        try:
            session.flush()
        except IntegrityError:  # A retry of the same request got in first.
            session.rollback()
            if earlier := _admit(scope, session, job):
                return earlier
            raise
        entry = audit.entry(
            job.actor, job.kind, subject=job.id, detail=table, model=job.model_name, version=job.version
        )
        audit.record(session, entry)
        session.commit()
    scope.broker.send(job.id)  # Only after the commit, or a worker could look for a row that is not there yet.
    return job
