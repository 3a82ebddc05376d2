"""Prediction sets that hold the true class about 90% of the time, for each class on its own."""

import numpy as np

from ml.outcomes.scored import Scored
from ml.types import Flags, Floats, Integers

MISS_RATE = 0.1


def fit_cutoffs(scored: Scored) -> list[float]:
    """For each class, the probability from which it is in a set: 0 where it is too rare to calibrate."""
    # One row of each patient and class, since a patient's rows are not independent.
    shuffled = np.random.default_rng(0).permutation(len(scored.labels))
    cutoffs = []
    for label in range(scored.probabilities.shape[1]):
        own = shuffled[scored.labels[shuffled] == label]
        risks = np.sort(scored.probabilities[own[np.unique(scored.groups[own], return_index=True)[1]], label])
        allowed_misses = int(MISS_RATE * (len(risks) + 1))
        cutoffs.append(float(risks[allowed_misses - 1]) if allowed_misses else 0.0)
    return cutoffs


def fit_repeated_cutoffs(scored: Scored) -> list[float]:
    cutoffs = []
    for label in range(scored.probabilities.shape[1]):
        own = scored.labels == label
        cutoffs.append(_shared_cutoff(scored.probabilities[own, label], scored.groups[own]))
    return cutoffs


def prediction_sets(probabilities: Floats, cutoffs: Floats | list[float], called: Integers) -> Flags:
    """(rows, classes). The label that is called is always in, so no set is empty."""
    included: Flags = probabilities >= cutoffs
    included[np.arange(len(called)), called] = True
    return included


def _shared_cutoff(risks: Floats, groups: Integers) -> float:
    """As for complete rows, except that a patient's several trials share that patient's one vote."""
    _, own, trials = np.unique(groups, return_inverse=True, return_counts=True)
    allowed_misses = int(MISS_RATE * (len(trials) + 1))
    if not allowed_misses:
        return 0.0
    share = allowed_misses / (len(trials) + 1)
    return float(np.quantile(risks, share, weights=1 / trials[own], method="inverted_cdf"))
