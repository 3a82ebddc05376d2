"""A number. The scores are its mean and the log of its spread, and a target is a standard score."""

from collections.abc import Sequence

import numpy as np

from ml.outcomes.blend import Blend, Prior
from ml.outcomes.families.base import Family, Linked
from ml.types import Floats, Labels

LEAST_LOG_SPREAD, MOST_LOG_SPREAD = -9.0, 4.0
_TINY = 1e-6


class Mean(Linked):
    """The mean alone, by least squares, which is what the RMSE asks for."""

    width = 1

    @property
    def shifts(self) -> Floats:
        return np.eye(1)

    def starting_scores(self, targets: Labels) -> Floats:
        return np.array([targets.mean()])

    def natural(self, scores: Floats) -> Floats:
        return scores

    def link(self, natural: Floats) -> tuple[Floats, Floats]:
        return natural, np.ones_like(natural)

    def losses(self, scores: Floats, targets: Labels) -> tuple[Floats, Floats]:
        errors = scores - targets[:, None]
        return errors[:, 0] ** 2 / 2, errors


class Normal(Family):
    width = 2
    basis = np.diag([0.5, 0.25])  # A standard score moves less than a logit, and a spread is harder to learn.

    def starting_scores(self, targets: Labels) -> Floats:
        return np.array([targets.mean(), np.log(targets.std() + _TINY)])

    def natural(self, scores: Floats) -> Floats:
        return np.stack([scores[..., 0], np.exp(scores[..., 1].clip(LEAST_LOG_SPREAD, MOST_LOG_SPREAD))], axis=-1)

    def blended(self, blend: Blend, by_learner: Floats) -> Floats:
        """(rows, 2): the mean and the spread itself. The slope is the mean's alone."""
        mean, spread = np.tensordot(blend.weights, self.natural(by_learner), 1).T
        return np.column_stack([blend.slope * mean + blend.bias[0], spread * np.exp(blend.bias[1])])

    def fit_blend(self, by_learner: Floats, targets: Labels, shares: Sequence[float], prior: Prior) -> Blend:
        usual = Blend(weights=list(np.divide(shares, sum(shares))), slope=1, bias=[0, 0])
        if not len(targets):
            return usual
        noise = np.std(targets - self.blended(usual, by_learner)[:, 0]) + _TINY  # The priors are in units of this.
        fitted = Mean().fit_blend(by_learner[..., :1] / noise, targets / noise, shares, prior)
        centred = fitted.model_copy(update={"bias": [fitted.bias[0] * noise, 0]})
        mean, spread = self.blended(centred, by_learner).T
        widening = np.log(np.sqrt(np.mean(np.square((targets - mean) / spread))) + _TINY)
        return Blend(weights=fitted.weights, slope=fitted.slope, bias=[centred.bias[0], widening])

    @staticmethod
    def spread_targets(errors: Floats) -> Floats:
        """What to regress for the log of the spread. An error near zero would otherwise weigh most."""
        sizes = np.log(np.abs(errors) + 0.3 * np.abs(errors).mean() + _TINY)
        return np.asarray(sizes - sizes.mean() + np.log(errors.std() + _TINY))
