from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field

from app.api.schemas.common import EXAMPLE_ID, EXAMPLE_TIME, example
from app.db.tables import ModelVersion, Validation
from app.records import ValidationSummary, VersionRecord, VersionSummary
from app.reports.evidence import Evidence
from app.reports.verdict import Finding, of_version
from app.services.registry import ModelVersions
from ml.evaluation import validation as external
from ml.evaluation.bootstrap import Estimate
from ml.evaluation.performance import Performance
from ml.evaluation.subgroups import Subgroup
from ml.types import Frozen

VersionNumber = Annotated[int, Field(ge=1, lt=10**9, strict=True)]

_METRICS = {"auroc": {"value": 0.9, "low": 0.88, "high": 0.92}, "log_loss": {"value": 0.4, "low": 0.36, "high": 0.44}}
_PERFORMANCE = {
    "rows": 700,
    "threshold": None,
    "metrics": _METRICS,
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
    "metrics": _METRICS,
    "dataset_id": EXAMPLE_ID,
    "job_id": EXAMPLE_ID,
    "created_at": EXAMPLE_TIME,
}


class VersionBrief(VersionSummary):
    model_config = example(**_VERSION)

    name: str
    version: int
    aliases: list[str]
    dataset_id: str | None
    job_id: str | None
    created_at: datetime

    @classmethod
    def of(cls, version: ModelVersion, **more: Any) -> Self:
        stored = {name: getattr(version, name) for name in ("name", "version", "dataset_id", "job_id", "created_at")}
        return cls(**version.summary, **stored, aliases=[each.alias for each in version.aliases], **more)


class VersionOut(VersionRecord, VersionBrief):
    """The example shows the first fields only."""

    model_config = example(**_VERSION, performance=_PERFORMANCE)

    verdict: list[Finding]

    @classmethod
    def of_whole(cls, version: ModelVersion, record: VersionRecord) -> Self:
        return cls.of(version, **dict(record) | {"table": record.table.public}, verdict=of_version(record))


class ModelOut(VersionBrief):
    """The champion, or without one the newest version, and all the versions."""

    model_config = example(**_VERSION, versions=[_VERSION])

    versions: list[VersionBrief]

    @classmethod
    def of_all(cls, model: ModelVersions) -> Self:
        return cls.of(model.current, versions=[VersionBrief.of(each) for each in model.versions])


class AliasIn(Frozen):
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


class EvaluationOut(BaseModel):
    model_config = example(name="syndrome", version=1, metrics=_METRICS, performance=_PERFORMANCE, subgroups=[])

    name: str
    version: int
    metrics: dict[str, Estimate]
    performance: Performance
    subgroups: list[Subgroup]
    verdict: list[Finding]

    @classmethod
    def of(cls, evidence: Evidence) -> Self:
        own = {name: getattr(evidence, name) for name in ("name", "version", "performance", "subgroups", "verdict")}
        external_only = dict(evidence.validation or ())
        return cls(**external_only | own, metrics=evidence.performance.metrics)


class ValidationOut(EvaluationOut, external.Validation):
    model_config = example(name="syndrome", version=1, metrics=_METRICS, performance=_PERFORMANCE, abstained=0)


class ValidationBrief(ValidationSummary):
    model_config = example(
        id=EXAMPLE_ID,
        dataset_id=EXAMPLE_ID,
        dataset_name="site-b",
        dataset_sha256="9f86d0…",
        metrics=_METRICS,
        created_at=EXAMPLE_TIME,
    )

    id: str
    """The same as its job's."""
    dataset_id: str | None
    created_at: datetime

    @classmethod
    def of(cls, stored: Validation) -> Self:
        return cls(**stored.summary, id=stored.id, dataset_id=stored.dataset_id, created_at=stored.created_at)
