"""95% intervals, by resampling patients rather than rows."""

import math
import warnings
from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ml.types import Floats, Frozen, Integers

Name = TypeVar("Name")

# Past this many rows × classes, intervals are narrow and fewer resamples place them well enough.
_LARGE = 20_000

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


def resample(figures: Callable[[Floats], Floats], groups: Integers, classes: int) -> list[Estimate | None]:
    """`figures` maps row weights to a vector. None stands for a figure that is undefined on the rows as they are."""
    distinct, groups = np.unique(groups, return_inverse=True)
    random = np.random.default_rng(0)
    observed = figures(np.ones(len(groups)))
    draws = np.empty((1000 if len(groups) * classes <= _LARGE and classes <= 10 else 200, len(observed)))
    for draw in draws:
        times = np.bincount(random.integers(len(distinct), size=len(distinct)), minlength=len(distinct))
        draw[:] = figures(times[groups].astype(float))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "All-NaN slice")
        lows, highs = np.nanpercentile(draws, [2.5, 97.5], axis=0)
    # Where no resample differs, up to this share of patients still might.
    unseen = np.where(highs - lows < 1e-12, wilson(0, len(distinct)).high, 0)
    lows, highs = lows - unseen, highs + unseen
    return [
        Estimate(value=value, low=min(low, value), high=max(high, value)) if np.isfinite(value + low + high) else None
        for value, low, high in zip(observed, lows, highs, strict=True)
    ]


def estimate(figures: Callable[[Floats], Mapping[Name, float]], groups: Integers, classes: int) -> dict[Name, Estimate]:
    """The same for named figures, leaving out those that are undefined."""
    estimates = resample(lambda weights: np.fromiter(figures(weights).values(), float), groups, classes)
    return {name: each for name, each in zip(figures(np.ones(len(groups))), estimates, strict=True) if each}


def ratio(part: ArrayLike, whole: ArrayLike) -> Floats:
    """NaN where the whole is zero."""
    return np.asarray(np.divide(part, whole, out=np.full(np.shape(part), np.nan), where=np.greater(whole, 0)))
