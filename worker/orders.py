"""What passes between a worker and its child. The child gets no settings and never touches the database."""

from dataclasses import dataclass

from app.jobs.requests import TrainingRequest
from ml.evaluation.external import ValidationSpec
from ml.evaluation.lineage import Source
from ml.evaluation.population import Characteristic
from ml.evaluation.revision import Original
from ml.evaluation.validation import Validation
from ml.limits import Limits
from ml.monitoring.recalibrating import Recalibrated
from ml.outcomes.scored import Scored


@dataclass(frozen=True)
class Order:
    job_id: str


@dataclass(frozen=True)
class TrainingOrder(Order):
    table: bytes
    request: TrainingRequest
    limits: Limits
    original: Original | None = None  # Of a table whose labels were revised.


@dataclass(frozen=True)
class ValidationOrder(Order):
    table: bytes
    bundle: bytes
    population: list[Characteristic]
    spec: ValidationSpec
    sources: list[Source]
    recalibrates: bool = False


@dataclass(frozen=True)
class Validated:
    validation: Validation
    scored: Scored
    recalibrated: Recalibrated | None = None


@dataclass(frozen=True)
class Assignment:
    order: Order
    card: str | None  # The GPU to use, as CUDA_VISIBLE_DEVICES names it.
