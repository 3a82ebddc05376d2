"""Blending and calibration in one step: mix the learners' probabilities, then fit a slope and biases to the log."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from ml.options import BLEND_SHARES
from ml.types import Floats, Frozen, Integers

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
        mixed = np.einsum("l,lrc->rc", self.weights, _normalised(np.exp(log_probabilities)))
        return _normalised(mixed**self.slope * np.exp(self.bias))


def as_log_probabilities(logits: Floats) -> Floats:
    return np.asarray(log_softmax(logits.astype(float), axis=-1).clip(min=LOG_FLOOR))


def fit_blend(log_probabilities: Floats, labels: Integers, prior: Prior = SHRINKING_PRIOR) -> Blend:
    """For one learner, or for those of `auto` in their order. With no rows, the result is the prior's."""
    learners, rows, classes = log_probabilities.shape
    each, observed = _normalised(np.exp(log_probabilities)), np.eye(classes)[labels]
    usual = np.log(list(BLEND_SHARES.values())) if learners > 1 else np.zeros(1)
    precisions = np.repeat(prior, [learners, 1, classes])

    def unpack(departures: Floats) -> tuple[Floats, float, Floats]:
        return softmax(usual + departures[:learners]), 1 + float(departures[learners]), departures[learners + 1 :]

    def loss_and_gradient(departures: Floats) -> tuple[float, Floats]:
        weights, slope, bias = unpack(departures)
        mixed = np.einsum("l,lrc->rc", weights, each)
        blended = log_softmax(slope * np.log(mixed) + bias, axis=1)
        residuals = np.exp(blended) - observed
        by_weight = slope * np.einsum("rc,lrc->l", residuals / mixed, each)
        by_share = weights * (by_weight - weights @ by_weight)
        gradient = np.hstack([by_share, (residuals * np.log(mixed)).sum(), residuals.sum(axis=0)])
        loss = precisions @ departures**2 / 2 - (blended * observed).sum()
        return loss / max(rows, 1), (gradient + precisions * departures) / max(rows, 1)

    # The slope stays positive: on a table of noise, a negative one would turn the folds' imbalance into a signal.
    bounds = [(-20, 20)] * learners + [(-0.99, 9)] + [(-20, 20)] * classes
    fitted = minimize(loss_and_gradient, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds).x
    weights, slope, bias = unpack(fitted)
    return Blend(weights=weights.tolist(), slope=slope, bias=bias.tolist())


def cross_fitted(
    log_probabilities: Floats, labels: Integers, parts: Integers, prior: Prior = SHRINKING_PRIOR
) -> Floats:
    """Each part's probabilities, from a blend that was fitted on the other parts."""
    result = np.empty(log_probabilities.shape[1:])
    for part in np.unique(parts):
        held = parts == part
        blend = fit_blend(log_probabilities[:, ~held], labels[~held], prior)
        result[held] = blend.probabilities(log_probabilities[:, held])
    return result


def _normalised(odds: Floats) -> Floats:
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))
