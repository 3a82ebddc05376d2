"""Telling by their values which rows are one patient's, where no column says so.

Each search looks only at rows that are still in different groups. A link never depends on the two rows' outcomes,
since parting those that differ would bias the figures downward.
"""

from itertools import combinations

import numpy as np
import scipy

from ml.cohort.grouping import link_pairs
from ml.cohort.likeness import distances, likeness_of_sharers, some
from ml.types import Floats, Integers

_FEWEST_ROWS = 40
_QUERIES = 1_000
_SEARCHED_ROWS = 20_000
_MOST_LINKED_ROWS = 50_000  # Comparing every two rows takes too long past this, and the job asks instead.
_STANDARD_ERRORS = 5

_RADII = np.geomspace(0.002, 0.37, 27)  # As shares of the mean squared distance between strangers.
_BEYOND = 4  # Steps of _RADII, which make half as far again.
_LAG = 15  # Rows this far apart share a site and a period, but seldom a patient.
_TRIED_PAIRS = 20
_FURTHER = slice(9, 20)  # A row's tenth to twentieth neighbours.


def near_copies(points: Floats, groups: Integers) -> Integers | None:
    """Groups that also join rows lying in tight clumps, or None where there are no such clumps."""
    if not _FEWEST_ROWS <= len(points) <= _MOST_LINKED_ROWS:
        return None
    radius = _clump_radius(points, groups)
    if radius is None:
        return None
    for span, squared in distances(points, points):
        starts, ends = np.nonzero(squared < radius)
        groups = link_pairs(groups, starts + span.start, ends)
    return groups


def _clump_radius(points: Floats, groups: Integers) -> float | None:
    """A distance within which many rows have company, strangers would have none, and just beyond which few lie."""
    radii = _RADII * 2 * points.var(axis=0).sum()
    pairs, accompanied = _pairs_within(radii, points, groups)
    by_chance, _ = _pairs_within(radii, _strangers_like(points), np.arange(len(points)))
    best, least_growth = None, 1.3
    for step, radius in enumerate(radii[:-_BEYOND]):
        if accompanied[step] < 0.1 or pairs[step] < 20 or by_chance[step] > 0.1 * pairs[step]:
            continue
        growth = pairs[step + _BEYOND] / pairs[step]
        if growth <= least_growth:
            best, least_growth = float(radius), growth
    return best


def _pairs_within(radii: Floats, points: Floats, groups: Integers) -> tuple[Floats, Floats]:
    """For each radius, how many pairs a sample of rows has within it, and the share of those rows that has any."""
    queries = some(len(points), _QUERIES)
    pairs, nearest = np.zeros(len(radii)), []
    for span, squared in distances(points[queries], points):
        squared[groups[queries[span], None] == groups] = np.inf
        pairs += np.searchsorted(np.sort(squared[squared < radii[-1]]), radii)
        nearest.append(squared.min(axis=1))
    return pairs, (np.concatenate(nearest)[:, None] < radii).mean(axis=0)


def _strangers_like(points: Floats) -> Floats:
    """Independent rows with the same values in each column, and about the same correlations between columns."""
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(points.T)))
    normal = np.random.default_rng(0).normal(size=points.shape) @ (axes * np.sqrt(variances.clip(min=0))).T
    return np.take_along_axis(np.sort(points, axis=0), normal.argsort(axis=0).argsort(axis=0), axis=0)


