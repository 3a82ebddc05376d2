"""The rows and features that a job trains on."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, Self

from pydantic import field_validator

from ml.cells.rules import Format
from ml.cohort.holdouts import Holdout
from ml.cohort.study import Study
from ml.columns.events import Uncollected
from ml.columns.features import CategoryFeature, Feature
from ml.columns.variable import Variable
from ml.columns.withheld import Withheld
from ml.messages import Notice
from ml.types import Flags, Floats, Frozen, Integers


class Schema(Frozen):
    """Everything about a table's columns that a model must remember."""

    features: list[Feature]
    target: str
    classes: list[str]
    positive_class: str | None
    healthy_class: str | None
    threshold: float | None
    missing_outcomes: list[str]
    """Texts that the job declared to mean no outcome."""
    left_out_classes: list[str]
    withheld_outcomes: Withheld | None = None
    """Those of either list that too few patients had. The API never shows them."""
    columns: list[str]
    """Every column of the training table, in order."""
    identifiers: list[str]
    grouped_by: list[str]
    uncollected: Uncollected = {}
    """For each event of a long export, the features that take a participant's latest earlier value."""

    @field_validator("features", mode="before")
    @classmethod
    def _mark_format_1(cls, features: list[Any]) -> list[Any]:
        return [{"trained_under": 1} | each if isinstance(each, dict) else each for each in features]

    @property
    def trained_under(self) -> Format:
        return self.features[0].trained_under

    @cached_property
    def variables(self) -> list[Variable]:
        """What the learners read, in the order of a row's values."""
        return [variable for feature in self.features for variable in feature.variables]

    @cached_property
    def spans(self) -> list[slice]:
        """Where each feature's variables stand in a row."""
        ends = list(accumulate(len(feature.variables) for feature in self.features))
        return list(map(slice, [0, *ends], ends))

    @cached_property
    def known_names(self) -> frozenset[str]:
        return frozenset(self.columns)

    @property
    def public(self) -> Self:
        """For showing, not for reading cells. A digest would let a guess at a patient's text be checked."""
        features = [
            each.model_copy(
                update={"withheld": None} | ({"categories": each.labels} if isinstance(each, CategoryFeature) else {})
            )
            for each in self.features
        ]
        return self.model_copy(update={"features": features, "withheld_outcomes": None})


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


@dataclass(frozen=True)
class Rows:
    values: Floats  # (rows, features), NaN where missing
    labels: Integers
    groups: Integers
    numbers: Integers  # The row's place in the table, from 1.

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, chosen: Flags | Integers) -> Self:
        return type(self)(self.values[chosen], self.labels[chosen], self.groups[chosen], self.numbers[chosen])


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
