"""A regression as scales to read by hand: each feature's value gives points, and their total a prediction."""

from collections.abc import Sequence

import numpy as np

from ml.columns.variable import Variable
from ml.equation.fitted import Fitted
from ml.outcomes.base import Outcome
from ml.types import Floats, Frozen

MOST_SCALES = 30
_CHANCES = (0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_ODDS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100)


class Tick(Frozen):
    label: str
    points: float


class Scale(Frozen):
    name: str
    ticks: list[Tick]
    """A number's are in the order of its values, so a bend makes the points turn back."""
    when_missing: float | None = None
    is_continuous: bool = True


class Nomogram(Frozen):
    features: list[Scale]
    """The strongest runs from 0 to 100 points."""
    totals: tuple[float, float]
    predictions: list[Scale]


def nomogram_of(fitted: Fitted, variables: Sequence[Variable], outcome: Outcome, part: int) -> Nomogram | None:
    if not 0 < len(fitted.treatments) <= MOST_SCALES:
        return None
    marked = []
    for treatment, weights in fitted.by_treatment:
        variable = variables[treatment.position]
        values = list(range(variable.levels)) or round_values(*treatment.span)
        marked.append((variable, values, treatment.at([*values, np.nan]) @ weights[:, part]))
    point = max(np.ptp(effects) for *_, effects in marked) / 100
    if not point:
        return None
    features = []
    for variable, values, effects in marked:
        *points, when_missing = (effects - effects.min()) / point
        ticks = [Tick(label=variable.spell(value), points=own) for value, own in zip(values, points, strict=True)]
        features.append(
            Scale(name=variable.name, ticks=ticks, when_missing=when_missing, is_continuous=not variable.levels)
        )

    # The totals that patients had, since few have every feature at its worst.
    least, reach = sum(effects.min() for *_, effects in marked), 3.5 * fitted.covariance[part][part] ** 0.5
    low, high = ((fitted.centres[part] + side * reach - least) / point for side in (-1, 1))
    totals = np.linspace(max(low, 0), high, 400)
    probabilities = fitted.probabilities(outcome, fitted.typical_sums(part, least + totals * point))
    readings = outcome.read_off(probabilities, fitted.form, part)
    predictions = [
        _prediction_scale(name, totals, own, fitted.form.ratio is not None) for name, own in readings.items()
    ]
    return Nomogram(features=features, totals=(totals[0], totals[-1]), predictions=predictions)


def round_values(low: float, high: float, most: int = 10) -> list[float]:
    if low >= high:
        return [low]
    power = 10 ** np.floor(np.log10((high - low) / most))
    step = next(power * each for each in (1, 2, 5, 10) if (high - low) / (power * each) <= most)
    if float(low).is_integer() and float(high).is_integer() and high - low > 1:
        step = max(step, 1)
    return [float(f"{each * step:.10g}") for each in range(int(np.floor(low / step)), int(np.ceil(high / step)) + 1)]


def _prediction_scale(name: str, totals: Floats, values: Floats, is_a_chance: bool) -> Scale:
    marks = round_values(values.min(), values.max())
    if is_a_chance:
        marks = list(_ODDS if values.max() > 1 else _CHANCES)
    if is_a_chance and values.max() < 0.3:
        marks = round_values(0, values.max(), most=8)
    sides = values[:, None] > marks
    crossings = np.argwhere(sides[1:] != sides[:-1])
    ticks = []
    for step, mark in crossings.tolist():
        share = (marks[mark] - values[step]) / (values[step + 1] - values[step])
        ticks.append(Tick(label=f"{marks[mark]:.10g}", points=totals[step] + share * (totals[step + 1] - totals[step])))
    return Scale(name=name, ticks=ticks)
