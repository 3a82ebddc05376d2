"""Evaluations and validations, as the API shows them."""

from datetime import datetime
from typing import Annotated, Self

from pydantic import BaseModel, Field

from app.jobs.requests import Prose
from app.registry.schemas import EXAMPLE_METRICS, EXAMPLE_PERFORMANCE
from app.registry.tables import Validation
from app.reports.evidence import Evidence
from app.reports.verdict import Finding
from app.web.schemas import EXAMPLE_ID, EXAMPLE_TIME, example
from ml.cohort.cohort import RowFlow
from ml.evaluation.paired import Paired
from ml.evaluation.population import Shift
from ml.evaluation.subgroups import Subgroup
from ml.evaluation.table_one import TableOne
from ml.messages import Notice
from ml.metrics.bootstrap import Estimate
from ml.outcomes.performance import Performance
from ml.outcomes.spec import ClassName
from ml.types import Frozen


class EvaluationOut(BaseModel):
    model_config = example(
        name="syndrome", version=1, metrics=EXAMPLE_METRICS, performance=EXAMPLE_PERFORMANCE, subgroups=[]
    )

    name: str
    version: int
    metrics: dict[str, Estimate]
    performance: Performance
    subgroups: list[Subgroup]
    verdict: list[Finding]
    against: Paired | None = None
    comparisons: list[Paired] = []
    """With that version, and then with each column of `compare_with`."""

    @classmethod
    def of(cls, evidence: Evidence) -> Self:
        own = {
            name: getattr(evidence, name)
            for name in ("name", "version", "performance", "subgroups", "verdict", "against", "comparisons")
        }
        external_only = dict(evidence.validation or ())
        return cls(**external_only | own, metrics=evidence.performance.metrics)


class ThresholdIn(Frozen):
    model_config = example(threshold=0.2)

    threshold: Annotated[float, Field(gt=0, lt=1, strict=True)]
    positive_class: ClassName | None = None
    """Of two classes, the event, where the version has none."""
    reason: Prose | None = None
    """For the report."""


class _OfAnotherTable(Frozen):
    rows: RowFlow
    rows_shared: int = 0
    """The rows left out because the version was trained or recalibrated on their patients."""
    performance: Performance
    set_coverage: dict[str, float]
    """For each class, the share of its rows whose prediction set held it."""
    abstained: int
    """Rows that would have had no label. Their probabilities still count in the figures."""
    population: list[Shift]
    table_one: TableOne | None = None
    notices: list[Notice]


class ValidationOut(EvaluationOut, _OfAnotherTable):
    model_config = example(
        name="syndrome", version=1, metrics=EXAMPLE_METRICS, performance=EXAMPLE_PERFORMANCE, abstained=0
    )


class ValidationBrief(Frozen):
    model_config = example(
        id=EXAMPLE_ID,
        dataset_id=EXAMPLE_ID,
        dataset_name="site-b",
        dataset_sha256="9f86d0…",
        metrics=EXAMPLE_METRICS,
        created_at=EXAMPLE_TIME,
    )

    dataset_name: str
    dataset_sha256: str
    metrics: dict[str, Estimate]
    id: str
    """The same as its job's."""
    dataset_id: str | None
    created_at: datetime

    @classmethod
    def of(cls, stored: Validation) -> Self:
        return cls(**stored.summary, id=stored.id, dataset_id=stored.dataset_id, created_at=stored.created_at)
