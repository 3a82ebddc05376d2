from typing import Annotated, Any

from pydantic import BaseModel, Field, WithJsonSchema

from app.registry.schemas import VersionNumber
from app.registry.service import CHAMPION
from app.web.schemas import EXAMPLE_ID, FileForm, Label, example
from ml import synthetic
from ml.prediction.answers import Prediction
from ml.types import FailFast, Frozen

# Checked by the model's own schema, which can name the patient and the field.
Value = Annotated[Any, WithJsonSchema({"type": ["number", "boolean", "string", "null", "array"]})]


class PredictionsIn(Frozen):
    model_config = example(patients=[synthetic.PATIENT])

    patients: list[dict[str, Value]] = Field(min_length=1, fail_fast=True)
    """A value is a number, a boolean, the text that a file would hold, or a list of choices. An absent key or null is
    missing."""
    version: VersionNumber | Label | None = None
    """A version's number or an alias. By default the champion."""
    explain: bool = Field(False, strict=True)
    """Add each feature's contribution to the risk."""
    ask_next: bool = Field(False, strict=True)
    """Add the questions to ask next. A patient may then have no feature at all."""
    cannot_answer: FailFast[list[str]] = []
    """With `ask_next`, features that are not to be offered."""
    references: FailFast[list[Label | None]] | None = None
    """Your own name for each patient's episode. If the model keeps predictions, they are kept under these."""


class PredictionsOut(BaseModel):
    model_config = example(
        id=EXAMPLE_ID,
        model="syndrome",
        version=1,
        predictions=[
            {
                "label": "yin deficiency",
                "probabilities": {"damp heat": 0.18, "yin deficiency": 0.82},
                "prediction_set": ["yin deficiency"],
                "imputed": ["night_sweats"],
                "warnings": [],
            }
        ],
    )

    id: str
    """That of the request's entry in the audit trail."""
    model: str
    version: int
    predictions: list[Prediction]
    kept: bool = False
    """Whether the inputs and answers were stored."""


class BatchForm(FileForm):
    version: Label = Field(CHAMPION)
    """A version's number or an alias."""
