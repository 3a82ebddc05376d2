"""The documents that the database keeps for versions. Changing one needs a step in `ml.stored`."""

from typing import Any

from app.jobs.requests import TrainingRequest
from ml.cohort.cohort import RowFlow
from ml.columns.profiling import ColumnOverride
from ml.evaluation.external import ValidationSpec
from ml.evaluation.population import Characteristic
from ml.messages import Notice
from ml.metrics.bootstrap import Estimate
from ml.monitoring.baseline import rough_baseline
from ml.monitoring.tally import Tallier
from ml.training.result import Record
from ml.types import Frozen


class VersionSummary(Frozen):
    """What lists show."""

    model: str
    """The kind of model, as in a job's options."""
    target: str
    outcome: dict[str, Any]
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


class Adoption(Frozen):
    """Of a threshold that was chosen after training."""

    version: int
    """The one that it was tried on."""
    by: str
    reason: str | None


class VersionRecord(Record):
    request: TrainingRequest
    dataset_name: str
    dataset_sha256: str
    """Of the file that the model was trained on."""
    recalibrated_from: int | None = None
    """The version whose probabilities this one adjusts."""
    recalibration: Recalibration | None = None
    adoption: Adoption | None = None

    @property
    def development_population(self) -> list[Characteristic]:
        return self.recalibration.development_population if self.recalibration else self.population

    @property
    def confirmed_reading(self) -> ValidationSpec:
        """For a time or a number that a person has vouched for."""
        outcome, reading = self.table.outcome, self.request.reading
        others = [name for name in outcome.columns if name != outcome.target]
        measured = [] if outcome.summary["classes"] else others or [outcome.target]
        own = {
            name: reading.columns.get(name, ColumnOverride()).model_copy(update={"confirmed": True})
            for name in measured
        }
        return reading.model_copy(update={"columns": reading.columns | own})

    @property
    def tallier(self) -> Tallier:
        baseline = self.baseline or rough_baseline(self.table, self.population, self.rows.groups)
        return Tallier(self.table, baseline, self.gaps.worth if self.gaps else [0.0] * len(baseline.variables))

    @property
    def summary(self) -> VersionSummary:
        return VersionSummary(
            model=self.provenance.options.model,
            **self.table.outcome.summary,
            features=[feature.name for feature in self.table.features],
            metrics=self.performance.metrics,
        )


class ValidationSummary(Frozen):
    dataset_name: str
    dataset_sha256: str
    metrics: dict[str, Estimate]
