"""Patients as counts in bins. A tally is one array, so that two are joined by adding them."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ml.cohort.schema import Schema
from ml.monitoring.baseline import Baseline
from ml.prediction.inputs import Inputs
from ml.types import Floats, Integers


@dataclass(frozen=True)
class Counts:
    """A tally in its parts."""

    rows: int
    abstained: int
    unknown: Integers  # For each feature, the rows with a category that training never saw.
    variables: list[Integers]
    risks: list[Integers]


@dataclass(frozen=True)
class Tallier:
    schema: Schema
    baseline: Baseline
    worth: list[float]  # Each variable's share of what moves a prediction.

    def tally(self, inputs: Inputs, probabilities: Floats | None, abstained: Collection[int] = ()) -> Integers:
        """A row that could not be read is left out."""
        is_read, unknown = np.ones(len(inputs.values), bool), np.zeros(len(self._places), int)
        is_read[list(inputs.errors)] = False
        for row, notices in inputs.warnings.items():
            for notice in notices:
                unknown[self._places[notice.column or ""]] += notice.code == "unknown_category" and is_read[row]
        values = inputs.values[is_read]
        predicted = {} if probabilities is None else self.schema.outcome.predicted(probabilities[is_read])
        risks = [*predicted.values(), *[np.empty(0)] * len(self.baseline.risks)]
        return np.concatenate(
            [
                [len(values), is_read[list(abstained)].sum()],
                unknown,
                *(spread.count(own) for spread, own in zip(self.baseline.variables, values.T, strict=True)),
                *(spread.count(own) for spread, own in zip(self.baseline.risks, risks, strict=False)),
            ]
        ).astype(np.int64)

    def counts(self, tally: Integers) -> Counts:
        sizes = [
            2,
            len(self._places),
            *(len(each.bins) + 2 for each in (*self.baseline.variables, *self.baseline.risks)),
        ]
        (rows, abstained), unknown, *spreads = np.split(tally, np.cumsum(sizes)[:-1])
        variables = len(self.baseline.variables)
        return Counts(int(rows), int(abstained), unknown, spreads[:variables], spreads[variables:])

    def unknown_of(self, counts: Counts, column: str) -> int:
        return int(counts.unknown[self._places[column]])

    @cached_property
    def _places(self) -> dict[str, int]:
        return {feature.name: at for at, feature in enumerate(self.schema.features)}


def quantile(edges: Floats, counts: Floats | Integers, share: float) -> float | None:
    """To within its bin. `counts` has one more than the edges."""
    if not counts.sum():
        return None
    return float(np.interp(share, (counts.cumsum() / counts.sum())[:-1] + 1e-9 * np.arange(len(edges)), edges))
