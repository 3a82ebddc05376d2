"""Spotting a feature that is the outcome under another name."""

from itertools import pairwise

import numpy as np
import scipy

from ml.messages import InputError, listing, quote
from ml.types import Floats, Integers

_ROWS_PER_VALUE = 5  # With fewer, values can tell the classes apart by chance.
_FEWEST_TO_COMPARE = 20
_SAME_ORDER = 0.997  # A rank correlation. A measurement that is taken twice falls short of it.
_SLIPS = 0.02  # A copy of the outcome may be mistyped: this share of the errors of guessing the commonest class.


def gives_outcome_away(values: Floats, labels: Integers, is_category: bool) -> bool:
    """Whether looking the value up tells the class. A gap counts as a value, or else is left out."""
    present = ~np.isnan(values)
    if not is_category and len(np.unique(values)) > 5 * (labels.max() + 1) + 2:  # A measurement, not a recoding.
        return _determines(present.astype(float), labels)
    if present.all():
        return _determines(values, labels)
    return (
        _determines(np.where(present, values, np.inf), labels)
        or _determines(present.astype(float), labels)
        or (present.mean() >= 0.5 and _determines(values[present], labels[present]))
    )


def restates(values: Floats, measurement: Floats) -> bool:
    """Whether they are the outcome's number in another unit, on another scale or rounded, where they are present."""
    present = ~np.isnan(values)
    if present.sum() < _FEWEST_TO_COMPARE or not np.ptp(values[present]) or not np.ptp(measurement[present]):
        return False
    return bool(abs(scipy.stats.spearmanr(values[present], measurement[present]).statistic) > _SAME_ORDER)


def refuse(leaking: list[str]) -> None:
    """Given the columns that the job has neither excluded nor confirmed."""
    if leaking:
        raise InputError(
            "outcome_leak",
            f"The outcome can be read off {listing(map(quote, leaking))} alone, so a model would look perfect and "
            'be useless. Name it in `exclude`, or, if it is truly known beforehand, set {"confirmed": true} for '
            "it under `columns`.",
        )


def separates_classes(values: Floats, labels: Integers) -> bool:
    """Whether cut-offs on a measurement sort every row into its class."""
    present = ~np.isnan(values)
    classes = np.unique(labels[present])
    spans = sorted((own.min(), own.max()) for own in (values[present & (labels == label)] for label in classes))
    apart = all(lower[1] < upper[0] for lower, upper in pairwise(spans))
    return bool(present.mean() >= 0.5 and len(classes) > labels.max() and apart)


def _determines(values: Floats, labels: Integers) -> bool:
    distinct, levels = np.unique(values, return_inverse=True)
    classes = labels.max() + 1
    if len(distinct) > len(values) / _ROWS_PER_VALUE:
        return False
    table = np.bincount(levels * classes + labels, minlength=len(distinct) * classes).reshape(-1, classes)
    guessing_errors = len(labels) - table.sum(axis=0).max()
    lookup_errors = len(labels) - table.max(axis=1).sum()
    return bool(guessing_errors >= _ROWS_PER_VALUE and lookup_errors <= _SLIPS * guessing_errors)
