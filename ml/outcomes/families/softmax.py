"""One of several classes. The scores are logits, and a target is a class's position."""

import numpy as np

from ml.outcomes.blend import as_log_probabilities
from ml.outcomes.families.base import Family
from ml.types import Floats, Labels


class Softmax(Family):
    def __init__(self, classes: int) -> None:
        self.width = classes

    def starting_scores(self, targets: Labels) -> Floats:
        return np.asarray(np.log(np.bincount(targets) / len(targets)))

    def natural(self, scores: Floats) -> Floats:
        return np.asarray(np.exp(scores))

    def settled(self, scores: Floats) -> Floats:
        return as_log_probabilities(scores)
