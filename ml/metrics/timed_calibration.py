"""Regressions of what happened by a horizon on the risks that were predicted, on the complementary log-log scale.

With one kind of event they are Cox models (McLernon and others, 2023). With competing events they are fitted to
pseudo-values (van Geloven and others, 2022). Weights are (rows, resamples).
"""

import numpy as np

from ml.metrics.cox import PartialLikelihood
from ml.metrics.follow_up import COMPETING, FollowUp
from ml.metrics.smoothing import Regression, with_ones
from ml.metrics.splines import knots_for, with_bends
from ml.types import Floats


class _Cox(Regression):
    def __init__(self, x: Floats, follow_up: FollowUp, horizon: float) -> None:
        super().__init__(x)
        self._likelihood = PartialLikelihood(follow_up.times, follow_up.cases(horizon))

    def _loss_and_gradient(self, linear: Floats, weights: Floats) -> tuple[Floats, Floats]:
        fit = self._likelihood(linear, weights)
        return fit.loss, -fit.residuals

    def risks(self, x: Floats, weights: Floats) -> Floats:
        coefficients = self.coefficients(weights)
        hazard = self._likelihood(self._x @ coefficients, weights).hazard
        return _risk(np.log(hazard.clip(min=1e-300)) + x @ coefficients)


class _OfPseudoValues(Regression):
    """By least squares. Its last term is the intercept."""

    def __init__(self, x: Floats, values: Floats, offset: Floats | float = 0.0) -> None:
        super().__init__(with_ones(x))
        self._values, self._offset = values[:, None], np.reshape(offset, (-1, 1))

    def _loss_and_gradient(self, linear: Floats, weights: Floats) -> tuple[Floats, Floats]:
        risks = _risk(linear + self._offset)
        errors, rise = risks - self._values, (1 - risks) * np.exp((linear + self._offset).clip(max=5))
        return (weights * errors**2).sum(axis=0) / 2, weights * errors * rise

    def risks(self, x: Floats, weights: Floats) -> Floats:
        return _risk(with_ones(x) @ self.coefficients(weights))


class TimedCalibration:
    def __init__(self, follow_up: FollowUp, horizon: float, risks: Floats) -> None:
        self._follow_up, self._horizon, self._scores = follow_up, horizon, _log_hazard(risks)
        self._values = follow_up.pseudo_values(horizon)
        self._centre = self._scores.mean()
        self._knots = knots_for(self._scores - self._centre)
        self._straight = self._regression(self._scores[:, None] - self._centre)
        self._level = _OfPseudoValues(np.empty((len(risks), 0)), self._values, self._scores)
        self._smooth = self._regression(self._spline(risks))

    def slope(self, weights: Floats) -> Floats:
        return np.asarray(self._straight.coefficients(weights)[0])

    def intercept(self, weights: Floats) -> Floats:
        """With the slope held at 1."""
        return np.asarray(self._level.coefficients(weights)[0])

    def observed_at(self, risks: Floats, weights: Floats) -> Floats:
        """The smooth calibration curve: (risks, resamples)."""
        return self._smooth.risks(self._spline(risks), weights)

    def _regression(self, x: Floats) -> _Cox | _OfPseudoValues:
        follow_up = self._follow_up
        if ((follow_up.status == COMPETING) & (follow_up.times <= self._horizon)).any():
            return _OfPseudoValues(x, self._values)
        return _Cox(x, follow_up, self._horizon)

    def _spline(self, risks: Floats) -> Floats:
        return with_bends(_log_hazard(risks) - self._centre, self._knots)


def _log_hazard(risks: Floats) -> Floats:
    return np.asarray(np.log(-np.log1p(-risks.clip(1e-9, 1 - 1e-9))))


def _risk(log_hazard: Floats) -> Floats:
    return np.asarray(-np.expm1(-np.exp(log_hazard.clip(max=5))))
