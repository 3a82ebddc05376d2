"""The figures of predicted risks under censoring, as functions of row weights: (rows,) or (rows, resamples).

Censoring is estimated once, from the rows that are judged, and is taken not to depend on the features.
"""

from functools import cached_property

import numpy as np

from ml.metrics.bootstrap import Estimate, ratio
from ml.metrics.concordance import Concordance
from ml.metrics.follow_up import COMPETING, FollowUp
from ml.metrics.intervals import newcombe, spanning, widened
from ml.metrics.one_class import THRESHOLDS, OneClass
from ml.metrics.timed_calibration import TimedCalibration
from ml.types import Floats, Integers

_FEWEST_TO_JUDGE = 3  # Patients followed to a horizon.
_ENOUGH_OUT_OF_ORDER = 10


class AtHorizon:
    """A competing event counts as the event not happening."""

    def __init__(
        self,
        follow_up: FollowUp,
        horizon: float,
        risks: Floats,
        ranking: Floats | None = None,
        folds: Integers | None = None,
        widening: float = 1.0,
    ) -> None:
        self.follow_up, self.horizon, self.risks, self.cases = follow_up, horizon, risks, follow_up.cases(horizon)
        self._ranking, self._folds, self._widening = risks if ranking is None else ranking, folds, widening
        self._stands_for = follow_up.weights(horizon)
        self._pseudo_values = follow_up.pseudo_values(horizon)
        self._order = OneClass(self.cases, risks, ranking, folds)

    @property
    def is_reached(self) -> bool:
        """Whether the rows say what happened by the horizon."""
        return self.follow_up.at_risk(self.horizon) >= _FEWEST_TO_JUDGE or bool(self._stands_for.all())

    @cached_property
    def calibration(self) -> TimedCalibration:
        return TimedCalibration(self.follow_up, self.horizon, self.risks)

    def concordance(self, *, is_weighted: bool = False) -> Concordance:
        """Harrell's, up to the horizon, or Uno's. One who had a competing event outlasts everybody."""
        times, status = self.follow_up.times, self.follow_up.status
        order = np.where(status == COMPETING, np.inf, np.where(self.cases, times, np.nextafter(times, np.inf)))
        return Concordance(order, self.cases * self._stands_for ** (2 * is_weighted), self._ranking, self._folds)

    def headline(self, weights: Floats) -> dict[str, Floats]:
        known = (weights.T * self._stands_for).T
        return {
            "auc": self._order.auroc(known),
            "brier": ratio(np.square(self.cases - self.risks) @ known, known.sum(axis=0)),
            "observed_expected": ratio(self._pseudo_values @ weights, self.risks @ weights),
        }

    def __call__(self, weights: Floats) -> dict[str, Floats]:
        figures, columns = self.headline(weights), weights.reshape(len(weights), -1)
        share = ratio((self.cases * self._stands_for) @ weights, self._stands_for @ weights)
        return figures | {
            "scaled_brier": 1 - ratio(figures["brier"], share * (1 - share)),
            "calibration_slope": self.calibration.slope(columns).reshape(weights.shape[1:]),
            "calibration_intercept": self.calibration.intercept(columns).reshape(weights.shape[1:]),
            "observed_risk": self._pseudo_values @ weights / weights.sum(axis=0),
            "expected_risk": self.risks @ weights / weights.sum(axis=0),
        }

    def mended(self, key: str, resampled: Estimate) -> Estimate:
        cases = int(self.cases.sum())
        if key in ("auc", "c_index", "uno_c"):
            wider, controls = widened(resampled, self._widening), int((self._stands_for > 0).sum()) - cases
            controls = controls if key == "auc" else len(self.cases) - 1  # In time, cases are also compared.
            is_scant = min(cases, controls) > 0 and (
                min(cases, controls) * min(resampled.value, 1 - resampled.value) < _ENOUGH_OUT_OF_ORDER
            )
            return spanning(wider, newcombe(resampled.value, cases, controls) if is_scant else resampled)
        if key == "observed_expected" and not cases:  # Up to 3.7 events might have been expected.
            return Estimate(value=0, low=0, high=3.7 / self.risks.sum())
        if key in ("observed_expected", "observed_risk"):
            return widened(resampled, 1)
        return widened(resampled, self._widening) if key == "brier" else resampled

    def roc(self, weights: Floats) -> Floats:
        return self._order.roc_and_precision((weights.T * self._stands_for).T)[0]

    def net_benefit_at(self, threshold: float) -> float:
        """Those who would be treated have their own estimate of what happened to them."""
        treated = self.risks >= threshold
        if not treated.any():
            return 0.0
        risk = FollowUp(self.follow_up.times[treated], self.follow_up.status[treated]).risk_by(self.horizon)
        return float(treated.mean() * (risk - threshold) / (1 - threshold))

    def net_benefit(self, weights: Floats) -> Floats:
        """At each of THRESHOLDS. A resample's departure from it comes from the pseudo-values."""
        gains, exact = self._gains
        return np.asarray(((gains @ weights / weights.sum(axis=0)).T + exact - gains.mean(axis=1)).T)

    @cached_property
    def _gains(self) -> tuple[Floats, Floats]:
        thresholds = THRESHOLDS[:, None]
        gains = (self.risks >= thresholds) * (self._pseudo_values - thresholds) / (1 - thresholds)
        return gains, np.array(list(map(self.net_benefit_at, THRESHOLDS)))


class Overall:
    """The headline: concordance over all the time up to the last horizon, and the figures at it."""

    def __init__(self, last: AtHorizon) -> None:
        self._last, self._concordance = last, last.concordance()

    def __call__(self, weights: Floats) -> dict[str, Floats]:
        at_last = self._last.headline(weights) if self._last.is_reached else {}
        return at_last | {"c_index": self._concordance(weights)}

    def mended(self, key: str, resampled: Estimate) -> Estimate:
        return self._last.mended(key, resampled)
