"""The figures and curves of a model of a number."""

import numpy as np

from ml.metrics.bootstrap import Estimate, estimate, ratio, resample, resamples_for
from ml.metrics.concordance import Concordance
from ml.metrics.intervals import share, spanning, widened
from ml.metrics.one_class import equal_bins
from ml.metrics.smoothing import SmoothCalibration
from ml.outcomes.performance import Curve, ErrorCurves, Performance
from ml.outcomes.scored import Scored
from ml.types import Floats


class Errors:
    def __init__(self, scored: Scored) -> None:
        self._scored, observed, predicted = scored, scored.labels, scored.probabilities[:, 0]
        ranking = predicted if scored.rankings is None else scored.rankings[:, 0]
        self._concordance = Concordance(-observed, np.ones(len(observed)), ranking, scored.folds)
        errors, x, y = observed - predicted, predicted - predicted.mean(), observed - observed.mean()
        self._terms = np.array([errors, np.abs(errors), errors**2, x, y, x * x, x * y, y * y])

    def __call__(self, weights: Floats) -> dict[str, Floats]:
        error, size, square, x, y, xx, xy, yy = self._terms @ weights / weights.sum(axis=0)
        figures = {
            "rmse": np.sqrt(square),
            "mae": size,
            "r_squared": 1 - ratio(square, yy - y * y),
            "c_index": self._concordance(weights),
            "calibration_slope": ratio(xy - x * y, np.where(xx - x * x > 1e-12 * yy, xx - x * x, 0)),
            "mean_error": error,
        }
        if (intervals := self._scored.intervals) is not None:
            figures["interval_width"] = np.diff(intervals)[:, 0] @ weights / weights.sum(axis=0)
        return figures

    def mended(self, key: str, resampled: Estimate) -> Estimate:
        if key == "r_squared":
            wider = widened(resampled, self._scored.widening, least=-np.inf)
            return wider.model_copy(update={"high": min(wider.high, 1)})
        if key == "c_index":
            return spanning(widened(resampled, self._scored.widening), resampled)
        if key in ("rmse", "mae") and resampled.low > 0:  # By ratios, since a few large errors skew them.
            value, power = resampled.value, self._scored.widening
            return Estimate(
                value=value,
                low=value * (resampled.low / value) ** power,
                high=value * (resampled.high / value) ** power,
            )
        return resampled


def measure(scored: Scored, *, with_curves: bool, resamples: int | None) -> Performance:
    rows, errors = len(scored.labels), Errors(scored)
    resamples = resamples or resamples_for(rows, 2)
    metrics = {name: errors.mended(name, each) for name, each in estimate(errors, scored.groups, resamples).items()}
    if scored.intervals is not None:
        is_held = (scored.intervals[:, 0] <= scored.labels) & (scored.labels <= scored.intervals[:, 1])
        metrics["coverage"] = share(is_held, np.ones(rows, bool), scored.groups)
    return Performance(rows=rows, metrics=metrics, errors=_curves(scored, resamples) if with_curves else None)


def _curves(scored: Scored, resamples: int) -> ErrorCurves:
    observed, predicted = scored.labels, scored.probabilities[:, 0]
    bins, errors = equal_bins(predicted), observed - predicted
    members = [bins == at for at in range(bins.max() + 1)]
    by_bin, centres = np.array(members, float), np.array([predicted[own].mean() for own in members])
    means = resample(lambda weights: ratio((by_bin * observed) @ weights, by_bin @ weights), scored.groups, resamples)
    low, middle, high = np.transpose([np.quantile(errors[own], [0.05, 0.5, 0.95]) for own in members]).tolist()
    first, last = np.quantile(errors, [0.01, 0.99])
    counts, edges = np.histogram(errors.clip(first, last), 20)
    coverage = None
    if scored.intervals is not None:
        widths = np.diff(scored.intervals)[:, 0]
        is_held = (scored.intervals[:, 0] <= observed) & (observed <= scored.intervals[:, 1])
        by_width = equal_bins(widths)
        alike = [by_width == at for at in range(by_width.max() + 1)]
        coverage = Curve.of(
            [widths[own].mean() for own in alike], [share(is_held, own, scored.groups) for own in alike]
        )
    smooth = SmoothCalibration(observed, predicted, are_chances=False)
    return ErrorCurves(
        smooth_calibration=Curve.of(smooth.points, resample(smooth, scored.groups, resamples)),
        calibration=Curve.of(centres, means),
        residuals=Curve(x=centres.tolist(), y=middle, low=low, high=high),
        residual_edges=edges.tolist(),
        residual_counts=counts.tolist(),
        coverage=coverage,
    )
