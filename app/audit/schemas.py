"""The audit trail's entries, as the API shows them."""

from datetime import datetime

from pydantic import BaseModel

from app.web.schemas import EXAMPLE_ID, EXAMPLE_TIME, example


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
    detail: str | None = None
    """Such as a table's name or a key's role."""
    model: str | None
    version: int | None
    rows: int | None
    request_id: str | None
