"""What a learner is given for one fold, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ml.cohort.cohort import Rows
from ml.cohort.schema import Schema
from ml.cohort.splits import assign_parts
from ml.equation.printed import Regression
from ml.evaluation.label_review import Cleaning
from ml.learners.history import History
from ml.preprocessing.encoding import Encoder
from ml.preprocessing.imputation import Imputer
from ml.types import Flags, Floats, Labels

INNER_PARTS = 7


@dataclass(frozen=True)
class Fold:
    schema: Schema
    rows: Rows  # To train on, after any cleaning and balancing.
    imputer: Imputer
    kept: Flags  # The features in use.
    prior_shift: Floats  # Added to logits, to undo balancing.
    seed: int
    cleaning: Cleaning | None = None
    is_sample: bool = False  # The time limit left no room for all of its training rows.
    is_final: bool = False  # It has all the rows, and its members alone are served.
    ranking: Sequence[int] = ()  # With `max_features`: the features, in the order in which they were chosen.

    def targets(self, rows: Rows) -> Labels:
        return self.schema.outcome.targets(rows.labels)

    def inner_split(self) -> tuple[Rows, Rows]:
        """Rows to fit, and rows to stop on. A class with a single group stays with those to fit."""
        stops = assign_parts(self.rows.strata, self.rows.groups, INNER_PARTS, self.seed) == 0
        for label in np.setdiff1d(self.rows.strata, self.rows.strata[~stops]):
            stops &= ~np.isin(self.rows.groups, self.rows.groups[self.rows.strata == label])
        return self.rows[~stops], self.rows[stops if stops.any() else ~stops]


@dataclass(frozen=True)
class Member:
    """One learner, trained on one fold."""

    encoder: Encoder[Any]
    weights: dict[str, NDArray[Any]]  # By their names in the learner's ONNX graph.
    logits: Floats  # For the rows that it was asked about, from the learner itself.
    history: History = field(default_factory=History)
    cleaning: Cleaning | None = None  # Under bdr-classic, which cleans as it trains.
    regression: Regression | None = None
