from datetime import datetime

from pydantic import BaseModel

from app.api.schemas.common import EXAMPLE_ID, EXAMPLE_TIME, example
from app.db.tables import Role
from app.names import Name
from app.services.fleet import WorkerStatus
from ml.types import Frozen

_KEY = {"name": "ward-dashboard", "role": "predict", "created_at": EXAMPLE_TIME, "revoked_at": None}


class KeyIn(Frozen):
    model_config = example(name="ward-dashboard", role="predict")

    name: Name
    role: Role


class KeyOut(BaseModel):
    model_config = example(**_KEY)

    name: str
    role: Role
    created_at: datetime
    revoked_at: datetime | None


class NewKeyOut(KeyOut):
    model_config = example(**_KEY, key="mm_made-up-example")

    key: str
    """Shown this once."""


class AuditEntryOut(BaseModel):
    model_config = example(
        id=EXAMPLE_ID,
        at=EXAMPLE_TIME,
        actor="ward-dashboard",
        action="predict",
        subject=None,
        model="syndrome",
        version=1,
        rows=1,
        request_id="8c90…",
    )

    id: str
    at: datetime
    actor: str
    action: str
    subject: str | None
    """The id of a dataset or job, or the name of a key or alias."""
    model: str | None
    version: int | None
    rows: int | None
    request_id: str | None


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
