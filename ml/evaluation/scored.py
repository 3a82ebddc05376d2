"""What every figure is computed from."""

import io
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ml.cohort.cohort import Schema
from ml.types import Flags, Floats, Integers


@dataclass(frozen=True)
class Scored:
    """Rows, with the probabilities given them by models that had not seen them."""

    numbers: Integers
    labels: Integers
    groups: Integers
    probabilities: Floats
    rankings: Floats | None = None  # What orders the rows for ROC and precision, if not the probabilities.

    def __getitem__(self, chosen: Flags) -> Self:
        return type(self)(**{name: array[chosen] for name, array in self._arrays().items()})

    def _arrays(self) -> dict[str, Any]:
        return {name: array for name, array in vars(self).items() if array is not None}

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez_compressed(buffer, allow_pickle=False, **self._arrays())
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            return cls(**arrays)


@dataclass(frozen=True)
class Decision:
    """The classes, and how probabilities become a label."""

    classes: list[str]
    positive: int | None = None
    healthy: int | None = None
    threshold: float | None = None

    @classmethod
    def of(cls, schema: Schema, threshold: float | None = None) -> Self:
        named = (schema.positive_class, schema.healthy_class)
        positive, healthy = (None if name is None else schema.classes.index(name) for name in named)
        return cls(schema.classes, positive, healthy, schema.threshold if threshold is None else threshold)

    @property
    def reported(self) -> list[int]:
        """The classes whose risks are examined. Of two, the other would only mirror the positive one."""
        return list(range(len(self.classes))) if self.positive is None else [self.positive]

    def call(self, probabilities: Floats) -> Integers:
        if self.threshold is None or self.positive is None:
            return np.asarray(probabilities.argmax(axis=1))
        return np.where(probabilities[:, self.positive] >= self.threshold, self.positive, 1 - self.positive)
