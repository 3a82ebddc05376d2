from fastapi import Response

from app.api.guard import Caller, CurrentContext, router
from app.api.problems import documented
from app.api.schemas.common import IdempotencyKey, ModelName, PageOut, Paging, VersionName
from app.api.schemas.jobs import JobIn, JobOut, ValidationIn
from app.db.tables import Job, JobStatus
from app.services import fleet, jobs
from app.services.context import Context

routes = router("train", "jobs")

_REFUSALS = documented(
    (409, "idempotency_key_reused", "This Idempotency-Key was used for a different request."),
    (429, "queue_full", "100 jobs are already waiting. Try again later, or add a worker."),
)


@routes.post("/jobs", status_code=202, responses=_REFUSALS)
def train_model(
    request: JobIn, context: CurrentContext, actor: Caller, response: Response, idempotency_key: IdempotencyKey = None
) -> JobOut:
    """Train on a dataset, then poll the job. A table that cannot be trained on is refused now, with the reason."""
    return _accepted(context, jobs.train(context, actor, request, idempotency_key=idempotency_key), response)


@routes.post("/models/{name}/versions/{version}/validations", status_code=202, responses=_REFUSALS)
def validate_version(
    name: ModelName,
    version: VersionName,
    request: ValidationIn,
    context: CurrentContext,
    actor: Caller,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> JobOut:
    """Score a frozen version on another labelled dataset. Rows that it has learnt from are left out. The validation
    takes the job's id."""
    job = jobs.validate(context, actor, request, name=name, version=version, idempotency_key=idempotency_key)
    return _accepted(context, job, response)


@routes.get("/jobs")
def list_jobs(context: CurrentContext, window: Paging, status: JobStatus | None = None) -> PageOut[JobOut]:
    """Newest first."""
    page, has_workers = jobs.search(context, window, status=status), fleet.has_workers(context)
    return PageOut(items=[JobOut.of(job, has_workers=has_workers) for job in page.items], total=page.total)


@routes.get("/jobs/{job_id}")
def get_job(job_id: str, context: CurrentContext) -> JobOut:
    """Poll this until `status` is succeeded, failed or cancelled."""
    return JobOut.of(jobs.get(context, job_id), has_workers=fleet.has_workers(context))


@routes.post("/jobs/{job_id}/cancel", responses=documented((409, "job_finished", "The job has already succeeded.")))
def cancel_job(job_id: str, context: CurrentContext, actor: Caller) -> JobOut:
    """A queued job is cancelled at once, and a running one within about a second. Nothing is registered."""
    return JobOut.of(jobs.cancel(context, actor, job_id=job_id))


def _accepted(context: Context, job: Job, response: Response) -> JobOut:
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return JobOut.of(job, has_workers=fleet.has_workers(context))
