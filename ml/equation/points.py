"""A score in whole points that stands in for a regression. It is fitted to the regression, and sees no outcome."""

from collections.abc import Sequence

import numpy as np

from ml.columns.variable import Variable
from ml.equation.fitted import Fitted
from ml.equation.terms import Treatment
from ml.metrics.bootstrap import Estimate
from ml.types import Floats, Frozen, Integers

_STRONGEST = 10  # Points from end to end of the feature that matters most.
_BAND_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)


class Item(Frozen):
    position: int
    starts: list[float]
    """Where each band but the first begins. A level is a band of its own."""
    points: list[int]
    when_missing: int

    def of_rows(self, values: Floats) -> Integers:
        own = values[:, self.position]
        return np.where(
            np.isnan(own), self.when_missing, np.array(self.points)[np.searchsorted(self.starts, own, "right")]
        )


class Score(Frozen):
    items: list[Item]
    span: tuple[int, int]
    """The least and the most total in training."""
    at_zero: list[float]
    per_point: list[float]
    """Each part's sum of terms, as a straight line in the total."""

    def totals(self, values: Floats) -> Integers:
        return _totals(self.items, values)

    def sums(self, totals: Integers) -> Floats:
        return np.asarray(self.at_zero + np.outer(totals, self.per_point))


class ScoreFigures(Frozen):
    """Each fold made its own score, and scored the rows that it held out."""

    metrics: dict[str, Estimate]
    difference: dict[str, Estimate]
    """The equation's figure minus the score's, with a paired interval."""


def fit_scores(fitted: Fitted, variables: Sequence[Variable], values: Floats) -> list[Score]:
    sums, banded = np.zeros((len(values), len(fitted.form.parts))), []
    for treatment, weights in fitted.by_treatment:
        own = values[:, treatment.position]
        sums += treatment.at(own) @ weights
        starts, effects = _bands(treatment, variables[treatment.position], own[~np.isnan(own)], weights)
        banded.append((treatment.position, starts, np.vstack([effects, treatment.at([np.nan]) @ weights])))
    scores = []
    for part in range(fitted.form.scored_parts):
        point = max((np.ptp(effects[:, part]) for *_, effects in banded), default=0) / _STRONGEST or 1
        every = [_item(at, starts, effects[:, part] / point, variables[at]) for at, starts, effects in banded]
        items = [item for item in every if any(item.points) or item.when_missing]
        totals = _totals(items, values)
        per_point = (totals - totals.mean()) @ sums / max(totals.var() * len(totals), 1e-12)
        at_zero = sums.mean(axis=0) - per_point * totals.mean()
        span = (totals.min(), totals.max())
        scores.append(Score(items=items, span=span, at_zero=at_zero.tolist(), per_point=per_point.tolist()))
    return scores


def sums_by_points(scores: Sequence[Score], values: Floats) -> Floats:
    """(rows, parts): each part by its own score, and those that have none by the last."""
    sums = scores[-1].sums(scores[-1].totals(values))
    for part, score in enumerate(scores[:-1]):
        sums[:, part] = score.sums(score.totals(values))[:, part]
    return sums


def _totals(items: Sequence[Item], values: Floats) -> Integers:
    return sum((item.of_rows(values) for item in items), np.zeros(len(values), int))


def _bands(treatment: Treatment, variable: Variable, seen: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The bands' starts, and each band's mean effect: (bands, parts)."""
    if variable.levels:
        levels = np.arange(variable.levels, dtype=float)
        return levels[1:], treatment.at(levels) @ weights
    starts = np.unique(seen)[1:]
    if len(starts) > len(_BAND_QUANTILES):
        low, high = np.quantile(seen, [0.1, 0.9], method="higher")
        decimals = -int(np.floor(np.log10((high - low or np.ptp(seen)) / 6)))
        starts = np.unique([*np.quantile(seen, _BAND_QUANTILES, method="higher").round(decimals)])
        starts = starts[starts > seen.min()] if low < high else np.unique(seen[seen > low])[:1]
        starts = starts[np.isin(np.arange(1, len(starts) + 1), np.searchsorted(starts, seen, "right"))]
    bands, effects = np.searchsorted(starts, seen, "right"), treatment.at(seen) @ weights
    return starts, np.array([effects[bands == band].mean(axis=0) for band in range(len(starts) + 1)])


def _item(position: int, starts: Floats, effects: Floats, variable: Variable) -> Item:
    """`effects` are in points, and end with that of a gap."""
    *points, when_missing = np.rint(effects - effects.min()).astype(int).tolist()
    changes = np.flatnonzero(np.diff(points) | bool(variable.levels))  # Neighbours with the same points are joined.
    return Item(
        position=position,
        starts=starts[changes].tolist(),
        points=[points[0], *(points[at + 1] for at in changes)],
        when_missing=when_missing,
    )
