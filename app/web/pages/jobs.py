"""Watching a job."""

from fastapi import Request, Response

from app.api.guard import Caller, CurrentContext
from app.api.schemas.jobs import JobOut
from app.db.tables import now
from app.services import fleet, jobs, reports
from app.web import sessions
from app.web.rendering import page, redirect

routes = sessions.router("train")


@routes.get("/jobs/{job_id}")
def job_page(job_id: str, request: Request, context: CurrentContext) -> Response:
    job = JobOut.of(jobs.get(context, job_id), has_workers=fleet.has_workers(context))
    done, curves, seconds_left = job.progress.fraction, job.progress.learning_curves, None
    if job.status == "running" and job.started_at and done > 0.1:
        seconds_left = (now() - job.started_at).total_seconds() * (1 - done) / done
    return page(
        request,
        "job.html",
        job=job,
        seconds_left=seconds_left,
        curves=reports.plot_progress(curves) if curves else None,
    )


@routes.post("/jobs/{job_id}/cancel")
def cancel(job_id: str, context: CurrentContext, actor: Caller, form: sessions.PostedForm) -> Response:
    jobs.cancel(context, actor, job_id=job_id)
    return redirect("jobs", job_id)
