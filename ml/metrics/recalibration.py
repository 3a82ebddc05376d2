"""The calibration slope and intercept, by Newton's method, for many resamples at once."""

from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from ml.types import Flags, Floats

_SEPARATED = 25.0  # A slope this steep means that the classes do not overlap, and there is none to estimate.
# The error that remains after a step is about the square of its size.
_LAST_STEP = 1e-3
_LAST_STEP_OF_A_RESAMPLE = 0.1


class Recalibration:
    """The unpenalised slope on the logit, or the intercept with the logit as an offset."""

    def __init__(self, events: Floats, risks: Floats, *, free_slope: bool) -> None:
        self._events, self._logits, self._free_slope = events, logit(risks.clip(1e-12, 1 - 1e-12)), free_slope
        self._powers = self._logits ** np.arange(3 if free_slope else 1)[:, None]

    def fit(self, weights: Floats, is_defined: Flags) -> Floats:
        """NaN where there is none."""
        if weights.ndim == 1:
            return np.asarray(self._solve(weights[:, None], self._neutral)[self._wanted, 0] if is_defined else np.nan)
        start = self._of_all_rows
        if np.isnan(start).any():
            return np.full(weights.shape[1], np.nan)
        # All resamples take their first step from one place, which needs no exponential for each.
        risks = expit(start[0] + start[1] * self._logits)
        scores = (self._powers[:2] * (self._events - risks)) @ weights
        step = self._step(scores, (self._powers * risks * (1 - risks)) @ weights)
        size = np.abs(step).max(axis=0)
        fitted = start + step / np.maximum(size, 1)
        if (unsettled := is_defined & (size >= _LAST_STEP_OF_A_RESAMPLE)).any():
            fitted[:, unsettled] = self._solve(weights[:, unsettled], fitted[:, unsettled], _LAST_STEP_OF_A_RESAMPLE)
        return np.where(is_defined, fitted[self._wanted], np.nan)

    @property
    def _wanted(self) -> int:
        return int(self._free_slope)

    @property
    def _neutral(self) -> Floats:
        return np.array([[0.0], [0.0 if self._free_slope else 1.0]])

    @cached_property
    def _of_all_rows(self) -> Floats:
        return self._solve(np.ones((len(self._events), 1)), self._neutral)

    def _solve(self, weights: Floats, start: Floats, last_step: float = _LAST_STEP) -> Floats:
        """(2, resamples): intercepts and slopes."""
        fitted, active = start.copy(), np.arange(weights.shape[1])
        for _ in range(50):
            risks = expit(fitted[0, active] + self._logits[:, None] * fitted[1, active])
            scores = self._powers[:2] @ (weights * (self._events[:, None] - risks))
            step = self._step(scores, self._powers @ (weights * risks * (1 - risks)))
            size = np.abs(step).max(axis=0)
            fitted[:, active] += step / np.maximum(size, 1)
            is_lost = ~(np.abs(fitted[self._wanted, active]) < _SEPARATED)
            fitted[:, active[is_lost]] = np.nan
            goes_on = ~is_lost & (size >= last_step)
            active, weights = active[goes_on], weights[:, goes_on]
            if not len(active):
                break
        fitted[:, active] = np.nan
        return fitted

    def _step(self, scores: Floats, curvatures: Floats) -> Floats:
        """Given weighted sums over the powers of the logit."""
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            if not self._free_slope:
                step = np.array([scores[0] / curvatures[0], np.zeros_like(scores[0])])
            else:
                flat, mixed, steep = curvatures
                determinant = flat * steep - mixed**2
                determinant[determinant < 1e-12 * flat * steep] = 0  # Every risk is the same.
                step = (
                    np.array([steep * scores[0] - mixed * scores[1], flat * scores[1] - mixed * scores[0]])
                    / determinant
                )
        return np.where(np.isfinite(step).all(axis=0), step, np.nan)
