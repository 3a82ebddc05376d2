"""Which rows of one table are far closer to a patient of another than strangers come."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy

from ml.cohort.likeness import as_points, distances, some
from ml.types import Flags, Floats, Integers

_SAMPLE = 1_000
_NEAR_BY_CHANCE = 0.04  # At most, with room for two populations that differ.
_CELLS_AT_A_TIME = 4_000_000
_MOST_KNOWN = 50_000

Distances = Callable[[Floats], Iterator[tuple[slice, Floats]]]


@dataclass(frozen=True)
class Resemblance:
    is_near: Flags
    is_clear: bool  # Whether the other rows look like strangers, or may be copies that changed more.


def resemblance(values: Floats, known: Floats, groups: Integers) -> Resemblance:
    kept = some(len(known), _MOST_KNOWN)
    known, groups = known[kept], groups[kept]
    together = as_points(np.vstack([values, known]))
    ours, theirs = together[: len(values)], together[len(values) :]
    own_ranks = as_points(known)
    views = [
        (ours, theirs, partial(distances, points=theirs)),
        # Ranked within its own table, a column is the same after everyone has aged or its unit has changed.
        (as_points(values), own_ranks, partial(distances, points=own_ranks)),
        (values, known, partial(_disagreements, known=known)),
    ]
    # Each known patient is a stranger to the rest. They are given the queries' gaps, which bring all rows closer.
    own = some(len(known), _SAMPLE)
    gaps = np.isnan(known[own]) | np.isnan(values[np.random.default_rng(0).integers(len(values), size=len(own))])
    is_near, leaning = np.zeros(len(values), bool), []
    for queries, points, measure in views:
        by_chance = _nearness(measure, np.where(gaps, np.nan, points[own]), groups, groups[own])
        queries = np.where(np.isnan(values), np.nan, queries)
        # Nearness falls off as a power, so the limit is about where 1 stranger in 200 lies. The lowest values
        # themselves may be of visits that were not told apart.
        tenth, half = np.quantile(by_chance, [0.1, 0.5])
        limit = tenth * min((tenth / half) ** 2, 0.85)
        sample = _nearness(measure, queries[some(len(queries), _SAMPLE)], groups)
        expected = max(_NEAR_BY_CHANCE, 2 * np.mean(by_chance < limit))
        if scipy.stats.binom.sf((sample < limit).sum() - 1, len(sample), expected) < 1e-6:
            nearness = sample if len(sample) == len(queries) else _nearness(measure, queries, groups)
            # Now that some are known to be there, losing a few strangers is better than keeping them.
            is_near |= nearness < max(limit, 0.75 * tenth)
            leaning.append(nearness < half)
    # Of strangers, half would lean toward a known patient.
    rest = int((~is_near).sum())
    is_clear = all(scipy.stats.binom.sf(each[~is_near].sum() - 1, rest, 0.6) > 1e-3 for each in leaning)
    return Resemblance(is_near, is_clear)


def _nearness(measure: Distances, queries: Floats, groups: Integers, own_groups: Integers | None = None) -> Floats:
    """The distance to the nearest patient, over that to the next."""
    ratios = np.empty(len(queries))
    for span, apart in measure(queries):
        if own_groups is not None:
            apart[own_groups[span, None] == groups] = np.inf
        nearest = apart.min(axis=1)
        apart[groups[apart.argmin(axis=1), None] == groups] = np.inf
        ratios[span] = (nearest + 1e-4) / (apart.min(axis=1) + 1e-4)
    return ratios


def _disagreements(queries: Floats, known: Floats) -> Iterator[tuple[slice, Floats]]:
    """The columns in which two rows differ at all, each weighed by how seldom strangers agree in it."""
    shares = (np.unique(column, return_counts=True)[1] / len(column) for column in known.T)
    weights = np.array([-np.log(each @ each) for each in shares], np.float32)
    step = max(_CELLS_AT_A_TIME // len(known), 1)
    for start in range(0, len(queries), step):
        span = slice(start, start + step)
        apart = np.zeros((len(queries[span]), len(known)), np.float32)
        for ours, theirs, weight in zip(queries[span].T, known.T.copy(), weights, strict=True):
            apart += (ours[:, None] != theirs) * np.where(np.isnan(ours), 0, weight).astype(np.float32)[:, None]
        yield span, apart
