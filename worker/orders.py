"""What passes between a worker and its child. The child gets no settings and never touches the database."""

from dataclasses import dataclass

from app.records import TrainingRequest
from ml.evaluation.external import ValidationSpec
from ml.evaluation.lineage import Source
from ml.evaluation.population import Characteristic
from ml.evaluation.scored import Scored
from ml.evaluation.validation import Validation
from ml.limits import Limits


@dataclass(frozen=True)
class TrainingOrder:
    job_id: str
    table: bytes
    request: TrainingRequest
    limits: Limits


@dataclass(frozen=True)
class ValidationOrder:
    job_id: str
    table: bytes
    bundle: bytes
    population: list[Characteristic]
    spec: ValidationSpec
    sources: list[Source]


@dataclass(frozen=True)
class Validated:
    validation: Validation
    scored: Scored


Order = TrainingOrder | ValidationOrder


@dataclass(frozen=True)
class Assignment:
    order: Order
    card: str | None  # The GPU to use, as CUDA_VISIBLE_DEVICES names it.
