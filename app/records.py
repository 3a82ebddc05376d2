"""The documents that the database keeps for jobs and versions. Changing one needs a migration."""

from typing import Annotated

from pydantic import Field

from app.names import Name
from ml.cohort.spec import CohortSpec
from ml.evaluation.bootstrap import Estimate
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


class VersionRecord(Record):
    request: TrainingRequest
    dataset_name: str
    dataset_sha256: str
    """Of the file that the model was trained on."""
    recalibrated_from: int | None = None
    """The version whose probabilities this one adjusts."""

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
