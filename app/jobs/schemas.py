from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from app.jobs.requests import TrainingRequest, ValidationRequest
from app.jobs.tables import Job, JobKind, JobStatus
from app.web.schemas import EXAMPLE_ID, EXAMPLE_TIME, example
from ml.cohort.study import Study
from ml.messages import Notice
from ml.pace import Progress
from ml.types import Frozen

_REQUEST: dict[str, Any] = {"dataset_id": EXAMPLE_ID, "target": "syndrome", "name": "syndrome"}


class JobIn(TrainingRequest):
    model_config = ConfigDict(json_schema_extra={"examples": [_REQUEST]})


class ValidationIn(ValidationRequest):
    model_config = example(dataset_id=EXAMPLE_ID)


class RerunIn(Frozen):
    model_config = example(dataset_id=EXAMPLE_ID)

    dataset_id: str | None = None
    """By default the job's own."""


class VersionRef(BaseModel):
    name: str
    version: int


class Statement(BaseModel):
    heading: str
    text: str
    is_caution: bool


class JobError(BaseModel):
    code: str
    detail: str


class JobOut(BaseModel):
    model_config = example(
        id=EXAMPLE_ID,
        kind="train",
        status="running",
        progress={"stage": "training", "fraction": 0.4},
        model=None,
        error=None,
        dataset_id=EXAMPLE_ID,
        request=_REQUEST,
        classes=["damp heat", "yin deficiency"],
        positive_class="damp heat",
        attempt=1,
        cancel_requested=False,
        created_by="admin",
        created_at=EXAMPLE_TIME,
        started_at=EXAMPLE_TIME,
        finished_at=None,
    )

    id: str
    kind: JobKind
    status: JobStatus
    progress: Progress
    model: VersionRef | None
    """Once the job has succeeded: the version that it made, or that it validated."""
    recalibrated_version: int | None = None
    error: JobError | None
    dataset_id: str | None
    request: dict[str, Any]
    outcome: dict[str, Any] | None = None
    """With the defaults filled in."""
    classes: list[str]
    positive_class: str | None
    study: Study | None = None
    """Of a training job: the design that it settled on. If that is wrong, cancel the job and correct it."""
    statements: list[Statement] = []
    """The same, as lines to show."""
    notices: list[Notice] = []
    attempt: int
    cancel_requested: bool
    created_by: str
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @classmethod
    def of(cls, job: Job, *, has_workers: bool = True) -> Self:
        progress = job.progress or {"stage": "starting", "fraction": 0}
        if job.status == "queued":
            progress = {"stage": "queued" if has_workers else "waiting: no worker is running", "fraction": 0}
        elif job.status != "running":
            progress = {"stage": job.status, "fraction": 1 if job.status == "succeeded" else progress["fraction"]}
        model = {"name": job.model_name, "version": job.version} if job.status == "succeeded" else None
        stored = {name: getattr(job, name) for name in cls.model_fields if hasattr(job, name)}
        said = Study(**study).statements if (study := job.resolved.get("study")) else []
        statements = [Statement(heading=heading, text=text, is_caution=flag) for heading, text, flag in said]
        return cls(**stored | job.resolved | {"progress": progress, "model": model, "statements": statements})
