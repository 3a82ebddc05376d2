"""Stratified splits that keep groups whole."""

from dataclasses import dataclass

import numpy as np

from ml.types import Integers

FOLDS = 5


@dataclass(frozen=True)
class Splitter:
    """Which of the parts are held out in turn, and the sentence that says so in the report."""

    held_out: int
    sentence: str

    @property
    def tests_every_row(self) -> bool:
        return self.held_out == FOLDS


CROSS_VALIDATION = Splitter(FOLDS, "Five-fold cross-validation, stratified by {strata}.")
ONE_SPLIT = Splitter(1, "One held-out fifth of the rows, since this network is too heavy to train five times.")


def assign_parts(labels: Integers, groups: Integers, parts: int, seed: int) -> Integers:
    """Each row's part, from 0 to `parts` - 1.

    scikit-learn's StratifiedGroupKFold takes seconds on 70,000 patients and may leave a part without a rare
    class. Here a group counts as its rarest class, and goes to the part that has least of that class.
    """
    _, groups = np.unique(groups, return_inverse=True)
    class_rows = np.bincount(labels)
    held = np.zeros((groups.max() + 1, len(class_rows)), np.int32)
    np.add.at(held, (groups, labels), 1)
    sizes = held.sum(axis=1)
    rarest = np.where(held > 0, class_rows, len(labels) + 1).argmin(axis=1)
    shuffled = np.random.default_rng(seed).permutation(len(held))
    # Groups too large to even out by chance go first. The rest stay shuffled, whatever their size.
    bulk = np.where(sizes > len(labels) / (10 * parts), sizes, 0)
    order = shuffled[np.lexsort((-bulk[shuffled], class_rows[rarest[shuffled]]))]

    # In plain lists, since NumPy takes longer to call than to compare five numbers.
    loads = [[0] * parts for _ in class_rows]
    totals = [0] * parts
    part_of_group = np.empty(len(held), np.int64)
    for group, own_class, counts in zip(order.tolist(), rarest[order].tolist(), held[order].tolist(), strict=True):
        _, _, part = min(zip(loads[own_class], totals, range(parts), strict=True))
        part_of_group[group] = part
        for label, count in enumerate(counts):
            loads[label][part] += count
        totals[part] += sum(counts)
    return part_of_group[groups]
