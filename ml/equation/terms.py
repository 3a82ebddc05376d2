"""How each variable enters a regression, in its own unit. Nothing here sees the outcome."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from ml.columns.outliers import without_suspects
from ml.columns.variable import Variable
from ml.metrics.splines import cube_weights, knots_for, with_bends
from ml.preprocessing.encoding import MOST_CATEGORIES, Channel
from ml.types import Flags, Floats, Frozen

Form = Literal["value", "spline", "level", "missing"]

_FEWEST_VALUES_TO_BEND = 10
_BEND_SIZE = 0.5  # Of a bend's likely effect, beside 1 for the straight line's.


class Term(NamedTuple):
    name: str
    form: Form
    level: str | None = None
    knot: int | None = None


class Treatment(Frozen):
    """One variable's terms: its value and bends, or its levels, and then a flag for its being missing."""

    position: int
    fill: float
    has_flag: bool
    quartiles: list[float] = []
    """Of a number that varies."""
    span: tuple[float, float] = (0, 0)
    knots: list[float] = []
    within: tuple[float, float] | None = None
    reference: int | None = None
    levels: list[int] = []

    @property
    def width(self) -> int:
        return len(self.levels) + bool(self.quartiles) + len(self.knots[2:]) + self.has_flag

    def terms(self, variable: Variable) -> list[Term]:
        terms = [Term(variable.name, "value")] if self.quartiles else []
        terms += [Term(variable.name + "′" * (at + 1), "spline", knot=at) for at in range(len(self.knots[2:]))]
        for level in map(variable.spell, self.levels):
            terms.append(
                Term(variable.name if variable.kind == "boolean" else f"{variable.name}: {level}", "level", level)
            )
        if self.has_flag:
            name = variable.column if variable.kind == "boolean" else variable.name  # Choices go missing together.
            terms.append(Term(f"{name} (missing)", "missing"))
        return terms

    def columns(self, values: Floats, flags: Floats | float = 0.0) -> Floats:
        """(rows, terms), given filled values."""
        values = values.astype(float)
        own = values[:, None] == self.levels
        if self.quartiles:
            own = with_bends(values.clip(*self.within) if self.within else values, self.knots)
        flag = np.broadcast_to(flags, len(values))
        return np.column_stack([own, flag] if self.has_flag else [own]).astype(float)

    def of_rows(self, filled: Floats) -> Floats:
        return self.columns(filled[:, self.position], filled[:, filled.shape[1] // 2 + self.position])

    def at(self, values: Sequence[float] | Floats) -> Floats:
        """(values, terms), where NaN is a gap."""
        missing = np.isnan(values)
        return self.columns(np.where(missing, self.fill, values), missing * 1.0)

    def scaling(self, columns: Floats, known: int) -> Floats:
        """(terms, terms): to columns on which one penalty is fair, each bend apart from the terms before it."""
        scaling, own = np.eye(self.width), self.width - self.has_flag
        if self.quartiles:
            centred = columns[:, :own] - columns[:, :own].mean(axis=0)
            triangle = np.linalg.qr(centred / np.sqrt(known), mode="r")
            scaling[:own, :own] = np.linalg.pinv(triangle) * np.append(1, np.full(own - 1, _BEND_SIZE))
        return scaling

    def channels(self, variables: int) -> tuple[list[Channel], list[int], Floats]:
        """For the graph: channels, the power of each, and (channels, terms) to add those up to the terms."""
        low, high = self.within or (-np.inf, np.inf)
        channels = [Channel(self.position, low=low, high=high)] if self.quartiles else []
        channels += [Channel(self.position, offset=knot, high=high - knot) for knot in self.knots]
        channels += [Channel(self.position, offset=level, indicator=1) for level in self.levels]
        channels += [Channel(variables + self.position, high=1)] * self.has_flag
        powers, sums = [1] * len(channels), np.eye(len(channels))
        if self.knots:
            cubes = slice(1, 1 + len(self.knots))
            powers[cubes] = [3] * len(self.knots)
            sums = np.hstack([sums[:, :1], sums[:, cubes] @ cube_weights(self.knots), sums[:, cubes.stop :]])
        return channels, powers, sums


def treat(
    variables: Sequence[Variable], values: Floats, kept: Flags, fills: Sequence[float], *, knots: int, is_capped: bool
) -> list[Treatment]:
    """With `is_capped`, a number with values that stand apart, such as 999, is held within the range of the rest."""
    treatments, gaps = [], np.isnan(values)
    for position in np.flatnonzero(kept).tolist():
        variable, seen = variables[position], values[~gaps[:, position], position]
        has_flag = 0 < len(seen) < len(values)
        if position and kept[position - 1] and variables[position - 1].column == variable.column:
            has_flag &= not np.array_equal(gaps[:, position], gaps[:, position - 1])
        treatment = Treatment(position=position, fill=fills[position], has_flag=has_flag)
        if len(seen):
            shape = _levels(variable, seen) if variable.levels else _number(variable, seen, knots, is_capped)
            treatment = treatment.model_copy(update=shape)
        if treatment.width:
            treatments.append(treatment)
    return treatments


def spans_of(treatments: Sequence[Treatment]) -> list[slice]:
    ends = np.cumsum([each.width for each in treatments], dtype=int).tolist()
    return list(map(slice, [0, *ends], ends))


def scaled_columns(treatments: Sequence[Treatment], filled: Floats) -> tuple[Floats, list[Floats], Floats]:
    """The columns to fit, in float32, then each treatment's scaling, and what was taken from each term first."""
    x = np.empty((len(filled), sum(each.width for each in treatments)), np.float32)
    scalings, centres = [], np.zeros(x.shape[1])
    for treatment, span in zip(treatments, spans_of(treatments), strict=True):
        columns = treatment.of_rows(filled)
        known = int((filled[:, filled.shape[1] // 2 + treatment.position] == 0).sum())
        scalings.append(treatment.scaling(columns, known))
        if treatment.quartiles:  # Levels stay mostly zeros, which a large table is faster for.
            centres[span] = columns.mean(axis=0)
        x[:, span] = (columns - centres[span]) @ scalings[-1]
    return x, scalings, centres


def _levels(variable: Variable, seen: Floats) -> dict[str, object]:
    """The reference is no, or the commonest category. Those past the limit count as it."""
    levels, counts = np.unique(seen.astype(int), return_counts=True)
    if variable.kind == "category":
        levels = levels[np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]]
    return {"reference": int(levels[0]), "levels": sorted(levels[1:].tolist())}


def _number(variable: Variable, seen: Floats, knots: int, is_capped: bool) -> dict[str, object]:
    usual = without_suspects(seen)
    within = variable.usual_range if is_capped and variable.suspects else None
    held = seen.clip(*within) if within else seen
    distinct = len(np.unique(held))
    if distinct < 2:
        return {}
    quartiles = np.quantile(held, [0.25, 0.5, 0.75])
    if quartiles[0] == quartiles[2]:
        quartiles[[0, 2]] = (usual.min(), usual.max()) if np.ptp(usual) else (held.min(), held.max())
    rounded = np.array([float(f"{each:.4g}") for each in quartiles])
    quartiles = rounded if np.ptp(rounded) > 0.9 * np.ptp(quartiles) and variable.kind != "date" else quartiles
    span = (usual.min(), usual.max()) if np.ptp(usual) else (held.min(), held.max())
    bends = knots and distinct >= _FEWEST_VALUES_TO_BEND
    return {
        "quartiles": quartiles.tolist(),
        "knots": knots_for(held, knots) if bends else [],
        "within": within,
        "span": tuple(map(float, span)),
    }
