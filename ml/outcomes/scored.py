"""What every figure is computed from."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ml import stored
from ml.types import Flags, Floats, Integers, Labels


@dataclass(frozen=True)
class Scored:
    """Rows, with the probabilities given them by models that had not seen them."""

    numbers: Integers
    labels: Labels
    groups: Integers
    probabilities: Floats
    rankings: Floats | None = None  # What orders the rows for ROC and precision, if not the probabilities.
    folds: Integers | None = None  # Which model scored each row, if there were several.
    intervals: Floats | None = None  # Of a number: (rows, 2).
    widening: float = 1.0  # Of intervals, for the luck that those models share.

    def __getitem__(self, chosen: Flags | Integers) -> Self:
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
        np.savez_compressed(buffer, allow_pickle=False, **stored.marked({"widening": self.widening, **self._arrays()}))
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            fields = stored.up_to_date("scored", dict(arrays))
        fields["widening"] = float(fields["widening"])
        return cls(**fields)
