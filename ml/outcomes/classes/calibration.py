"""Fitting a blend to classes, by maximum likelihood under a prior."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from ml.outcomes.blend import SHRINKING_PRIOR, Blend, Prior, normalised
from ml.types import Floats, Integers


def fit_blend(
    log_probabilities: Floats, labels: Integers, shares: Sequence[float] = (1,), prior: Prior = SHRINKING_PRIOR
) -> Blend:
    learners, rows, classes = log_probabilities.shape
    each, observed = normalised(np.exp(log_probabilities)), np.eye(classes)[labels]
    usual = np.log(shares)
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
