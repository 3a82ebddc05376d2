"""A learner gives `width` scores for a row. Its family says what they mean, and what they are trained towards."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from ml.outcomes.blend import Blend, Prior
from ml.types import Floats, Labels


class Family(ABC):
    width: int
    basis: Floats | None = None
    """(outputs, width). Where scores should move together, a network gives fewer outputs, which this spreads."""

    @property
    def outputs(self) -> int:
        return self.width if self.basis is None else len(self.basis)

    @abstractmethod
    def starting_scores(self, targets: Labels) -> Floats:
        """(width,): the best guess without any feature."""

    @abstractmethod
    def natural(self, scores: Floats) -> Floats:
        """As the chances, rates or values that they stand for."""

    def settled(self, scores: Floats) -> Floats:
        """A member's scores in the form that is averaged over the folds."""
        return scores.astype(float)


class Linked(Family):
    """Each score is one quantity on a scale without bounds, as in a generalised linear model."""

    @property
    @abstractmethod
    def shifts(self) -> Floats:
        """(ways, width): how calibration may move the scores."""

    @abstractmethod
    def link(self, natural: Floats) -> tuple[Floats, Floats]:
        """The scores, and their derivatives."""

    @abstractmethod
    def losses(self, scores: Floats, targets: Labels) -> tuple[Floats, Floats]:
        """Each row's negative log likelihood, and its gradient."""

    def blended(self, blend: Blend, by_learner: Floats) -> Floats:
        """(learners, rows, width) -> (rows, width)"""
        mixed = by_learner[0]  # One learner's scores need no mixing, and so no bounds.
        if len(by_learner) > 1:
            mixed, _ = self.link(np.tensordot(blend.weights, self.natural(by_learner), 1))
        return np.asarray(blend.slope * mixed + blend.bias)

    def fit_blend(self, by_learner: Floats, targets: Labels, shares: Sequence[float], prior: Prior) -> Blend:
        learners, rows, _ = by_learner.shape
        each, usual, shifts = self.natural(by_learner), np.log(shares), self.shifts
        # The slope turns about the usual score, so that it does not also change the level.
        centre = by_learner.mean(axis=(0, 1)) if rows else np.zeros(self.width)
        precisions = np.repeat(prior, [learners, 1, len(shifts)])

        def unpack(departures: Floats) -> tuple[Floats, float, Floats]:
            slope = 1 + float(departures[learners])
            bias = (1 - slope) * centre + departures[learners + 1 :] @ shifts
            return softmax(usual + departures[:learners]), slope, bias

        def loss_and_gradient(departures: Floats) -> tuple[float, Floats]:
            weights, slope, bias = unpack(departures)
            mixed, steepness = self.link(np.tensordot(weights, each, 1))
            losses, by_score = self.losses(slope * mixed + bias, targets)
            by_weight = slope * np.tensordot(each, by_score * steepness, 2)
            by_share = weights * (by_weight - weights @ by_weight)
            gradient = np.hstack([by_share, (by_score * (mixed - centre)).sum(), shifts @ by_score.sum(axis=0)])
            loss = precisions @ departures**2 / 2 + losses.sum()
            return loss / max(rows, 1), (gradient + precisions * departures) / max(rows, 1)

        # The slope stays positive: on a table of noise, a negative one would turn the folds' imbalance into a signal.
        bounds = [(-20, 20)] * learners + [(-0.99, 9)] + [(-1e4, 1e4)] * len(shifts)
        start, precision = np.zeros(len(bounds)), {"ftol": 1e-7}
        fitted = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, options=precision).x
        weights, slope, bias = unpack(fitted)
        return Blend(weights=weights.tolist(), slope=slope, bias=bias.tolist())
