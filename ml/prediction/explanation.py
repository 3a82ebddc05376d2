"""Each feature's contribution to one patient's risk: Shapley values, from a fixed sample of orderings."""

import numpy as np

from ml.model.predictor import Predictor
from ml.types import Floats, Frozen

_PREDICTIONS = 400  # For one explanation.


class Explanation(Frozen):
    explained_class: str
    """The positive class of two, or else the likeliest class or label. Or the last horizon's risk, or a number."""
    baseline: float
    """Its chance or value for a typical patient, with each number at its mean and the rest at their mode."""
    contributions: dict[str, float]
    """Largest first. They add up to this patient's own minus the baseline."""


def explain(predictor: Predictor, patient: Floats, probabilities: Floats) -> Explanation:
    position, name = predictor.schema.outcome.explained(probabilities)
    typical = np.array(predictor.manifest.typical)
    differing = np.flatnonzero(patient != typical)
    pairs = min(max(_PREDICTIONS // (2 * len(differing) + 1), 1), 32)
    ranks = np.random.default_rng(0).random((pairs, len(differing))).argsort(axis=1)
    ranks = np.vstack([ranks, len(differing) - 1 - ranks])  # Each ordering with its reverse, which halves the error.

    # Step k of a walk holds the patient's values for the first k features of its ordering.
    walks = np.tile(typical, (len(ranks), len(differing) + 1, 1))
    taken = ranks[:, None, :] < np.arange(len(differing) + 1)[None, :, None]
    walks[:, :, differing] = np.where(taken, patient[differing], typical[differing])
    risks = predictor.probabilities(walks.reshape(-1, len(typical)))[:, position].reshape(len(ranks), -1)

    shares = np.zeros(len(typical))
    shares[differing] = np.take_along_axis(np.diff(risks, axis=1), ranks, axis=1).mean(axis=0)
    variables = predictor.schema.variables
    return Explanation(
        explained_class=name,
        baseline=risks[0, 0],
        contributions={variables[at].name: shares[at] for at in np.argsort(-np.abs(shares), kind="stable")},
    )
