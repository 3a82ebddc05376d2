from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field

from app.jobs.requests import TrainingRequest
from app.registry.records import Adoption, Recalibration, VersionRecord
from app.registry.service import ModelVersions
from app.registry.sign_off import Changes, Proposal
from app.registry.tables import ModelVersion
from app.reports.verdict import Finding, of_version
from app.web.schemas import EXAMPLE_ID, EXAMPLE_TIME, example
from ml.cohort import schema as stored
from ml.cohort.cohort import RowFlow
from ml.cohort.study import Study
from ml.columns.events import Uncollected
from ml.columns.features import Feature
from ml.columns.withheld import Withheld
from ml.evaluation.comparison import Comparison
from ml.evaluation.effects import Effect
from ml.evaluation.importance import Importance
from ml.evaluation.paired import Paired
from ml.evaluation.population import Characteristic
from ml.evaluation.revision import Revised
from ml.evaluation.stability import Stability
from ml.evaluation.table_one import TableOne
from ml.evaluation.travel import LatestFigures, SiteFigures
from ml.messages import Notice
from ml.metrics.bootstrap import Estimate
from ml.metrics.sample_size import SampleSize
from ml.model.gaps import Gaps
from ml.outcomes.performance import Performance
from ml.training.result import LearningCurve, Provenance, Size
from ml.types import Frozen

VersionNumber = Annotated[int, Field(ge=1, lt=10**9, strict=True)]

EXAMPLE_METRICS = {
    "auroc": {"value": 0.9, "low": 0.88, "high": 0.92},
    "log_loss": {"value": 0.4, "low": 0.36, "high": 0.44},
}
EXAMPLE_PERFORMANCE = {
    "rows": 700,
    "threshold": None,
    "metrics": EXAMPLE_METRICS,
    "by_class": [],
    "confusion_matrix": [[250, 50], [60, 340]],
}
_VERSION: dict[str, Any] = {
    "name": "syndrome",
    "version": 1,
    "aliases": ["champion"],
    "model": "auto",
    "target": "syndrome",
    "classes": ["damp heat", "yin deficiency"],
    "positive_class": "damp heat",
    "threshold": None,
    "features": ["age", "thirst"],
    "metrics": EXAMPLE_METRICS,
    "dataset_id": EXAMPLE_ID,
    "job_id": EXAMPLE_ID,
    "created_at": EXAMPLE_TIME,
}


class Schema(Frozen):
    """Everything about a table's columns that a model must remember."""

    features: list[Feature]
    target: str
    outcome: dict[str, Any]
    classes: list[str]
    positive_class: str | None
    healthy_class: str | None
    threshold: float | None
    missing_outcomes: list[str]
    """Texts that the job declared to mean no outcome."""
    left_out_classes: list[str]
    withheld_outcomes: Withheld | None = None
    """Those of either list that too few patients had. The API never shows them."""
    columns: list[str]
    """Every column of the training table, in order."""
    identifiers: list[str]
    grouped_by: list[str]
    uncollected: Uncollected = {}
    """For each event of a long export, the features that take a participant's latest earlier value."""

    @classmethod
    def of(cls, table: stored.Schema) -> Self:
        outcome = table.outcome
        return cls(
            **outcome.summary,
            **table.model_dump(include={"columns", "identifiers", "grouped_by", "uncollected"}),
            features=[feature.public for feature in table.features],
            healthy_class=getattr(outcome, "healthy_class", None),
            missing_outcomes=outcome.missing_codes,
            left_out_classes=getattr(outcome, "left_out", []),
        )


class VersionBrief(Frozen):
    model_config = example(**_VERSION)

    model: str
    """The kind of model, as in a job's options."""
    target: str
    outcome: dict[str, Any] = {"kind": "classes"}
    """As the job gave it, with the defaults filled in."""
    classes: list[str]
    """The classes, the grades or the labels. A time or a number has none."""
    positive_class: str | None
    threshold: float | None
    features: list[str]
    metrics: dict[str, Estimate]
    """From rows that no fitted step saw, each with its 95% interval."""
    name: str
    version: int
    aliases: list[str]
    dataset_id: str | None
    job_id: str | None
    created_at: datetime
    retired_at: datetime | None = None

    @classmethod
    def of(cls, version: ModelVersion, **more: Any) -> Self:
        stored = {
            name: getattr(version, name)
            for name in ("name", "version", "dataset_id", "job_id", "created_at", "retired_at")
        }
        return cls(**version.summary, **stored, aliases=[each.alias for each in version.aliases], **more)


