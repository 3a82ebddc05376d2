"""Watching a job."""

from fastapi import Request, Response

from app.datasets import service as datasets
from app.db.base import now
from app.db.paging import Window
from app.jobs import fleet
from app.jobs import service as jobs
from app.jobs.schemas import JobOut
from app.reports import drawing as reports
from app.web import sessions
from app.web.guard import CurrentScope
from app.web.rendering import page, redirect

routes = sessions.router("train")


@routes.get("/jobs/{job_id}")
def job_page(job_id: str, request: Request, scope: CurrentScope) -> Response:
    job = JobOut.of(jobs.get(scope, job_id), has_workers=fleet.has_workers(scope))
    done, curves, seconds_left = job.progress.fraction, job.progress.learning_curves, None
    if job.status == "running" and job.started_at and done > 0.1:
        seconds_left = (now() - job.started_at).total_seconds() * (1 - done) / done
    return page(
        request,
        "job.html",
        job=job,
        tables=datasets.search(scope, Window(200)).items,
        table=datasets.get(scope, job.dataset_id) if job.dataset_id else None,
        seconds_left=seconds_left,
        curves=reports.plot_progress(curves) if curves else None,
    )


@routes.get("/again")
def run_again(dataset_id: str, scope: CurrentScope, job: str = "", model: str = "", version: str = "") -> Response:
    """To the form of a job or a version, filled in, on the chosen table."""
    if not job:
        return redirect("datasets", dataset_id, model=model, version=version)
    earlier = jobs.get(scope, job)
    if earlier.kind == "train":
        return redirect("datasets", dataset_id, job=job)
    return redirect(
        "models", earlier.model_name, "versions", earlier.version, "validations", dataset_id=dataset_id, job=job
    )


@routes.post("/jobs/{job_id}/cancel")
def cancel(job_id: str, scope: CurrentScope, form: sessions.PostedForm) -> Response:
    jobs.cancel(scope, job_id=job_id)
    return redirect("jobs", job_id)
