"""A population in summary, feature by feature, and how two of them differ."""

import math
from collections.abc import Sequence

import numpy as np

from ml.cohort.cohort import Rows
from ml.cohort.schema import Schema
from ml.columns.outliers import suspect_values
from ml.columns.variable import Variable
from ml.types import Flags, Floats, Frozen

_MOST_LEVELS = 10


class Characteristic(Frozen):
    column: str
    level: str | None = None
    """For a category, a boolean or the outcome: the value whose share `mean` gives."""
    missing: float
    """The share of rows in which the column is missing."""
    suspect: float = 0.0
    """The share of rows with a value that stands apart from the rest, such as 999. The mean leaves them out."""
    mean: float | None
    standard_deviation: float | None


class Shift(Frozen):
    development: Characteristic
    validation: Characteristic
    standardised_difference: float | None
    """The difference of means over the pooled standard deviation. Beyond 0.1 is worth a look."""


def describe(schema: Schema, rows: Rows, like: Sequence[Characteristic] | None = None) -> list[Characteristic]:
    """Categories show their commonest levels, or the same ones as `like`."""
    outcome = schema.outcome
    described = [_summary(outcome.target, own * 1.0, name, 1) for name, own in outcome.indicators(rows.labels).items()]
    described += [_summary(name, values, None, 1) for name, values in outcome.measurements(rows.labels).items()]
    for position, variable in enumerate(schema.variables):
        name, values = variable.name, rows.values[:, position]
        if variable.kind == "category":
            if like is None:
                counts = np.bincount(values[~np.isnan(values)].astype(int), minlength=variable.levels)
                levels = sorted(np.argsort(-counts, kind="stable")[:_MOST_LEVELS].tolist())
            else:
                levels = [variable.categories.index(each.level or "") for each in like if each.column == name]
            described += [_summary(name, values, variable.categories[level], level) for level in levels]
        elif variable.kind == "number":
            is_a_word = (rows.values[:, position + 1 : position + 1 + variable.words] == 1).any(axis=1)
            described.append(_without_suspects(variable, values, is_a_word))
        else:
            described.append(_summary(name, values, "yes" if variable.kind == "boolean" else None, 1))
    return described


def compare_populations(development: Sequence[Characteristic], validation: Sequence[Characteristic]) -> list[Shift]:
    shifts = []
    for before, after in zip(development, validation, strict=True):
        pooled = math.hypot(before.standard_deviation or 0, after.standard_deviation or 0) / math.sqrt(2)
        difference = None
        if before.mean is not None and after.mean is not None and pooled:
            difference = (after.mean - before.mean) / pooled
        shifts.append(Shift(development=before, validation=after, standardised_difference=difference))
    return shifts


def _without_suspects(variable: Variable, values: Floats, is_a_word: Flags) -> Characteristic:
    """Those of training, and any of these rows' own that training's range does not vouch for."""
    low, high = variable.usual_range
    own = [value for value in suspect_values(values[~np.isnan(values)]) if not low <= value <= high]
    is_suspect = np.isin(values, [*variable.suspects, *own])
    shares = {"missing": np.isnan(values).mean(), "suspect": is_suspect.mean()}
    summary = _summary(variable.name, np.where(is_suspect | is_a_word, np.nan, values), None, 1)
    return summary.model_copy(update={name: float(share) for name, share in shares.items()})


def _summary(column: str, values: Floats, level: str | None, code: int) -> Characteristic:
    seen = values[~np.isnan(values)]
    seen = seen if level is None else (seen == code).astype(float)
    return Characteristic(
        column=column,
        level=level,
        missing=1 - len(seen) / len(values),
        mean=seen.mean() if len(seen) else None,
        standard_deviation=seen.std() if len(seen) else None,
    )
