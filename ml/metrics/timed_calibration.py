"""Regressions of what happened by a horizon on the risks that were predicted, on the complementary log-log scale.

With one kind of event they are Cox models (McLernon and others, 2023). With competing events they are fitted to
pseudo-values (van Geloven and others, 2022). Weights are (rows, resamples).
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy.optimize import approx_fprime, minimize

from ml.metrics.cox import PartialLikelihood
from ml.metrics.follow_up import COMPETING, FollowUp
from ml.types import Floats

_SEPARATED = 25.0  # A coefficient this large means that there is none to estimate.
_KNOTS = (0.1, 0.5, 0.9)


class Regression(ABC):
    def __init__(self, x: Floats) -> None:
        self._x = x

    @abstractmethod
    def _loss_and_gradient(self, linear: Floats, weights: Floats) -> tuple[Floats, Floats]: ...

    @abstractmethod
    def risks(self, x: Floats, weights: Floats) -> Floats:
        """(points, resamples)"""

    def coefficients(self, weights: Floats) -> Floats:
        """(terms, resamples), NaN where there are none. A resample's are one Newton step from those of all rows."""
        fitted, inverse = self._fitted
        _, gradient = self._loss_and_gradient(self._x @ np.nan_to_num(fitted)[:, None], weights)
        return np.asarray(fitted[:, None] - inverse @ (self._x.T @ gradient))

    @cached_property
    def _fitted(self) -> tuple[Floats, Floats]:
        """The coefficients, and the inverse of the loss's curvature there."""
        rows, terms = self._x.shape

        def objective(coefficients: Floats) -> tuple[float, Floats]:
            loss, gradient = self._loss_and_gradient(self._x @ coefficients[:, None], np.ones((rows, 1)))
            return float(loss[0]) / rows, self._x.T @ gradient[:, 0] / rows

        fitted = minimize(objective, np.zeros(terms), jac=True, method="BFGS", options={"gtol": 1e-7}).x
        curvature = approx_fprime(fitted, lambda each: objective(each)[1], 1e-6).reshape(terms, terms)
        if not np.abs(fitted).max() < _SEPARATED or not np.linalg.eigvalsh(curvature).min() > 1e-8:
            return np.full(terms, np.nan), np.zeros((terms, terms))
        return fitted, np.linalg.inv(curvature * rows)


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
        super().__init__(_with_ones(x))
        self._values, self._offset = values[:, None], np.reshape(offset, (-1, 1))

    def _loss_and_gradient(self, linear: Floats, weights: Floats) -> tuple[Floats, Floats]:
        risks = _risk(linear + self._offset)
        errors, rise = risks - self._values, (1 - risks) * np.exp((linear + self._offset).clip(max=5))
        return (weights * errors**2).sum(axis=0) / 2, weights * errors * rise

    def risks(self, x: Floats, weights: Floats) -> Floats:
        return _risk(_with_ones(x) @ self.coefficients(weights))


class TimedCalibration:
    def __init__(self, follow_up: FollowUp, horizon: float, risks: Floats) -> None:
        self._follow_up, self._horizon, self._scores = follow_up, horizon, _log_hazard(risks)
        self._values = follow_up.pseudo_values(horizon)
        self._centre = self._scores.mean()
        self._knots = np.quantile(self._scores - self._centre, _KNOTS)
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

    def _regression(self, x: Floats) -> Regression:
        follow_up = self._follow_up
        if ((follow_up.status == COMPETING) & (follow_up.times <= self._horizon)).any():
            return _OfPseudoValues(x, self._values)
        return _Cox(x, follow_up, self._horizon)

    def _spline(self, risks: Floats) -> Floats:
        """Restricted and cubic, or straight where the risks are too few for three knots."""
        scores = _log_hazard(risks) - self._centre
        if np.diff(self._knots).min() < 1e-6:
            return np.column_stack([scores])
        low, middle, high = self._knots
        first, second, third = ((scores - knot).clip(min=0) ** 3 for knot in self._knots)
        bend = first - (second * (high - low) - third * (middle - low)) / (high - middle)
        return np.column_stack([scores, bend / (high - low) ** 2])


def _with_ones(x: Floats) -> Floats:
    return np.column_stack([x, np.ones(len(x))])


def _log_hazard(risks: Floats) -> Floats:
    return np.asarray(np.log(-np.log1p(-risks.clip(1e-9, 1 - 1e-9))))


def _risk(log_hazard: Floats) -> Floats:
    return np.asarray(-np.expm1(-np.exp(log_hazard.clip(max=5))))
