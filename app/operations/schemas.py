"""Health and status, as the API shows them."""

from pydantic import BaseModel

from app.jobs.fleet import WorkerStatus
from app.web.schemas import EXAMPLE_TIME, example


class StatusOut(BaseModel):
    model_config = example(
        workers=[
            {
                "name": "host:412",
                "started_at": EXAMPLE_TIME,
                "job_id": None,
                "device": "CPU",
                "reason": "No NVIDIA GPU was found.",
            }
        ],
        queued_jobs=0,
        running_jobs=0,
        broker_reachable=True,
    )

    workers: list[WorkerStatus]
    queued_jobs: int
    running_jobs: int
    broker_reachable: bool


class HealthOut(BaseModel):
    model_config = example(status="ok")

    status: str = "ok"
