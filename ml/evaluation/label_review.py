"""What label cleaning did, summed over the folds, so that no patient vanishes silently."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ml.cohort.cohort import Cohort
from ml.types import Flags, Floats, Frozen, Integers

HISTOGRAM_BINS = 10


@dataclass(frozen=True)
class Cleaning:
    """What one fold's cleaning made of each of its training rows."""

    numbers: Integers
    probabilities: Floats  # (rows, classes)
    removed: Flags


class FlaggedRow(Frozen):
    row: int
    """The first data row is 1."""
    identifiers: dict[str, str] = {}
    label: str
    suggested: str
    error: float
    """1 minus the probability of the row's own label."""
    removed: bool
    """Whether it was removed in most of the folds that could have trained on it."""
    folds_removed: int
    folds: int


class SurprisingRow(Frozen):
    row: int
    identifiers: dict[str, str]
    outcome: dict[str, str]
    """Its cells."""
    predicted: dict[str, float]
    """By the model that did not see it."""


class LabelReview(Frozen):
    rows: list[FlaggedRow] = []
    """Each row that any fold removed."""
    error_histograms: dict[str, list[int]] = {}
    """For each class, its rows by error, in ten bins from 0 to 1."""
    surprising: list[SurprisingRow] = []
    """For any outcome, with or without cleaning: up to 50 rows that were predicted worst. Most will be right."""


def review_labels(cohort: Cohort, cleanings: Sequence[Cleaning]) -> LabelReview:
    if not cleanings:
        return LabelReview()
    rows, classes = cohort.rows, cohort.schema.outcome.stratum_names
    folds, removals = np.zeros((2, len(rows)), int)
    probabilities = np.zeros((len(rows), len(classes)))
    for cleaning in cleanings:
        numbers, first = np.unique(cleaning.numbers, return_index=True)  # Balancing repeats rows.
        positions = np.searchsorted(rows.numbers, numbers)
        folds[positions] += 1
        removals[positions] += cleaning.removed[first]
        probabilities[positions] += cleaning.probabilities[first]
    errors = (1 - probabilities[np.arange(len(rows)), rows.labels] / folds.clip(min=1)).clip(0, 1)
    flagged = [
        FlaggedRow(
            row=rows.numbers[at],
            label=classes[rows.labels[at]],
            suggested=classes[probabilities[at].argmax()],
            error=errors[at],
            removed=bool(2 * removals[at] > folds[at]),
            folds_removed=removals[at],
            folds=folds[at],
        )
        for at in np.flatnonzero(removals)
    ]
    histograms = {
        name: np.histogram(errors[(rows.labels == label) & (folds > 0)], HISTOGRAM_BINS, (0, 1))[0].tolist()
        for label, name in enumerate(classes)
    }
    return LabelReview(rows=flagged, error_histograms=histograms)
