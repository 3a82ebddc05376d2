"""What a job is asked to do."""

from typing import Annotated, Any, Self

from pydantic import Field

from app.core.names import Name
from ml import stored
from ml.cohort.privacy import redact_request
from ml.cohort.spec import CohortSpec
from ml.evaluation.external import ValidationSpec
from ml.options import TrainingOptions
from ml.types import Frozen

Prose = Annotated[str, Field(max_length=4_000)]


class About(Frozen):
    """What only the author can say, for the report's TRIPOD+AI section."""

    title: Prose | None = None
    abstract: Prose | None = None
    intended_use: Prose | None = None
    population: Prose | None = None
    outcome: Prose | None = None
    data_source: Prose | None = None
    users: Prose | None = None
    """What users must do with the input, and what they must know."""
    next_steps: Prose | None = None


class TrainingRequest(CohortSpec):
    dataset_id: str
    name: Name
    """The model's name. Training under a name again adds a version."""
    options: TrainingOptions = TrainingOptions()
    about: About = About()

    @property
    def reading(self) -> ValidationSpec:
        """A feature keeps its corrections in the schema, but the outcome's columns are read afresh each time."""
        own = {name: each for name, each in self.columns.items() if name in self.outcome_columns}
        return ValidationSpec(
            group=self.group, columns={name: each.model_copy(update={"missing": []}) for name, each in own.items()}
        )


class ValidationRequest(ValidationSpec):
    dataset_id: str
    """Another labelled table."""
    recalibrate: Annotated[bool, Field(strict=True)] = False
    """Also make a version that fits this table. The job's `recalibrated_version` names it."""

    @classmethod
    def of_job(cls, instructions: dict[str, Any] | None) -> Self:
        """They also name the version."""
        request = stored.up_to_date("request", instructions or {})
        return cls.model_validate({name: request[name] for name in cls.model_fields if name in request})

    @property
    def reading(self) -> ValidationSpec:
        return ValidationSpec(**{name: getattr(self, name) for name in ValidationSpec.model_fields})


def forgotten(request: dict[str, Any], error: dict[str, Any] | None) -> dict[str, Any]:
    """What a job keeps once its dataset is deleted: names and settings, and no cell's text."""
    return {
        "request": redact_request(request, allows=lambda text: False),
        "instructions": None,
        "resolved": {"classes": [], "positive_class": None},
        "error": error and {"code": error["code"], "detail": "The details were deleted with the job's dataset."},
    }
