"""How well probabilities match outcomes: the figures and the curves, each with its interval."""

from typing import Self

from ml.metrics.bootstrap import Estimate
from ml.types import Frozen


class Curve(Frozen):
    """Points on a fixed grid, so that no single patient can be read off, with a 95% band."""

    x: list[float]
    y: list[float]
    low: list[float]
    high: list[float]


class Curves(Frozen):
    roc: Curve
    precision_recall: Curve
    calibration: Curve
    net_benefit: Curve
    net_benefit_of_treating_all: list[float]
    risks_with_outcome: list[int]
    """Rows of this class, in twenty bins of risk from 0 to 1."""
    risks_without_outcome: list[int]


class ClassPerformance(Frozen):
    name: str
    rows: int
    metrics: dict[str, Estimate]
    """This class against the rest. A figure that is undefined, such as PPV with no positive call, is absent."""
    auroc_standard_error: float | None = None
    """By DeLong's method, widened as the interval is. Given only where every row is a different patient."""
    curves: Curves | None = None


class Performance(Frozen):
    rows: int
    threshold: float | None
    """The risk from which a class is called. Without one, the likeliest class is."""
    metrics: dict[str, Estimate]
    by_class: list[ClassPerformance]
    confusion_matrix: list[list[int]]
    """Observed classes down and predicted classes across, in the order of the model's classes."""

    def with_curves_of(self, other: Self) -> Self:
        pairs = zip(self.by_class, other.by_class, strict=True)
        by_class = [own.model_copy(update={"curves": theirs.curves}) for own, theirs in pairs]
        return self.model_copy(update={"by_class": by_class})
