"""Intervals for shares and for an AUROC, and their widening under cross-validation."""

import numpy as np
from scipy.optimize import brentq

from ml.metrics.bootstrap import Estimate, Z, wilson
from ml.types import Flags, Floats, Integers


def share(hits: Flags, among: Flags, groups: Integers) -> Estimate:
    """Where patients have several rows, the rows count for as many independent ones as their spread shows."""
    own = np.unique(groups[among], return_inverse=True)[1]
    sizes, counts = np.bincount(own), np.bincount(own, hits[among])
    value = counts.sum() / sizes.sum()
    variance = np.square(counts - value * sizes).sum() / sizes.sum() ** 2
    independent = value * (1 - value) / variance if variance else len(sizes)
    return wilson(value, min(independent, sizes.sum()))


def newcombe(auroc: float, cases: int, controls: int) -> Estimate:
    """A score interval for an AUROC, by Hanley and McNeil's variance with the two groups' sizes averaged."""
    others = (cases + controls) / 2 - 1

    def excess(truth: float) -> float:
        shape = (1 - truth) / (2 - truth) + truth / (1 + truth)
        variance = truth * (1 - truth) * (1 + others * shape) / (cases * controls)
        return float((auroc - truth) ** 2 - Z**2 * variance)

    inside = min(max(auroc, 1e-9), 1 - 1e-9)
    low = brentq(excess, 0, inside) if auroc > 1e-9 else 0
    high = brentq(excess, inside, 1) if auroc < 1 - 1e-9 else 1
    return Estimate(value=auroc, low=low, high=high)


def spanning(estimate: Estimate, other: Estimate) -> Estimate:
    """For figures from 0 to 1."""
    low, high = min(estimate.low, other.low), max(estimate.high, other.high)
    return Estimate(value=estimate.value, low=max(low, 0), high=min(high, 1))


def widened(estimate: Estimate, factor: float, least: float = 0.0) -> Estimate:
    low, high = (estimate.value + factor * (end - estimate.value) for end in (estimate.low, estimate.high))
    return Estimate(value=estimate.value, low=max(low, least), high=high)


def widening_for(by_fold: Floats) -> float:
    """How much wider than resampling says a cross-validated figure's interval is. `by_fold` holds each fold's
    probabilities for the same rows: (folds, rows, classes).

    Each row both trains the other folds and is tested by them, so their luck is shared. That counts twice the part
    of the predictions' variance that is owed to the training sample, which on pure noise is all of it. The jackknife
    over the folds estimates that part.
    """
    owed_to_sample = len(by_fold) * by_fold.var(axis=0).mean(axis=0).sum()
    whole = by_fold.var(axis=1).mean(axis=0).sum()
    return float(np.sqrt(1 + (min(owed_to_sample / whole, 1) if whole else 1)))