class VersionOut(VersionBrief):
    """The example shows the first fields only."""

    model_config = example(**_VERSION, performance=EXAMPLE_PERFORMANCE)

    table: Schema
    method: str
    """How the figures were obtained."""
    study: Study | None = None
    """Null for a version stored in format 1, whose design was not recorded."""
    rows: RowFlow
    performance: Performance
    by_site: list[SiteFigures] = []
    """With a `site`: each one's figures, from a model trained on the others."""
    by_time: LatestFigures | None = None
    """With a `date`: the latest patients' figures, from a model trained on the earlier ones."""
    gaps: Gaps | None = None
    """How the model did on held-out rows with cells blanked."""
    comparison: Comparison | None
    sample_size: SampleSize
    population: list[Characteristic]
    table_one: TableOne | None = None
    importance: list[Importance]
    effects: list[Effect] = []
    stability: Stability | None = None
    comparisons: list[Paired] = []
    """With each column of `compare_with`."""
    has_equation: bool = False
    by_size: list[Size] = []
    """With `max_features`: the figures of a regression on so many features, chosen inside each fold."""
    revised: Revised | None = None
    """Where its table came of a label review."""
    adoption: Adoption | None = None
    learning_curves: list[LearningCurve]
    selected_features: dict[str, int] | None
    """With feature selection, how many folds kept each feature."""
    rows_removed: int | None
    """With label cleaning, how many rows most folds left out of training."""
    rows_removed_by_fold: list[int] | None = None
    """And how many each fold did."""
    notices: list[Notice]
    provenance: Provenance
    request: TrainingRequest
    dataset_name: str
    dataset_sha256: str
    """Of the file that the model was trained on."""
    recalibrated_from: int | None = None
    """The version whose probabilities this one adjusts."""
    recalibration: Recalibration | None = None
    verdict: list[Finding]

    @classmethod
    def of_whole(cls, version: ModelVersion, record: VersionRecord) -> Self:
        fields = dict(record) | {"table": Schema.of(record.table), "verdict": of_version(record)}
        del fields["baseline"]
        return cls.of(version, has_equation=fields.pop("regression") is not None, **fields)


class SettingsIn(Frozen):
    """What is left out stays as it is."""

    model_config = example(keep_predictions_days=730, needs_approval=False)

    keep_predictions_days: Annotated[int, Field(ge=0, le=36_500, strict=True)] | None = None
    """Keep inputs and answers this long. Older ones are erased, and at 0 or null all."""
    needs_approval: Annotated[bool, Field(strict=True)] | None = None
    """A second person must approve each new champion. Only an admin can turn it off."""

    @property
    def changes(self) -> Changes:
        days = (self.keep_predictions_days or 0) if "keep_predictions_days" in self.model_fields_set else None
        return Changes(days, self.needs_approval)


class SettingsOut(BaseModel):
    model_config = example(keep_predictions_days=730, needs_approval=False)

    keep_predictions_days: int = 0
    needs_approval: bool = False


class ModelOut(VersionBrief):
    """The champion, or without one the newest version, and all the versions."""

    model_config = example(**_VERSION, versions=[_VERSION])

    versions: list[VersionBrief]
    settings: SettingsOut = SettingsOut()
    proposal: Proposal | None = None
    """A promotion that waits for approval."""

    @classmethod
    def of_all(cls, model: ModelVersions) -> Self:
        own = {"settings": SettingsOut.model_validate(model.model), "proposal": model.model.proposal}
        return cls.of(model.current, versions=[VersionBrief.of(each) for each in model.versions], **own)


class AliasIn(Frozen):
    model_config = example(version=2)

    version: VersionNumber
    reason: Annotated[str, Field(max_length=500)] | None = None
    """It is kept for good, in the audit trail."""


class ApprovalIn(Frozen):
    model_config = example(version=2)

    version: VersionNumber


class AliasChangeOut(BaseModel):
    model_config = example(
        name="syndrome", alias="champion", version=2, is_rollback=False, actor="admin", at=EXAMPLE_TIME
    )

    name: str
    alias: str
    version: int | None
    """Null where the alias was removed."""
    is_rollback: bool
    actor: str
    at: datetime
    reason: str | None = None
    approved_by: str | None = None
