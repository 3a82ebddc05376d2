"""How far a patient's prediction would move if the model were built again on a like sample (Riley and Collins, 2023).

They build it again hundreds of times. Here the five folds' models stand in for those, by the jackknife.
"""

import numpy as np
from scipy.special import expit, logit

from ml.metrics.bootstrap import Z
from ml.outcomes.performance import Curve
from ml.types import Floats, Frozen

_GROUPS = 8


class Stability(Frozen):
    mean_absolute_change: float
    """In risk, or in a number's own unit."""
    band: Curve
    """For groups of patients by their prediction: where 95% of rebuilt models would put it."""


def stability_of(by_fold: Floats, *, are_chances: bool) -> Stability:
    """`by_fold` has each fold's predictions of the same things: (folds, predictions)."""
    spread = np.sqrt(len(by_fold) - 1) * by_fold.std(axis=0)
    scores = logit(by_fold.clip(1e-4, 1 - 1e-4)) if are_chances else by_fold
    centres, variances = scores.mean(axis=0), (len(by_fold) - 1) * scores.var(axis=0)
    groups = np.array_split(np.argsort(centres), max(min(len(centres) // 8, _GROUPS), 1))
    middle, reach = np.transpose([(centres[own].mean(), Z * variances[own].mean() ** 0.5) for own in groups])
    x, low, high = (
        (expit(each) if are_chances else each).tolist() for each in (middle, middle - reach, middle + reach)
    )
    return Stability(mean_absolute_change=spread.mean() * np.sqrt(2 / np.pi), band=Curve(x=x, y=x, low=low, high=high))
