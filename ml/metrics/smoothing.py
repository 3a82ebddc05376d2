"""Small regressions of what happened on what was predicted, under weights of (rows, resamples)."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy.optimize import approx_fprime, minimize
from scipy.special import expit, logit

from ml.metrics.splines import knots_for, with_bends
from ml.types import Floats

POINTS = 30
_SEPARATED = 25.0  # A coefficient this large means that there is none to estimate.


class Regression(ABC):
    def __init__(self, x: Floats) -> None:
        self._x = x

    @abstractmethod
    def _loss_and_gradient(self, linear: Floats, weights: Floats) -> tuple[Floats, Floats]: ...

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


class SmoothCalibration(Regression):
    """A spline of three knots, from the 1st to the 99th percentile of the predictions. Chances are fitted as logits."""

    def __init__(self, observed: Floats, predicted: Floats, *, are_chances: bool) -> None:
        low, high = np.quantile(predicted, [0.01, 0.99])
        self.points = np.linspace(low, high, POINTS)
        scores, at = (logit(each.clip(1e-6, 1 - 1e-6)) if are_chances else each for each in (predicted, self.points))
        centre, spread = scores.mean(), scores.std() or 1.0
        scores, at = (scores - centre) / spread, (at - centre) / spread
        knots = knots_for(scores)
        super().__init__(with_ones(with_bends(scores, knots)))
        self._at, self._are_chances = with_ones(with_bends(at, knots)), are_chances
        self._level, self._unit = (0.0, 1.0) if are_chances else (float(observed.mean()), float(observed.std()) or 1.0)
        self._observed = (observed[:, None] - self._level) / self._unit

    def _loss_and_gradient(self, linear: Floats, weights: Floats) -> tuple[Floats, Floats]:
        if self._are_chances:
            losses, errors = np.logaddexp(0, linear) - self._observed * linear, expit(linear) - self._observed
        else:
            losses, errors = (linear - self._observed) ** 2 / 2, linear - self._observed
        return losses[:, 0] @ weights, weights * errors

    def __call__(self, weights: Floats) -> Floats:
        """What was observed at each of `points`. Weights may also be (rows,)."""
        linear = (self._at @ self.coefficients(weights.reshape(len(weights), -1))).reshape(POINTS, *weights.shape[1:])
        return np.asarray(expit(linear) if self._are_chances else self._level + self._unit * linear)


def with_ones(x: Floats) -> Floats:
    return np.column_stack([x, np.ones(len(x))])
