"""A running task's link to its job."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from ml.types import Frozen


class Progress(Frozen):
    stage: str
    fraction: float
    learning_curves: list[list[float]] = []
    """While training: for each fold's network, its loss so far, on the inner split if it has one."""


@dataclass(frozen=True)
class Pace:
    listener: Callable[[float, float | None], None] | None = None
    deadline: float = float("inf")  # On the monotonic clock.

    def report(self, fraction: float, loss: float | None = None) -> None:
        if self.listener:
            self.listener(fraction, loss)

    @property
    def is_overdue(self) -> bool:
        return time.monotonic() > self.deadline
