"""How a prediction moves with one feature: its mean over some patients, were they all to have each value."""

from collections.abc import Callable

import numpy as np

from ml.cohort.schema import Schema
from ml.columns.outliers import without_suspects
from ml.columns.variable import Variable
from ml.types import Floats, Frozen

LEADING = 8
_POINTS = 10


class Effect(Frozen):
    feature: str
    values: list[float] | None
    """Of a number: from its 2nd to its 98th percentile."""
    levels: list[str]
    """The same as text, or the commonest levels."""
    is_date: bool = False
    predictions: dict[str, list[float]]


def spread_rows(values: Floats, predicted: Floats, predictions: int) -> Floats:
    """Evenly by their predictions, so that a few stand for all. As many as so many predictions allow."""
    count = min(max(predictions // (LEADING * _POINTS), 4), len(values))
    places = (np.arange(count) + 0.5) * len(values) / count
    return np.asarray(values[np.argsort(predicted, kind="stable")[places.astype(int)]])


def effect_of(
    schema: Schema, probabilities: Callable[[Floats], Floats], position: int, column: Floats, patients: Floats
) -> Effect:
    variable, grid = schema.variables[position], _grid(schema.variables[position], column[~np.isnan(column)])
    values = np.tile(patients, (len(grid), 1))
    span = next(each for each in schema.spans if each.start <= position < each.stop)
    if (
        variable.kind == "boolean" or variable.words
    ):  # A patient who lacked the column now has it, so its other parts too.
        values[:, span] = np.where(np.isnan(values[:, span]), _blank(schema.variables[span]), values[:, span])
    values[:, position + 1 : position + 1 + variable.words] = 0
    values[:, position] = np.repeat(grid, len(patients))
    predicted = schema.outcome.predicted(probabilities(values))
    return Effect(
        feature=variable.name,
        values=None if variable.levels else grid.tolist(),
        levels=list(map(variable.spell, grid.tolist())),
        is_date=variable.kind == "date",
        predictions={name: own.reshape(len(grid), -1).mean(axis=1).tolist() for name, own in predicted.items()},
    )


def _blank(variables: list[Variable]) -> list[float]:
    return [0.0 if each.levels else sum(each.usual_range) / 2 for each in variables]


def _grid(variable: Variable, seen: Floats) -> Floats:
    levels, counts = np.unique(without_suspects(seen) if not variable.levels else seen, return_counts=True)
    if variable.levels or len(levels) <= _POINTS:
        return np.sort(levels[np.argsort(-counts, kind="stable")[:_POINTS]])
    low, high = np.quantile(levels, [0.02, 0.98], weights=counts, method="inverted_cdf")
    return np.linspace(low, high, _POINTS) if low < high else np.linspace(levels[0], levels[-1], _POINTS)
