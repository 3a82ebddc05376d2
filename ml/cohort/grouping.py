"""Which rows must stay on one side of every split."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ml.cohort.splits import FOLDS
from ml.types import Floats, Integers

FEWEST_DISTINCT_ROWS = 5 * FOLDS


def link_rows(rows: int, links: Sequence[Integers]) -> Integers:
    """Number the groups of rows that share a level in any link. A level of -1 links nothing."""
    groups: Integers = np.arange(rows)
    for levels in links:
        linked = np.flatnonzero(levels >= 0)
        _, first, inverse = np.unique(levels[linked], return_index=True, return_inverse=True)
        groups = link_pairs(groups, linked, linked[first][inverse])
    return groups


def link_pairs(groups: Integers, starts: Integers, ends: Integers) -> Integers:
    """Merge the groups of each pair of rows. Groups are numbered from 0, in the order of their first rows."""
    count = groups.max() + 1
    graph = coo_array((np.ones(len(starts), bool), (groups[starts], groups[ends])), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1][groups])


def groups_per_class(groups: Integers, labels: Integers) -> Integers:
    return np.bincount(np.unique(np.column_stack([labels, groups]), axis=0)[:, 0])


def with_copies(patients: Integers, values: Floats, labels: Integers) -> Integers:
    """Also join rows with equal features, as far as folds can still be made."""
    copies = _equal_rows(values)
    # With few features, strangers match. They are told from copies by matching as often once each column is shuffled.
    by_chance = _equal_rows(np.random.default_rng(0).permuted(values, axis=0))
    if len(values) - copies.max() <= 2 * (len(values) - by_chance.max()) - 1:
        return patients
    groups = link_rows(len(labels), [patients, copies])
    if groups.max() + 1 < FEWEST_DISTINCT_ROWS:
        return patients
    while (scarce := (groups_per_class(groups, labels) < FOLDS)[labels] & (copies >= 0)).any():
        copies[scarce] = -1
        groups = link_rows(len(labels), [patients, copies])
    return groups if groups_per_class(groups, labels).min() >= FOLDS else patients


def _equal_rows(values: Floats) -> Integers:
    seen: dict[bytes, int] = {}
    return np.array([seen.setdefault(row.tobytes(), len(seen)) for row in values])
