"""Blending and calibration in one step: a weighted sum of the learners' log probabilities, plus a bias."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from ml.types import Floats, Frozen, Integers

LOG_FLOOR = -12.0  # No single learner may rule a class out.


class Prior(NamedTuple):
    """Gaussian priors, as precisions. They outweigh a small table, and give way to a large one."""

    equal_weights: float
    unit_scale: float
    no_bias: float


SHRINKING_PRIOR = Prior(60, 20, 40)
WEAK_PRIOR = Prior(0, 4, 0.5)  # For a new population, where a shift is expected.


class Blend(Frozen):
    weights: list[float]
    """One for each learner. Their sum sharpens or softens the result, as a temperature would."""
    bias: list[float]
    """One for each class."""

    def probabilities(self, log_probabilities: Floats) -> Floats:
        """(learners, rows, classes) -> (rows, classes)"""
        logits = np.einsum("l,lrc->rc", self.weights, log_probabilities) + self.bias
        odds: Floats = np.exp(logits - logits.max(axis=1, keepdims=True))
        odds /= odds.sum(axis=1, keepdims=True)
        return odds


def as_log_probabilities(logits: Floats) -> Floats:
    return np.asarray(log_softmax(logits.astype(float), axis=-1).clip(min=LOG_FLOOR))


def fit_blend(log_probabilities: Floats, labels: Integers, prior: Prior = SHRINKING_PRIOR) -> Blend:
    learners, rows, classes = log_probabilities.shape
    observed = np.eye(classes)[labels]

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        weights, bias = parameters[:learners], parameters[learners:]
        blended = log_softmax(np.einsum("l,lrc->rc", weights, log_probabilities) + bias, axis=1)
        residuals = np.exp(blended) - observed
        unequal, excess = weights - weights.mean(), weights.sum() - 1
        penalty = (
            prior.equal_weights * unequal @ unequal + prior.unit_scale * excess**2 + prior.no_bias * bias @ bias
        ) / 2
        by_weight = np.einsum("rc,lrc->l", residuals, log_probabilities) + prior.equal_weights * unequal
        gradient = np.append(by_weight + prior.unit_scale * excess, residuals.sum(axis=0) + prior.no_bias * bias)
        return (penalty - (blended * observed).sum()) / max(rows, 1), gradient / max(rows, 1)

    start = np.append(np.full(learners, 1 / learners), np.zeros(classes))
    # No weight is negative: on a table of noise that would turn the folds' own imbalance into a signal.
    bounds = [(0.01 / learners, None)] * learners + [(None, None)] * classes
    fitted = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return Blend(weights=fitted[:learners].tolist(), bias=fitted[learners:].tolist())


def cross_fitted(
    log_probabilities: Floats, labels: Integers, parts: Integers, prior: Prior = SHRINKING_PRIOR
) -> Floats:
    """Each part's probabilities, from a blend that was fitted on the other parts."""
    result = np.empty(log_probabilities.shape[1:])
    for part in np.unique(parts):
        held = parts == part
        if held.all():
            return np.asarray(np.exp(log_softmax(log_probabilities.mean(axis=0), axis=1)))
        result[held] = fit_blend(log_probabilities[:, ~held], labels[~held], prior).probabilities(
            log_probabilities[:, held]
        )
    return result