def _steady_columns(points: Floats) -> list[int]:
    """Those in which, two at a time, rows crowd far more on a fine grid than on a coarse one. Strangers do not."""
    points = points[some(len(points), _SEARCHED_ROWS)]
    cells = min(int(len(points) ** 0.5), 50)
    if cells < 10:
        return []
    ranks = scipy.stats.rankdata(points, axis=0) / (len(points) + 1)
    grids = [list((ranks * count).astype(int).T) for count in (cells, cells // 4)]
    chances = [list(map(_chance_of_agreeing, grid)) for grid in grids]
    varied = [at for at, chance in enumerate(chances[0]) if chance < 4 / cells]
    partners = np.zeros(points.shape[1], int)
    for first, second in combinations(varied, 2):
        fine, coarse = (
            _chance_of_agreeing(grid[first] * cells + grid[second]) / (own[first] * own[second])
            for grid, own in zip(grids, chances, strict=True)
        )
        expected = coarse * chances[0][first] * chances[0][second] * len(points) ** 2 / 2
        if fine / coarse > 1 + max(_STANDARD_ERRORS / expected**0.5, 0.1):
            partners[[first, second]] += 1
    return np.flatnonzero(partners >= 2).tolist()


def runs(points: Floats, groups: Integers) -> Integers | None:
    """Groups that also join a row to the one above, where neighbours are far more alike than rows a little apart.

    `points` is NaN in the gaps.
    """
    above = np.flatnonzero(groups[:-_LAG] != groups[1 : 1 - _LAG])
    above = above[groups[above] != groups[above + _LAG]]
    if len(above) < _FEWEST_ROWS or points.shape[1] < 3:
        return None
    sample = above[some(len(above), _SEARCHED_ROWS)]
    near, apart = (np.square(points[sample] - points[sample + lag]) for lag in (1, _LAG))
    near_by_column, apart_by_column = _mean_of_known(near, axis=0), _mean_of_known(apart, axis=0)
    varies = apart_by_column > 0
    # The median over columns, since sorting by one column makes neighbours alike in that one.
    if varies.sum() < 3 or np.median(near_by_column[varies] / apart_by_column[varies]) > 0.6:
        return None
    near, apart = _mean_of_known(near, axis=1), _mean_of_known(apart, axis=1)
    if not _is_beyond_chance(apart - near):
        return None
    # Joining two strangers costs little and parting a patient leaks, so a false link counts half.
    near.sort()
    gains = np.arange(len(near)) - np.searchsorted(np.sort(apart), near, side="right") / 2
    steps = _mean_of_known(np.square(np.diff(points, axis=0)), axis=1)
    joined = np.flatnonzero(steps <= near[gains.argmax()])
    return link_pairs(groups, joined, joined + 1)


def neighbours_sharing(traits: Floats, groups: Integers) -> Integers:
    """Groups that also join rows which stand close together and agree in a trait."""
    for lag in (1, 2, 3):
        agreeing = np.flatnonzero((traits[lag:] == traits[:-lag]).any(axis=1))
        groups = link_pairs(groups, agreeing, agreeing + lag)
    return groups


def _mean_of_known(squares: Floats, axis: int) -> Floats:
    """Where nothing is known, that of strangers."""
    known = (~np.isnan(squares)).sum(axis=axis)
    return np.where(known > 0, np.nansum(squares, axis=axis) / known.clip(min=1), 2)


def fixed_traits(values: Floats, outcomes: Floats, groups: Integers) -> tuple[list[int], Integers] | None:
    """Two columns, such as age and height, whose exact values together mark a patient, and each row's pair or -1.

    The sign is that rows which share both share the outcome, and rows one step away do not.
    """
    rows = np.unique(groups, return_index=True)[1]
    rows = rows[some(len(rows), _SEARCHED_ROWS)]
    levels = [levels_of(column) for column in values[rows].T]
    best, best_gain = None, 0.25
    for first, second in _pairs_that_coincide(levels):
        # Either column may carry a real and steep effect, so the step is tried along each.
        gain = min(
            likeness_of_sharers(_joint(levels[outer], levels[inner]), outcomes[rows]).max()
            for outer, inner in ((first, second), (second, first))
        )
        if gain > best_gain:
            best, best_gain = [first, second], gain
    if best is None:
        return None
    return best, _joint(*(levels_of(values[:, position]) for position in best))


def _pairs_that_coincide(levels: list[Integers]) -> list[tuple[int, int]]:
    """The pairs of columns in which two rows agree on both most often, beyond what each column alone explains."""
    chances = [_chance_of_agreeing(each) for each in levels]
    ratios = {}
    for first, second in combinations(range(len(levels)), 2):
        expected = chances[first] * chances[second]
        if 0 < expected < 0.02:
            ratios[first, second] = _chance_of_agreeing(_joint(levels[first], levels[second])) / expected
    ranked = sorted(ratios, key=lambda pair: -ratios[pair])
    return [pair for pair in ranked[:_TRIED_PAIRS] if ratios[pair] > 1.2]


def _chance_of_agreeing(levels: Integers) -> float:
    sizes = np.bincount(levels + 1)[1:]
    return float(sizes @ (sizes - 1) / max(sizes.sum() * (sizes.sum() - 1), 1))


def levels_of(column: Floats) -> Integers:
    """Each value's place among the distinct ones in rising order, or -1 for a gap."""
    return np.where(np.isnan(column), -1, np.unique(column, return_inverse=True)[1])


def _joint(outer: Integers, inner: Integers) -> Integers:
    both = np.where((outer < 0) | (inner < 0), np.nan, outer * (inner.max() + 1) + inner)
    return levels_of(both)


def has_unplaced_twins(points: Floats, outcomes: Floats, groups: Integers) -> bool:
    """Whether a row's nearest neighbour in another group knows far more about it than the next few do.

    Among strangers, what a neighbour knows fades slowly with distance. Here it is asked about the outcome, and
    about each quarter of the columns when it is chosen by the others.
    """
    kept = some(len(points), _MOST_LINKED_ROWS)
    points, outcomes, groups = points[kept], outcomes[kept], groups[kept]
    queries = np.unique(groups, return_index=True)[1]
    if len(queries) < _FEWEST_ROWS:
        return False
    steady = _steady_columns(points[queries])
    queries = queries[some(len(queries), _QUERIES)]
    # Many columns that change at each visit would drown the few that hold steady.
    for view in (points, points[:, steady]) if len(steady) >= 3 else (points,):
        if _only_the_nearest_knows(*_agreement(view, outcomes, queries, groups)):
            return True
    if points.shape[1] < 6:
        return False
    quarters = np.arange(points.shape[1]) % 4
    asked = [_agreement(points[:, quarters != at], points[:, quarters == at], queries, groups) for at in range(4)]
    return _only_the_nearest_knows(*np.mean(asked, axis=0))


def _agreement(points: Floats, witnesses: Floats, queries: Integers, groups: Integers) -> tuple[Floats, Floats]:
    """Each query's likeness in the witnesses to its nearest neighbour, and to further ones. 0 is that of strangers."""
    neighbours = np.empty((len(queries), _FURTHER.stop), int)
    for span, squared in distances(points[queries], points):
        squared[groups[queries[span], None] == groups] = np.inf
        closest = np.argpartition(squared, _FURTHER.stop, axis=1)[:, : _FURTHER.stop]
        order = np.take_along_axis(squared, closest, axis=1).argsort(axis=1)
        neighbours[span] = np.take_along_axis(closest, order, axis=1)
    differences = np.square(witnesses[queries, None] - witnesses[neighbours]).sum(axis=2)
    likeness = 1 - differences / max(2 * witnesses.var(axis=0).sum(), 1e-9)
    return likeness[:, 0], likeness[:, _FURTHER].mean(axis=1)


def _only_the_nearest_knows(nearest: Floats, further: Floats) -> bool:
    is_steep = nearest.mean() > 0.15 and further.mean() < 0.25 * nearest.mean()
    # Two rows are often each other's nearest, and then count twice.
    return bool(is_steep) and _is_beyond_chance(nearest - further, repeats=1.7)


def _is_beyond_chance(differences: Floats, repeats: float = 1) -> bool:
    return bool(differences.mean() > _STANDARD_ERRORS * differences.std() / np.sqrt(len(differences) / repeats))
