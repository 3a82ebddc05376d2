"""Bimodal Distribution Removal, repaired so that it spares rare patients.

As published it ranks rows by their training error, across all classes. Here a row's error comes from models that
never saw it, each class is cut alone, and only if its errors really have a second peak.
"""

from collections.abc import Sequence

import numpy as np
from scipy.stats import binomtest
from sklearn.ensemble import HistGradientBoostingClassifier

from ml.cohort.cohort import Rows
from ml.cohort.splits import FOLDS, assign_parts
from ml.evaluation.label_review import Cleaning
from ml.pace import Pace
from ml.types import Flags, Floats

ROUNDS = 3
PEAK_FROM = 0.8  # An error is 1 minus the probability of the row's own label.
_BANDS = (0.4, PEAK_FROM)  # Low errors, the valley and high errors.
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
        bimodal |= classes_to_cut([errors[rows.labels == label] for label in range(classes)])
        removed = bimodal[rows.labels] & (errors > PEAK_FROM)
        pace.report((round_ + 1) / ROUNDS)
        if not removed.any() or pace.is_overdue:
            break
    survivors = np.bincount(rows.labels[~removed], minlength=classes)
    return Cleaning(rows.numbers, probabilities, removed & (survivors >= FOLDS)[rows.labels])


def classes_to_cut(errors_by_class: Sequence[Floats]) -> Flags:
    """Those whose errors crowd at both ends, beyond chance, with a valley between.

    Where classes truly overlap the errors just tail off. Where a class is too rare to learn they are all high.
    """
    bands = (np.digitize(errors, _BANDS, right=True) for errors in errors_by_class)
    low, valley, high = np.transpose([np.bincount(own, minlength=3) for own in bands])
    is_learnt = np.array([_outnumbers(*counts, 1 / 2, 0.01) for counts in zip(low, valley, strict=True)])
    has_own_peak = np.array([_outnumbers(*counts, 1 / 2, 0.01) for counts in zip(high, valley, strict=True)])
    # One class of a small table has too few high errors for a steady test, and its folds would disagree. So the
    # classes are also tested together, against errors spread evenly, which put a third of these in the top band.
    is_noisy = _outnumbers(high[is_learnt].sum(), valley[is_learnt].sum(), 1 / 3, 0.005)
    return np.asarray(is_learnt & (has_own_peak | (is_noisy & (high > valley / 2))))


def _outnumbers(peak: int, valley: int, share: float, level: float) -> bool:
    return bool(peak > 0 and binomtest(peak, peak + valley, share, "greater").pvalue < level)


def _unseen_probabilities(x: Floats, rows: Rows, trusted: Flags, seed: int, pace: Pace) -> Floats:
    parts = assign_parts(rows.strata, rows.groups, _PARTS, seed)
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
