from datetime import date, datetime
from typing import Annotated, Any

from pydantic import BaseModel, Field

from app.monitoring.updating import Action
from app.registry.schemas import VersionNumber
from app.registry.service import CHAMPION
from app.web.schemas import EXAMPLE_ID, EXAMPLE_TIME, FileForm, Label, example
from ml.types import Frozen


class KeptOut(BaseModel):
    model_config = example(
        prediction_id=EXAMPLE_ID,
        reference="H1042",
        version=1,
        at=EXAMPLE_TIME,
        actor="ward-dashboard",
        inputs={"age": 61},
        answer={"label": "damp heat"},
        outcome=None,
    )

    prediction_id: str
    reference: str | None
    version: int
    at: datetime
    actor: str
    inputs: dict[str, Any]
    answer: dict[str, Any]
    outcome: dict[str, str] | None


class OutcomesForm(FileForm):
    confirmed: bool = False
    """Take the outcomes as they stand, despite a refusal that says so."""


class ErasedOut(BaseModel):
    model_config = example(erased=2)

    erased: int


class UpdateIn(Frozen):
    model_config = example(action="recalibrate")

    action: Action
    """`retrain` adds these patients to the training table. `score` validates a candidate, and the champion too."""
    version: Annotated[VersionNumber | Label, Field(examples=[CHAMPION])] = CHAMPION
    since: date | None = None
    until: date | None = None
