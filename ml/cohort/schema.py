"""Everything about a table's columns that a model must remember."""

from functools import cached_property
from itertools import accumulate

from ml.columns.events import Uncollected
from ml.columns.features import Feature
from ml.columns.variable import Variable
from ml.outcomes.kinds import AnyOutcome
from ml.types import Frozen


class Schema(Frozen):
    """Everything about a table's columns that a model must remember."""

    features: list[Feature]
    outcome: AnyOutcome
    columns: list[str]
    """Every column of the training table, in order."""
    identifiers: list[str]
    grouped_by: list[str]
    uncollected: Uncollected = {}
    """For each event of a long export, the features that take a participant's latest earlier value."""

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
