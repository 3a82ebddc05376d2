"""The figures and curves of a model of the time to an event."""

from collections.abc import Sequence

import numpy as np

from ml.metrics.bootstrap import Estimate, estimate, resample, resamples_for, wilson
from ml.metrics.follow_up import FollowUp
from ml.metrics.intervals import spanning
from ml.metrics.one_class import GRID, RISK_BINS, THRESHOLDS
from ml.outcomes.performance import Curve, HorizonCurves, HorizonPerformance, Performance, RiskGroup, Survival
from ml.outcomes.scored import Scored
from ml.outcomes.time_to_event.figures import AtHorizon, Overall
from ml.types import Flags, Floats

_GROUP_NAMES = {
    1: ["All patients"],
    2: ["Lower half", "Upper half"],
    3: ["Lowest third", "Middle third", "Highest third"],
    4: ["Lowest quarter", "Second quarter", "Third quarter", "Highest quarter"],
}
_ROWS_TO_A_GROUP = 50
_RESAMPLES_OF_A_CURVE = 200
_STEPS, _STEPS_TO_A_TICK = 40, 8


def measure(
    scored: Scored, horizons: dict[str, AtHorizon], grid: Sequence[float], *, with_curves: bool, resamples: int | None
) -> Performance:
    """`grid` has the times of the first columns of the probabilities, up to the last horizon."""
    resamples = resamples or resamples_for(len(scored.labels), 8)
    last = list(horizons.values())[-1]
    overall, uno = Overall(last), last.concordance(is_weighted=True)
    estimates = estimate(lambda weights: overall(weights) | {"uno_c": uno(weights)}, scored.groups, resamples)
    return Performance(
        rows=len(scored.labels),
        metrics={name: overall.mended(name, each) for name, each in estimates.items()},
        by_horizon=[_at(name, each, scored, resamples, with_curves) for name, each in horizons.items()],
        survival=_survival(last, scored, grid) if with_curves else None,
    )


def _at(name: str, horizon: AtHorizon, scored: Scored, resamples: int, with_curves: bool) -> HorizonPerformance:
    estimates = estimate(horizon, scored.groups, resamples) if horizon.is_reached else {}
    return HorizonPerformance(
        horizon=horizon.horizon,
        name=name,
        events=horizon.cases.sum(),
        at_risk=horizon.follow_up.at_risk(horizon.horizon),
        metrics={key: horizon.mended(key, each) for key, each in estimates.items()},
        curves=_curves(horizon, scored) if with_curves and "auc" in estimates else None,
    )


def _curves(horizon: AtHorizon, scored: Scored) -> HorizonCurves:
    low, high = np.quantile(horizon.risks, [0.01, 0.99])
    risks = np.linspace(low, high, 30)

    def heights(weights: Floats) -> Floats:
        smooth = horizon.calibration.observed_at(risks, weights.reshape(len(weights), -1))
        return np.concatenate(
            [horizon.roc(weights), horizon.net_benefit(weights), smooth.reshape(-1, *weights.shape[1:])]
        )

    points = resample(heights, scored.groups, _RESAMPLES_OF_A_CURVE)
    roc, benefit, smooth = points[: len(GRID)], points[len(GRID) : -len(risks)], points[-len(risks) :]
    cases, observed = len(np.unique(scored.groups[horizon.cases])), horizon.follow_up.risk_by(horizon.horizon)
    gaps = np.abs(
        horizon.calibration.observed_at(horizon.risks, np.ones((len(horizon.risks), 1)))[:, 0] - horizon.risks
    )
    summaries = {"mean": gaps.mean(), "median": np.median(gaps), "ninetieth_percentile": np.quantile(gaps, 0.9)}
    return HorizonCurves(
        roc=Curve.of(GRID, [point and spanning(point, wilson(point.value, cases)) for point in roc]),
        calibration=Curve.of(risks, smooth),
        calibration_error=summaries if np.isfinite(gaps).all() else {},
        net_benefit=Curve.of(THRESHOLDS, benefit),
        net_benefit_of_treating_all=((observed - THRESHOLDS) / (1 - THRESHOLDS)).round(5).tolist(),
        risks=np.histogram(horizon.risks, RISK_BINS, (0, 1))[0].tolist(),
    )


def _survival(last: AtHorizon, scored: Scored, grid: Sequence[float]) -> Survival:
    count = int(np.clip(len(last.risks) // _ROWS_TO_A_GROUP, 1, len(_GROUP_NAMES)))
    edges = np.quantile(last.risks, np.arange(1, count) / count)
    group_of_row = np.searchsorted(edges, last.risks)
    times = np.linspace(0, last.horizon, _STEPS + 1)
    groups = [
        _group(name, group_of_row == at, last.follow_up, scored, times, grid)
        for at, name in enumerate(_GROUP_NAMES[count])
        if (group_of_row == at).any()
    ]
    return Survival(median_follow_up=last.follow_up.median, ticks=times[::_STEPS_TO_A_TICK].tolist(), groups=groups)


def _group(name: str, own: Flags, whole: FollowUp, scored: Scored, times: Floats, grid: Sequence[float]) -> RiskGroup:
    follow_up = FollowUp(whole.times[own], whole.status[own])
    patients = np.unique(scored.groups[own], return_inverse=True)[1]
    followed = times[times <= follow_up.times.max()]

    def observed(time: float) -> Estimate:
        risk = min(follow_up.risk_by(time), 1)
        variance = np.square(np.bincount(patients, follow_up.pseudo_values(time) - risk)).sum() / len(patients) ** 2
        is_informative = 0 < risk < 1 and variance > 1e-12
        return wilson(risk, risk * (1 - risk) / variance if is_informative else patients.max() + 1)

    predicted = scored.probabilities[own, : len(grid)].mean(axis=0)
    return RiskGroup(
        name=name,
        rows=own.sum(),
        observed=Curve.of(followed, list(map(observed, followed))),
        predicted=list(zip(grid, predicted.tolist(), strict=True)),
        at_risk=[follow_up.at_risk(time) for time in times[::_STEPS_TO_A_TICK]],
    )
