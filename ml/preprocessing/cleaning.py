"""Bimodal Distribution Removal, repaired so that it spares rare patients.

As published it ranks rows by their training error, across all classes. Here a row's error comes from models that
never saw it, each class is judged alone, and a class is cut only if its errors really have a second peak.
"""

import numpy as np
from scipy.stats import binomtest
from sklearn.ensemble import HistGradientBoostingClassifier

from ml.cohort.cohort import Rows
from ml.cohort.splits import FOLDS, assign_parts
from ml.evaluation.label_review import Cleaning
from ml.training.pace import Pace
from ml.types import Flags, Floats

ROUNDS = 3
PEAK_FROM = 0.8  # An error is 1 minus the probability of the row's own label.
_VALLEY_FROM = 0.4
_PARTS = 4


def clean_labels(x: Floats, rows: Rows, seed: int, pace: Pace) -> Cleaning:
    classes = int(rows.labels.max()) + 1
    removed = np.zeros(len(rows), bool)
    bimodal = np.zeros(classes, bool)
    for round_ in range(ROUNDS):
        # Removed rows are judged again by the cleaner models of each round, so they can return.
        probabilities = _unseen_probabilities(x, rows, ~removed, seed + round_, pace)
        errors = 1 - probabilities[np.arange(len(rows)), rows.labels]
        # Removing any tail makes models surer, which makes a peak of its own. So a later round comes only where
        # the first, on untouched rows, found noise.
        bimodal |= [has_second_peak(errors[rows.labels == label]) for label in range(classes)]
        removed = bimodal[rows.labels] & (errors > PEAK_FROM)
        pace.report((round_ + 1) / ROUNDS)
        if not removed.any() or pace.is_overdue:
            break
    survivors = np.bincount(rows.labels[~removed], minlength=classes)
    return Cleaning(rows.numbers, probabilities, removed & (survivors >= FOLDS)[rows.labels])


def has_second_peak(errors: Floats) -> bool:
    """Whether one class's errors crowd at both ends, beyond chance, with a valley between.

    Where classes truly overlap the errors just tail off. Where a class is too rare to learn they are all high.
    """
    valley = int(((errors > _VALLEY_FROM) & (errors <= PEAK_FROM)).sum())
    peaks = int((errors <= _VALLEY_FROM).sum()), int((errors > PEAK_FROM).sum())
    return all(peak > 0 and binomtest(peak, peak + valley, 0.5, "greater").pvalue < 0.01 for peak in peaks)


def _unseen_probabilities(x: Floats, rows: Rows, trusted: Flags, seed: int, pace: Pace) -> Floats:
    parts = assign_parts(rows.labels, rows.groups, _PARTS, seed)
    # A row keeps its own label's certainty if no model can judge it.
    probabilities = np.eye(rows.labels.max() + 1)[rows.labels]
    for part in np.unique(parts):
        held, fit = parts == part, (parts != part) & trusted
        if len(np.unique(rows.labels[fit])) == probabilities.shape[1] and not pace.is_overdue:
            model = HistGradientBoostingClassifier(
                max_iter=40,
                learning_rate=0.15,
                max_leaf_nodes=8,
                min_samples_leaf=10,
                l2_regularization=3,
                early_stopping=False,
                random_state=seed % 2**32,
            )
            probabilities[held] = model.fit(x[fit], rows.labels[fit]).predict_proba(x[held])
    return probabilities
