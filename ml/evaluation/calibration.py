"""Blending and calibrating so that no row is scored by a blend that has seen it."""

from collections.abc import Sequence

import numpy as np

from ml.outcomes.base import Outcome
from ml.outcomes.blend import SHRINKING_PRIOR, Prior
from ml.types import Floats, Integers


def cross_fitted(
    outcome: Outcome,
    by_learner: Floats,
    labels: Integers,
    parts: Integers,
    shares: Sequence[float] = (1,),
    prior: Prior = SHRINKING_PRIOR,
) -> Floats:
    """Each part's probabilities, from a blend that was fitted on the other parts."""
    result = np.empty(by_learner.shape[1:])
    for part in np.unique(parts):
        held = parts == part
        blend = outcome.calibrate(by_learner[:, ~held], labels[~held], shares, prior)
        result[held] = blend.probabilities(by_learner[:, held])
    return result
