"""The rows and features that a job trains on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ml.cohort.holdouts import Holdout
from ml.cohort.schema import Schema
from ml.cohort.study import Study
from ml.messages import Notice
from ml.outcomes.base import LEFT_OUT, NO_OUTCOME, Outcome
from ml.types import Flags, Floats, Frozen, Integers


class RowFlow(Frozen):
    """The uploaded rows equal the used rows plus those set aside."""

    uploaded: int
    no_outcome: int
    class_left_out: int
    already_seen: int = 0
    """In a validation, the rows that the model was trained or recalibrated on."""
    used: int
    by_class: dict[str, int]
    groups: int
    """How many patients, or sets of rows that may be one patient's, were split independently."""

    @classmethod
    def of(cls, outcome: Outcome, every_label: Integers, groups: int) -> Self:
        strata = outcome.strata(every_label[every_label >= 0])
        counts = np.bincount(strata, minlength=len(outcome.stratum_names)).tolist()
        return cls(
            uploaded=len(every_label),
            no_outcome=int((every_label == NO_OUTCOME).sum()),
            class_left_out=int((every_label == LEFT_OUT).sum()),
            used=len(strata),
            by_class=dict(zip(outcome.stratum_names, counts, strict=True)),
            groups=groups,
        )


@dataclass(frozen=True)
class Rows:
    values: Floats  # (rows, features), NaN where missing
    labels: Integers
    strata: Integers  # What splits keep in proportion.
    groups: Integers
    numbers: Integers  # The row's place in the table, from 1.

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

    @property
    def holdouts(self) -> list[Holdout]:
        return [*self.sites, *([self.latest] if self.latest else [])]
