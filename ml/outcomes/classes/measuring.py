"""The figures and curves of a model of classes."""

from itertools import islice

import numpy as np

from ml.metrics.bootstrap import estimate, resample, resamples_for, wilson
from ml.metrics.intervals import share, spanning
from ml.metrics.one_class import GRID, RISK_BINS, THRESHOLDS, OneClass
from ml.metrics.smoothing import SmoothCalibration
from ml.outcomes.classes.decision import Decision
from ml.outcomes.classes.figures import Scorer
from ml.outcomes.classes.intervals import Intervals
from ml.outcomes.performance import ClassPerformance, Curve, Curves, Performance
from ml.outcomes.scored import Scored
from ml.types import Floats


def measure(
    scored: Scored, decision: Decision, *, with_curves: bool = True, resamples: int | None = None
) -> Performance:
    resamples = resamples or resamples_for(len(scored.labels), len(decision.classes))
    scorer = Scorer(scored, decision)
    intervals, resampled = Intervals(scorer, scored), estimate(scorer, scored.groups, resamples)
    estimates = {key: intervals.mended(key, each) for key, each in resampled.items()}
    confusion = scorer.confusion(np.ones(len(scored.labels))).astype(int)
    independent = len(np.unique(scored.groups)) == len(scored.groups)
    by_class = []
    for label, name in enumerate(decision.classes):
        own = scorer.one_class[label]
        examined = ("auroc", label) in estimates
        variance = own.delong_variance() if examined and independent else np.nan
        by_class.append(
            ClassPerformance(
                name=name,
                rows=confusion[label].sum(),
                metrics={key[0]: each for key, each in estimates.items() if isinstance(key, tuple) and key[1] == label},
                auroc_standard_error=variance**0.5 * scored.widening if variance > 0 else None,
                curves=_curves(own, scored, resamples) if examined and with_curves else None,
            )
        )
    return Performance(
        rows=len(scored.labels),
        threshold=decision.threshold,
        metrics={key: each for key, each in estimates.items() if isinstance(key, str)},
        by_class=by_class,
        confusion_matrix=confusion.tolist(),
    )


def _curves(own: OneClass, scored: Scored, resamples: int) -> Curves:
    def heights(weights: Floats) -> Floats:
        return np.concatenate([*own.roc_and_precision(weights), own.net_benefit(weights)])

    points = iter(resample(heights, scored.groups, resamples))
    is_event = own.events > 0
    cases = len(np.unique(scored.groups[is_event]))
    roc, precision = (
        Curve.of(GRID, [point and spanning(point, wilson(point.value, cases)) for point in islice(points, len(GRID))])
        for _ in range(2)
    )
    benefit = Curve.of(THRESHOLDS, list(points))
    bins = [own.bins == at for at in range(own.bins.max() + 1)]
    mean_risks = np.array([own.risks[rows].mean() for rows in bins])
    calibration = Curve.of(mean_risks, [share(is_event, rows, scored.groups) for rows in bins])
    smooth = SmoothCalibration(own.events, own.risks, are_chances=True)
    within_bounds = [point and spanning(point, point) for point in resample(smooth, scored.groups, resamples)]
    with_outcome, without = (np.histogram(own.risks[rows], RISK_BINS, (0, 1))[0] for rows in (is_event, ~is_event))
    return Curves(
        roc=roc,
        precision_recall=precision,
        calibration=calibration,
        smooth_calibration=Curve.of(smooth.points, within_bounds),
        net_benefit=benefit,
        net_benefit_of_treating_all=own.net_benefit_of_treating_all().round(5).tolist(),
        risks_with_outcome=with_outcome.tolist(),
        risks_without_outcome=without.tolist(),
    )
