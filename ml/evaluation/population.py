"""A population in summary, feature by feature, and how two of them differ."""

import math
from collections.abc import Sequence

import numpy as np

from ml.cohort.cohort import Rows, Schema
from ml.schema.features import BooleanFeature, CategoryFeature, NumberFeature
from ml.schema.outliers import suspect_values
from ml.types import Floats, Frozen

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
    outcome = rows.labels.astype(float)
    described = [_summary(schema.target, outcome, name, label) for label, name in enumerate(schema.classes)]
    for feature, values in zip(schema.features, rows.values.T, strict=True):
        if isinstance(feature, CategoryFeature):
            if like is None:
                counts = np.bincount(values[~np.isnan(values)].astype(int), minlength=len(feature.categories))
                levels = sorted(np.argsort(-counts, kind="stable")[:_MOST_LEVELS].tolist())
            else:
                levels = [feature.categories.index(each.level or "") for each in like if each.column == feature.name]
            described += [_summary(feature.name, values, feature.categories[level], level) for level in levels]
        elif isinstance(feature, NumberFeature):
            described.append(_without_suspects(feature, values))
        else:
            described.append(_summary(feature.name, values, "yes" if isinstance(feature, BooleanFeature) else None, 1))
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


def _without_suspects(feature: NumberFeature, values: Floats) -> Characteristic:
    """Those of training, and any of these rows' own that training's range does not vouch for."""
    low, high = feature.usual_range
    own = [value for value in suspect_values(values[~np.isnan(values)]) if not low <= value <= high]
    is_suspect = np.isin(values, [*feature.suspects, *own])
    shares = {"missing": np.isnan(values).mean(), "suspect": is_suspect.mean()}
    summary = _summary(feature.name, np.where(is_suspect, np.nan, values), None, 1)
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
