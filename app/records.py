"""The documents that the database keeps for jobs and versions. Changing one needs a migration."""

from typing import Annotated, Any, Self

from pydantic import Field

from app.names import Name
from ml.cohort.cohort import RowFlow
from ml.cohort.privacy import redact_request
from ml.cohort.spec import CohortSpec
from ml.evaluation.bootstrap import Estimate
from ml.evaluation.external import ValidationSpec
from ml.evaluation.population import Characteristic
from ml.messages import Notice
from ml.options import TrainingOptions
from ml.training.result import Record
from ml.types import Frozen

Prose = Annotated[str, Field(max_length=4_000)]


class About(Frozen):
    """What only the author can say, for the report's TRIPOD+AI section."""

    intended_use: Prose | None = None
    population: Prose | None = None
    outcome: Prose | None = None
    data_source: Prose | None = None


class TrainingRequest(CohortSpec):
    dataset_id: str
    name: Name
    """The model's name. Training under a name again adds a version."""
    options: TrainingOptions = TrainingOptions()
    about: About = About()


class ValidationRequest(ValidationSpec):
    dataset_id: str
    """Another labelled table."""

    @classmethod
    def of_job(cls, instructions: dict[str, Any] | None) -> Self:
        """They also name the version."""
        request = instructions or {}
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


class VersionSummary(Frozen):
    """What lists show."""

    model: str
    """The kind of model, as in a job's options."""
    target: str
    classes: list[str]
    positive_class: str | None
    threshold: float | None
    features: list[str]
    metrics: dict[str, Estimate]
    """From rows that no fitted step saw, each with its 95% interval."""


class Recalibration(Frozen):
    """A recalibrated version's `rows`, `population` and figures are of this table. The rest is of its development."""

    dataset_name: str
    dataset_sha256: str | None
    notices: list[Notice]
    development_rows: RowFlow | None
    development_population: list[Characteristic]


class VersionRecord(Record):
    request: TrainingRequest
    dataset_name: str
    dataset_sha256: str
    """Of the file that the model was trained on."""
    recalibrated_from: int | None = None
    """The version whose probabilities this one adjusts."""
    recalibration: Recalibration | None = None

    @property
    def development_population(self) -> list[Characteristic]:
        return self.recalibration.development_population if self.recalibration else self.population

    @property
    def summary(self) -> VersionSummary:
        return VersionSummary(
            model=self.provenance.options.model,
            target=self.table.target,
            classes=self.table.classes,
            positive_class=self.table.positive_class,
            threshold=self.table.threshold,
            features=[feature.name for feature in self.table.features],
            metrics=self.performance.metrics,
        )


class ValidationSummary(Frozen):
    dataset_name: str
    dataset_sha256: str
    metrics: dict[str, Estimate]
