"""Class balancing, as in Li's study of BDR: duplicate rare classes, then sample back to the original size."""

import numpy as np

from ml.cohort.cohort import Rows
from ml.types import Floats

_POWER = 0.25  # Turns the paper's 3:5:92 into about its 20:30:50.


def balance(rows: Rows, seed: int) -> tuple[Rows, Floats]:
    """The resampled rows, and what to add to a model's logits to get the true prevalence back."""
    random = np.random.default_rng(seed)
    counts = np.bincount(rows.strata)
    shares = counts**_POWER / (counts**_POWER).sum()
    wanted = np.maximum(np.round(shares * len(rows)).astype(int), 1)
    chosen = [
        np.resize(random.permutation(np.flatnonzero(rows.strata == label)), size) for label, size in enumerate(wanted)
    ]
    return rows[np.sort(np.concatenate(chosen))], np.log(counts / wanted)
