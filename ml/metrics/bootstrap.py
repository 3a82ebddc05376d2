"""95% intervals, by resampling patients rather than rows."""

import math
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from ml.types import Floats, Frozen, Integers

Name = TypeVar("Name")

# Past this many rows × classes, intervals are narrow and fewer resamples place them well enough.
_LARGE = 20_000

_CELLS_AT_ONCE = 500_000  # Few enough to stay in the processor's cache.

Z = 1.959963984540054


class Estimate(Frozen):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float


def wilson(value: float, count: float) -> Estimate:
    """For a share of so many independent trials."""
    centre = (value + Z**2 / (2 * count)) / (1 + Z**2 / count)
    margin = Z * math.sqrt(max(value * (1 - value), 0) / count + Z**2 / (4 * count**2)) / (1 + Z**2 / count)
    return Estimate(value=value, low=min(max(centre - margin, 0), value), high=max(min(centre + margin, 1), value))


def resamples_for(rows: int, classes: int) -> int:
    return 1000 if rows * classes <= _LARGE and classes <= 10 else 200


def resample(figures: Callable[[Floats], Floats], groups: Integers, resamples: int) -> list[Estimate | None]:
    """`figures` maps weights of (rows,) to a vector, and those of (rows, resamples) to (figures, resamples).

    None stands for a figure that is undefined on the rows as they are.
    """
    distinct, groups = np.unique(groups, return_inverse=True)
    observed = figures(np.ones(len(groups)))
    times, at_once = _times_drawn(len(distinct), resamples), max(_CELLS_AT_ONCE // len(groups), 16)
    batches = (times[groups, start : start + at_once].astype(float) for start in range(0, resamples, at_once))
    draws = np.hstack([figures(weights) for weights in batches])
    lows, highs = _percentiles(draws, 0.025), _percentiles(draws, 0.975)
    # Where no resample differs, up to this share of patients still might.
    unseen = np.where(highs - lows < 1e-12, wilson(0, len(distinct)).high, 0)
    lows, highs = lows - unseen, highs + unseen
    return [
        Estimate(value=value, low=min(low, value), high=max(high, value)) if np.isfinite(value + low + high) else None
        for value, low, high in zip(observed, lows, highs, strict=True)
    ]


def estimate(
    figures: Callable[[Floats], Mapping[Name, Floats]], groups: Integers, resamples: int
) -> dict[Name, Estimate]:
    """The same for named figures, leaving out those that are undefined."""
    estimates = resample(lambda weights: np.array(list(figures(weights).values())), groups, resamples)
    return {name: each for name, each in zip(figures(np.ones(len(groups))), estimates, strict=True) if each}


@lru_cache(maxsize=1)  # Every figure and curve of a model meets the same resamples.
def _times_drawn(patients: int, resamples: int) -> Integers:
    """(patients, resamples)"""
    random = np.random.default_rng(0)
    times = np.empty((resamples, patients), np.uint8)
    for own in times:
        own[:] = np.bincount(random.integers(patients, size=patients), minlength=patients)
    return times.T.copy()


def _percentiles(draws: Floats, share: float) -> Floats:
    """Of each row's defined values. NumPy's own takes the rows one at a time."""
    rising, rows = np.sort(draws, axis=1), np.arange(len(draws))
    place = share * np.maximum(np.isfinite(draws).sum(axis=1) - 1, 0)
    lower, upper = rising[rows, np.floor(place).astype(int)], rising[rows, np.ceil(place).astype(int)]
    return np.asarray(lower + (upper - lower) * (place % 1))


def summing(places: Integers, count: int) -> csr_array:
    """The matrix that adds up the rows' weights at each of `count` places. A row at -1 has none."""
    rows = np.flatnonzero(places >= 0)
    return csr_array((np.ones(len(rows)), (places[rows], rows)), shape=(count, len(places)))


def ratio(part: ArrayLike, whole: ArrayLike) -> Floats:
    """NaN where the whole is zero."""
    return np.asarray(np.divide(part, whole, out=np.full(np.shape(part), np.nan), where=np.greater(whole, 0)))
