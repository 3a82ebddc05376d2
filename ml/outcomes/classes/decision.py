"""How probabilities become a label."""

from dataclasses import dataclass

import numpy as np

from ml.types import Floats, Integers


@dataclass(frozen=True)
class Decision:
    """The classes, and how probabilities become a label."""

    classes: list[str]
    positive: int | None = None
    healthy: int | None = None
    threshold: float | None = None

    @property
    def reported(self) -> list[int]:
        """The classes whose risks are examined. Of two, the other would only mirror the positive one."""
        return list(range(len(self.classes))) if self.positive is None else [self.positive]

    def call(self, probabilities: Floats) -> Integers:
        if self.threshold is None or self.positive is None:
            return np.asarray(probabilities.argmax(axis=1))
        return np.where(probabilities[:, self.positive] >= self.threshold, self.positive, 1 - self.positive)
