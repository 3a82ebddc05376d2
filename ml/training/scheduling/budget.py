"""What a job's time limit leaves for training."""

import math

import numpy as np

from ml.cohort.cohort import Rows

# Encoding and a solver's first fit cannot be interrupted. At this rate they take under half of the time.
_CELLS_A_CORE_SECOND = 12_000
_FEWEST_ROWS = 1_000


def training_seconds(time_limit: float | None, rows: int) -> float:
    """The time limit, less what evaluating, checking and registering will take."""
    if time_limit is None:
        return math.inf
    return max(time_limit * 0.9 - 4 - rows / 5_000, time_limit * 0.2)


def affordable(rows: Rows, core_seconds: float, seed: int) -> Rows:
    """All of a fold's training rows if there is time for them, and otherwise the same share of each class."""
    share = max(core_seconds * _CELLS_A_CORE_SECOND / rows.values.shape[1], _FEWEST_ROWS) / len(rows)
    if share >= 1:
        return rows
    random = np.random.default_rng(seed)
    by_class = (np.flatnonzero(rows.strata == stratum) for stratum in np.unique(rows.strata))
    return rows[np.sort(np.concatenate([random.permutation(own)[: math.ceil(share * len(own))] for own in by_class]))]
