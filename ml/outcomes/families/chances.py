"""Several questions of yes or no. The scores are their log odds, and the targets are (rows, width) of 1 and 0."""

import numpy as np
from scipy.special import expit, logit

from ml.outcomes.blend import LOG_FLOOR
from ml.outcomes.families.base import Linked
from ml.types import Floats, Labels

_OWN_EFFECT = 0.2  # How readily a network moves one cut alone, beside 1 for them all.


class Chances(Linked):
    def __init__(self, questions: int, *, are_cuts: bool = False) -> None:
        """With `are_cuts`, each asks whether one grade is reached, so a feature should move them all alike."""
        self.width = questions
        self.parallel = np.ones((1, questions)) if are_cuts else np.eye(questions)
        if are_cuts:
            self.basis = np.vstack([self.parallel, _OWN_EFFECT * np.eye(questions)])

    @property
    def shifts(self) -> Floats:
        return np.eye(self.width)

    def starting_scores(self, targets: Labels) -> Floats:
        return np.asarray(logit((targets.sum(axis=0) + 0.5) / (len(targets) + 1)))

    def natural(self, scores: Floats) -> Floats:
        return np.asarray(expit(scores.clip(LOG_FLOOR, -LOG_FLOOR)))

    def link(self, natural: Floats) -> tuple[Floats, Floats]:
        return logit(natural), 1 / (natural * (1 - natural))

    def losses(self, scores: Floats, targets: Labels) -> tuple[Floats, Floats]:
        return (np.logaddexp(0, scores) - targets * scores).sum(axis=1), expit(scores) - targets
