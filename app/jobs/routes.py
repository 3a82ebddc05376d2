from fastapi import Response

from app.db.context import Scope
from app.jobs import fleet
from app.jobs import service as jobs
from app.jobs.schemas import JobIn, JobOut, RerunIn, ValidationIn
from app.jobs.tables import Job, JobStatus
from app.web.guard import CurrentScope, router
from app.web.problems import documented
from app.web.schemas import IdempotencyKey, ModelName, PageOut, Paging, VersionName

routes = router("train", "jobs")

_REFUSALS = documented(
    (409, "idempotency_key_reused", "This Idempotency-Key was used for a different request."),
    (429, "queue_full", "100 jobs are already waiting. Try again later, or add a worker."),
)


@routes.post("/jobs", status_code=202, responses=_REFUSALS)
def train_model(
    request: JobIn, scope: CurrentScope, response: Response, idempotency_key: IdempotencyKey = None
) -> JobOut:
    """Train on a dataset, then poll the job. A table that cannot be trained on is refused now, with the reason."""
    return _accepted(scope, jobs.train(scope, request, idempotency_key=idempotency_key), response)


@routes.post("/models/{name}/versions/{version}/validations", status_code=202, responses=_REFUSALS)
def validate_version(
    name: ModelName,
    version: VersionName,
    request: ValidationIn,
    scope: CurrentScope,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> JobOut:
    """Score a frozen version on another labelled dataset. Rows that it has learnt from are left out. The validation
    takes the job's id."""
    job = jobs.validate(scope, request, name=name, version=version, idempotency_key=idempotency_key)
    return _accepted(scope, job, response)


@routes.post("/jobs/{job_id}/rerun", status_code=202, responses=_REFUSALS)
def run_again(job_id: str, scope: CurrentScope, response: Response, given: RerunIn | None = None) -> JobOut:
    """Ask for the same again, on the same dataset or another. A version names its job in `job_id`."""
    return _accepted(
        scope, jobs.run_again(scope, job_id=job_id, dataset_id=given.dataset_id if given else None), response
    )


@routes.get("/jobs")
def list_jobs(scope: CurrentScope, window: Paging, status: JobStatus | None = None) -> PageOut[JobOut]:
    """Newest first."""
    page, has_workers = jobs.search(scope, window, status=status), fleet.has_workers(scope)
    return PageOut(items=[JobOut.of(job, has_workers=has_workers) for job in page.items], total=page.total)


@routes.get("/jobs/{job_id}")
def get_job(job_id: str, scope: CurrentScope) -> JobOut:
    """Poll this until `status` is succeeded, failed or cancelled."""
    return JobOut.of(jobs.get(scope, job_id), has_workers=fleet.has_workers(scope))


@routes.post("/jobs/{job_id}/cancel", responses=documented((409, "job_finished", "The job has already succeeded.")))
def cancel_job(job_id: str, scope: CurrentScope) -> JobOut:
    """A queued job is cancelled at once, and a running one within about a second. Nothing is registered."""
    return JobOut.of(jobs.cancel(scope, job_id=job_id))


def _accepted(scope: Scope, job: Job, response: Response) -> JobOut:
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return JobOut.of(job, has_workers=fleet.has_workers(scope))
