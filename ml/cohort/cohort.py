"""The rows and features that a job trains on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ml.cohort.existing_scores import ExistingScore
from ml.cohort.holdouts import Holdout
from ml.cohort.schema import Schema
from ml.cohort.study import Study
from ml.messages import Notice
from ml.outcomes.base import LEFT_OUT, NO_OUTCOME, Outcome
from ml.types import Flags, Floats, Frozen, Integers, Labels


class RowFlow(Frozen):
    """The uploaded rows equal the used rows plus those set aside."""

    uploaded: int
    no_outcome: int
    class_left_out: int
    already_seen: int = 0
    """In a validation, the rows that the model was trained or recalibrated on."""
    used: int
    by_class: dict[str, int]
    """The rows of each class, with each label, or with each end of follow-up."""
    groups: int
    """How many patients, or sets of rows that may be one patient's, were split independently."""

    @classmethod
    def of(cls, outcome: Outcome, every_label: Labels, groups: int) -> Self:
        strata = outcome.strata(every_label)
        return cls(
            uploaded=len(strata),
            no_outcome=int((strata == NO_OUTCOME).sum()),
            class_left_out=int((strata == LEFT_OUT).sum()),
            used=int((strata >= 0).sum()),
            by_class=counts_of(outcome, every_label[strata >= 0]),
            groups=groups,
        )


def counts_of(outcome: Outcome, labels: Labels) -> dict[str, int]:
    return {name: int(rows.sum()) for name, rows in outcome.indicators(labels).items()}


def scarcest(outcome: Outcome, labels: Labels, groups: Integers) -> tuple[int, str]:
    """The fewest patients of any sort that the outcome needs, and words for that sort."""
    return min((len(np.unique(groups[rows])), sort) for sort, rows in outcome.essentials(labels).items())


@dataclass(frozen=True)
class Rows:
    values: Floats  # (rows, features), NaN where missing
    labels: Labels
    strata: Integers  # What splits keep in proportion.
    groups: Integers
    numbers: Integers  # The row's place in the table, from 1.

    def with_values(self, values: Floats) -> Self:
        return replace(self, values=values)

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, chosen: Flags | Integers) -> Self:
        return type(self)(
            self.values[chosen], self.labels[chosen], self.strata[chosen], self.groups[chosen], self.numbers[chosen]
        )


@dataclass(frozen=True)
class Cohort:
    schema: Schema
    rows: Rows
    flow: RowFlow
    notices: list[Notice]
    study: Study
    sites: list[Holdout]
    latest: Holdout | None
    existing_scores: Sequence[ExistingScore] = ()

    @property
    def holdouts(self) -> list[Holdout]:
        return [*self.sites, *([self.latest] if self.latest else [])]
