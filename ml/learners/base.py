"""What training asks of a learner, whatever its kind."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pkgutil import resolve_name

import onnx

from ml.catalogue import LEARNERS, LearnerName
from ml.cohort.schema import Schema
from ml.learners.fold import Fold, Member
from ml.learners.recipe import Recipe
from ml.options import TrainingOptions
from ml.pace import Pace
from ml.types import Floats


class Learner(ABC):
    """One is made for each job. All folds share its settings, so that one graph serves their members."""

    cost = 1.0  # Of fitting a fold, beside 1 for a network.
    recipe: Recipe | None = None

    def __init__(self, name: LearnerName, options: TrainingOptions, schema: Schema, rows: int) -> None:
        self.name, self.options, self.schema, self.rows = name, options, schema, rows
        self.device = self.find_device()

    @staticmethod
    def find_device() -> str:
        return "cpu"

    @abstractmethod
    def fit(self, fold: Fold, queries: Floats, pace: Pace) -> Member:
        """Train on the fold, and answer for the queried rows."""

    def fit_together(self, folds: Sequence[Fold], queries: Sequence[Floats], *paces: Pace) -> list[Member]:
        """For a device that runs several at once."""
        return list(map(self.fit, folds, queries, paces))

    @abstractmethod
    def graph(self) -> onnx.GraphProto:
        """From encoded channels to logits. It names its members' weights."""


def load(name: LearnerName, options: TrainingOptions | None = None) -> type[Learner]:
    """Imported only when it is needed, since torch takes seconds."""
    where = "equation:EquationLearner" if options and options.is_equation else LEARNERS[name].where
    learner: type[Learner] = resolve_name(f"ml.learners.{where}")
    return learner
