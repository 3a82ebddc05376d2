"""What every figure is computed from."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ml.cohort.cohort import Schema
from ml.cohort.outcome import check_threshold
from ml.messages import InputError, listing, quote
from ml.types import Flags, Floats, Integers


@dataclass(frozen=True)
class Scored:
    """Rows, with the probabilities given them by models that had not seen them."""

    numbers: Integers
    labels: Integers
    groups: Integers
    probabilities: Floats
    rankings: Floats | None = None  # What orders the rows for ROC and precision, if not the probabilities.
    folds: Integers | None = None  # Which model scored each row, if there were several.
    widening: float = 1.0  # Of intervals, for the luck that those models share.

    def __getitem__(self, chosen: Flags) -> Self:
        return replace(self, **{name: array[chosen] for name, array in self._arrays().items()})

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        arrays: dict[str, Any] = {
            name: np.concatenate([vars(part)[name] for part in parts]) for name in parts[0]._arrays()
        }
        return cls(**arrays)

    def _arrays(self) -> dict[str, Any]:
        return {name: array for name, array in vars(self).items() if isinstance(array, np.ndarray)}

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez_compressed(buffer, allow_pickle=False, widening=self.widening, **self._arrays())
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            return cls(**{**arrays, "widening": float(arrays.get("widening", 1))})


@dataclass(frozen=True)
class Decision:
    """The classes, and how probabilities become a label."""

    classes: list[str]
    positive: int | None = None
    healthy: int | None = None
    threshold: float | None = None

    @classmethod
    def of(cls, schema: Schema, threshold: float | None = None, positive_class: str | None = None) -> Self:
        """The version's own, or with a reader's threshold and event."""
        named = (schema.positive_class, schema.healthy_class)
        if positive_class is not None and positive_class != schema.positive_class:
            if len(schema.classes) > 2 or positive_class not in schema.classes or schema.threshold is not None:
                raise InputError(
                    "wrong_positive_class",
                    "`positive_class` must be one of exactly two classes, and cannot change the event of a version "
                    f"that has a threshold. The classes are {listing(map(quote, schema.classes))}.",
                )
            named = (positive_class, schema.healthy_class)
        if threshold is not None:
            check_threshold(schema.classes, named[0])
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
