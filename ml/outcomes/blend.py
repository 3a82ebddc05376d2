"""Blending and calibration in one step: mix the learners' probabilities, then fit a slope and biases to the log."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from ml.types import Floats, Frozen

LOG_FLOOR = -12.0  # No learner may rule a class out.


class Prior(NamedTuple):
    """Gaussian priors, as precisions. They outweigh a small table, and give way to a large one."""

    usual_shares: float
    unit_slope: float
    no_bias: float


SHRINKING_PRIOR = Prior(4, 20, 40)
WEAK_PRIOR = Prior(4, 4, 0.5)  # For a new population, where a shift is expected.


class Blend(Frozen):
    weights: list[float]
    """One for each learner. They add up to 1."""
    slope: float
    bias: list[float]
    """One for each class."""

    def probabilities(self, log_probabilities: Floats) -> Floats:
        """(learners, rows, classes) -> (rows, classes)"""
        # Probabilities are mixed rather than their logs, so one overconfident learner cannot drag the others.
        mixed = np.einsum("l,lrc->rc", self.weights, normalised(np.exp(log_probabilities)))
        return normalised(mixed**self.slope * np.exp(self.bias))


def as_log_probabilities(logits: Floats) -> Floats:
    return np.asarray(log_softmax(logits.astype(float), axis=-1).clip(min=LOG_FLOOR))


def normalised(odds: Floats) -> Floats:
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))
