"""The likelihoods that regressions are fitted by."""

from functools import partial

import numpy as np
from scipy.special import expit, log_softmax

from ml.learners.ridge import FOR_CLASSES, Loss, Problem
from ml.metrics.cox import PartialLikelihood
from ml.outcomes.families.chances import Chances
from ml.outcomes.families.normal import Mean
from ml.types import Flags, Floats, Labels

_LEAST_GAP = 1e-3  # Between two cuts. Below it the loss goes on straight, so that a solver may cross them and return.


def multinomial(labels: Labels, parallel: Floats) -> Problem:
    def loss_of(rows: Flags) -> Loss:
        observed = np.eye(parallel.shape[1])[:, labels[rows]]

        def loss(scores: Floats) -> tuple[Floats, Floats]:
            logs = log_softmax(scores.T.copy(), axis=0)  # Sums along a short last axis are slow.
            return -(logs * observed).sum(axis=0), (np.exp(logs) - observed).T

        return loss

    return Problem(loss_of, parallel, FOR_CLASSES)


def yes_or_no(family: Chances, targets: Labels) -> Problem:
    return Problem(lambda rows: partial(family.losses, targets=targets[rows]), family.parallel)


def proportional_odds(family: Chances, targets: Labels) -> Problem:
    """A grade's chance is that of reaching its own cut, less that of reaching the next."""

    def loss_of(rows: Flags) -> Loss:
        grades = targets[rows].sum(axis=1).astype(int)
        own, upper = (grades[:, None] == np.arange(family.width) + shift for shift in (1, 0))
        has_own, has_upper = own.any(axis=1), upper.any(axis=1)

        def loss(scores: Floats) -> tuple[Floats, Floats]:
            reached, missed = (scores * own).sum(axis=1), (scores * upper).sum(axis=1)
            gap = (reached - missed).clip(_LEAST_GAP, 50)
            pull = has_own * has_upper / np.expm1(gap)
            losses = has_own * np.logaddexp(0, -reached) + has_upper * np.logaddexp(0, missed)
            losses -= has_own * has_upper * np.log(-np.expm1(-gap)) + pull * (reached - missed - gap)
            return losses, upper * (expit(missed) + pull)[:, None] - own * (expit(-reached) + pull)[:, None]

        return loss

    return Problem(loss_of, family.parallel, first_bias=family.starting_scores(targets).astype(float))


def cox(labels: Labels, cause: int) -> Problem:
    """On the times as they are, with the other causes censored."""

    def loss_of(rows: Flags) -> Loss:
        likelihood = PartialLikelihood(labels[rows, 0], labels[rows, 1] == cause)

        def loss(scores: Floats) -> tuple[Floats, Floats]:
            fit = likelihood(scores, np.ones_like(scores))
            return fit.loss, -fit.residuals

        return loss

    return Problem(loss_of)


def least_squares(values: Floats) -> Problem:
    return Problem(lambda rows: partial(Mean().losses, targets=values[rows]))
