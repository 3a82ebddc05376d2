"""Blending and calibrating so that no row is scored by a blend that has seen it."""

from collections.abc import Sequence

import numpy as np

from ml.outcomes.base import Outcome
from ml.outcomes.blend import SHRINKING_PRIOR, Prior
from ml.outcomes.scored import Scored
from ml.types import Floats, Integers, Labels


def cross_fitted(
    outcome: Outcome,
    by_learner: Floats,
    labels: Labels,
    parts: Integers,
    shares: Sequence[float] = (1,),
    prior: Prior = SHRINKING_PRIOR,
) -> Floats:
    """Each part's probabilities, from a blend that was fitted on the other parts."""
    results = []
    for part in np.unique(parts):
        held = parts == part
        blend = outcome.calibrate(by_learner[:, ~held], labels[~held], shares, prior)
        results.append(outcome.probabilities(blend, by_learner[:, held]))
    return np.asarray(np.vstack(results)[np.argsort(parts, kind="stable").argsort()])


def cross_fitted_cutoffs(outcome: Outcome, scored: Scored, parts: Integers) -> Floats:
    """For each row, those that the other parts ask for."""
    distinct, own = np.unique(parts, return_inverse=True)
    return np.array([outcome.fit_cutoffs(scored[parts != part]) for part in distinct])[own]


def with_cross_fitted_intervals(outcome: Outcome, scored: Scored, parts: Integers) -> Scored:
    return outcome.with_intervals(scored, cross_fitted_cutoffs(outcome, scored, parts))
