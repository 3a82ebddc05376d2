"""Cox's partial likelihood with Efron's ties, for many resamples at once, which no library offers."""

from typing import NamedTuple

import numpy as np

from ml.metrics.bootstrap import summing
from ml.types import Flags, Floats


class Fit(NamedTuple):
    loss: Floats  # For each resample, the negative log partial likelihood.
    residuals: Floats  # (rows, resamples): events less expected events, which is minus the loss's gradient.
    hazard: Floats  # For each resample, the cumulative hazard at the last time, of a row whose score is 0.


class PartialLikelihood:
    def __init__(self, times: Floats, is_event: Flags) -> None:
        steps, ties = np.unique(times[is_event], return_counts=True)
        self._is_event = is_event[:, None]
        self._reached = np.searchsorted(steps, times, "right")  # How many of the steps a row was at risk for.
        self._by_reach = summing(self._reached, len(steps) + 1)
        self._by_step = summing(np.where(is_event, self._reached - 1, -1), len(steps))
        # There is a term for each event. Efron takes tied events out of the risk set a share at a time.
        self._step = np.repeat(np.arange(len(steps)), ties)
        self._ties = ties[self._step, None]
        self._gone = (np.arange(len(self._step)) - (ties.cumsum() - ties)[self._step])[:, None] / self._ties
        self._terms_by_reach = summing(self._step + 1, len(steps) + 1)

    def __call__(self, scores: Floats, weights: Floats) -> Fit:
        """Weights are (rows, resamples), and scores the same or (rows, 1)."""
        relative = weights * np.exp(scores.clip(-50, 50))
        at_risk = (self._by_reach @ relative)[::-1].cumsum(axis=0)[::-1][1:]
        left = np.maximum(at_risk[self._step] - self._gone * (self._by_step @ relative)[self._step], 1e-300)
        counted = (self._by_step @ weights)[self._step] / self._ties
        hazard = (self._terms_by_reach @ (counted / left)).cumsum(axis=0)
        spared = self._terms_by_reach @ (self._gone * counted / left)
        events = weights * self._is_event
        expected = relative * (hazard[self._reached] - self._is_event * spared[self._reached])
        return Fit((counted * np.log(left)).sum(axis=0) - (events * scores).sum(axis=0), events - expected, hazard[-1])
