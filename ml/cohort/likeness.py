"""Rows as points, so that how alike two of them are can be held against how alike strangers are."""

from collections.abc import Iterator

import numpy as np
import scipy
from scipy.sparse import csr_array

from ml.types import Floats, Integers

MOST_COLUMNS = 64
_LEAST_SPREAD = 0.2  # Of ranks from 0 to 1. Without a floor, one rare flag would outweigh every other column.
_DISTANCES_AT_A_TIME = 4_000_000
_FEWEST_VALUES = 20
_MOST_VALUES = 1_000
_MOST_ROWS_A_VALUE = 50
_STANDARD_ERRORS = 5


def some(count: int, most: int) -> Integers:
    """The positions of all, or of a fixed sample."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def as_points(values: Floats) -> Floats:
    """Each value as its rank in its column, centred and scaled. A gap lies in the middle."""
    points = np.zeros(values.shape, np.float32)
    for position, column in enumerate(values.T):
        known = ~np.isnan(column)
        if known.any():
            ranks = scipy.stats.rankdata(column[known]) / known.sum()
            points[known, position] = (ranks - ranks.mean()) / max(ranks.std(), _LEAST_SPREAD)
    return points


def distances(queries: Floats, points: Floats) -> Iterator[tuple[slice, Floats]]:
    """Squared distances, for a span of the queries at a time. A query's NaN columns do not count."""
    known = ~np.isnan(queries)
    filled = np.where(known, queries, 0).astype(np.float32)
    left = np.hstack([-2 * filled, known], dtype=np.float32)
    right = np.hstack([points, np.square(points)], dtype=np.float32).T
    lengths = np.square(filled).sum(axis=1, keepdims=True)
    step = max(_DISTANCES_AT_A_TIME // len(points), 1)
    for start in range(0, len(queries), step):
        span = slice(start, start + step)
        yield span, (left[span] @ right + lengths[span]).clip(min=0)


def likeness_of_sharers(levels: Integers, witnesses: Floats) -> Floats:
    """For each witness column, how much more alike rows are that share a level than rows one level apart.

    A measurement gives 0, since a glucose of 100 says no more than one of 101. A patient's number gives up to 1.
    So does a trait such as height, as far as sharing it means being one patient. What chance could explain is 0.
    """
    sizes = np.bincount(levels + 1)[1:]
    small = np.flatnonzero((sizes > 0) & (sizes <= _MOST_ROWS_A_VALUE))
    repeated = np.flatnonzero(sizes[small] > 1)
    if len(repeated) < _FEWEST_VALUES:
        return np.zeros(witnesses.shape[1])
    repeated = repeated[some(len(repeated), _MOST_VALUES)]
    own = small[repeated]
    # The next level, or for the last the one before.
    beside = small[np.where(repeated + 1 < len(small), repeated + 1, repeated - 1)]

    rows = np.flatnonzero(np.isin(levels, np.union1d(own, beside)))
    membership = csr_array((np.ones(len(rows)), (levels[rows], np.arange(len(rows)))), (len(sizes), len(rows)))
    scores = witnesses[rows] - witnesses[rows].mean(axis=0)
    scores = scores / np.maximum(scores.std(axis=0), 1e-6)
    counts = np.maximum(sizes, 1)[:, None]
    means, squares = membership @ scores / counts, membership @ np.square(scores) / counts

    # Half the mean squared difference of two rows, which is 1 for strangers.
    within = (squares[own] - np.square(means[own])) * counts[own] / (counts[own] - 1)
    across = (squares[own] + squares[beside]) / 2 - means[own] * means[beside]
    gains = across - within
    gain, error = gains.mean(axis=0), gains.std(axis=0) / np.sqrt(len(own))
    return np.where(gain > _STANDARD_ERRORS * error, gain, 0)
