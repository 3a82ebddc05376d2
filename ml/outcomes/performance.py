"""How well predictions match outcomes: the figures and the curves, each with its interval."""

from collections.abc import Iterable, Sequence
from typing import Self

from ml.metrics.bootstrap import Estimate
from ml.types import Frozen


class Curve(Frozen):
    """Points on a fixed grid, so that no single patient can be read off, with a 95% band."""

    x: list[float]
    y: list[float]
    low: list[float]
    high: list[float]

    @classmethod
    def of(cls, xs: Iterable[float], points: Sequence[Estimate | None]) -> Self:
        rows = [(x, point.value, point.low, point.high) for x, point in zip(xs, points, strict=True) if point]
        x, y, low, high = ([float(f"{row[part]:.6g}") for row in rows] for part in range(4))
        return cls(x=x, y=y, low=low, high=high)


class Curves(Frozen):
    roc: Curve
    precision_recall: Curve
    calibration: Curve
    smooth_calibration: Curve | None = None
    """A spline, from the 1st to the 99th percentile of the risks. Empty where none can be fitted."""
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


class HorizonCurves(Frozen):
    roc: Curve
    calibration: Curve
    """Smooth, from the 1st to the 99th percentile of the risks."""
    calibration_error: dict[str, float]
    """How far the rows' risks are from that curve. The mean is also known as the ICI, and the others as E50 and E90."""
    net_benefit: Curve
    net_benefit_of_treating_all: list[float]
    risks: list[int]
    """Rows, in twenty bins of risk from 0 to 1."""


class HorizonPerformance(Frozen):
    horizon: float
    name: str
    events: int
    at_risk: int
    metrics: dict[str, Estimate]
    """Empty where too few patients were followed this long."""
    curves: HorizonCurves | None = None


class RiskGroup(Frozen):
    name: str
    rows: int
    observed: Curve
    """By Aalen and Johansen's method, which without competing events is Kaplan and Meier's."""
    predicted: list[tuple[float, float]]
    """Times, each with the group's mean risk by then."""
    at_risk: list[int]
    """At each tick."""


class Survival(Frozen):
    median_follow_up: float | None
    """By the reverse Kaplan-Meier method. Null where too few were censored to say."""
    ticks: list[float]
    groups: list[RiskGroup]
    """By the risk at the last horizon."""


class ErrorCurves(Frozen):
    calibration: Curve
    """The mean observed value, in groups by the predicted one."""
    smooth_calibration: Curve | None = None
    residuals: Curve
    """Observed less predicted, in the same groups: the median, in a band from the 5th to the 95th percentile."""
    residual_edges: list[float]
    residual_counts: list[int]
    coverage: Curve | None
    """The share of intervals that held the value, in groups by their width."""


class Performance(Frozen):
    rows: int
    threshold: float | None = None
    """The risk from which a class or a label is called. Without one, the likeliest class is."""
    metrics: dict[str, Estimate]
    by_class: list[ClassPerformance] = []
    """For each class, grade or label."""
    confusion_matrix: list[list[int]] = []
    """Observed classes down and predicted classes across, in the order of the model's classes."""
    by_cut: list[ClassPerformance] = []
    """Of grades: each one and those above it, against those below."""
    by_horizon: list[HorizonPerformance] = []
    survival: Survival | None = None
    errors: ErrorCurves | None = None
    """Of a number."""

    def with_curves_of(self, other: Self) -> Self:
        def with_curves(own: list[ClassPerformance], theirs: list[ClassPerformance]) -> list[ClassPerformance]:
            return [new.model_copy(update={"curves": old.curves}) for new, old in zip(own, theirs, strict=True)]

        by_class, by_cut = with_curves(self.by_class, other.by_class), with_curves(self.by_cut, other.by_cut)
        return self.model_copy(update={"by_class": by_class, "by_cut": by_cut})
