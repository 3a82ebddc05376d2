"""A regression as a paper would print it: all that it takes to compute a prediction by hand."""

import math
from collections.abc import Sequence

import numpy as np

from ml.cohort.schema import Schema
from ml.columns.variable import Variable
from ml.equation.fitted import Coefficient, Fitted
from ml.equation.nomogram import Nomogram, nomogram_of
from ml.equation.points import Item, Score, ScoreFigures
from ml.equation.terms import Form
from ml.metrics.bootstrap import Estimate
from ml.outcomes.linear import Constants
from ml.types import Frozen

_LARGEST_LOG_RATIO = 700
_LEAST_SHOWN, _MOST_SHOWN = 0.02, 5  # Log ratios that read well for one unit.
_TERMS = (
    "The linear predictor is the intercept plus each term times its coefficient. A missing value takes its fill, and "
    "makes its missing term 1. A number is first held within its limits, if it has any. A level's term is 1 for "
    "that level. The first spline term is marked ′, and the second ′′."
)
_SPLINES = (
    "With knots k₁ to kₙ, spline term j is [(x − kⱼ)₊³ − (x − kₙ₋₁)₊³ (kₙ − kⱼ) / (kₙ − kₙ₋₁) + (x − kₙ)₊³ (kₙ₋₁ − kⱼ) "
    "/ (kₙ − kₙ₋₁)] / (kₙ − k₁)², where ₊ makes a negative number 0."
)
_VARYING_FILLS = "A fill that is not given depends on the patient's other values, and only the bundle can compute it."
_PLAIN = "The coefficients are those of maximum likelihood (for Cox's model, partial), with Wald's 95% intervals."
_REPEATS = "The intervals allow for patients' having several rows, by the sandwich estimate."
_CENTRED = "The intercept only centres the predictor on the mean patient."
_SHRUNK = (
    "The coefficients are shrunk towards no effect, which predicts better. An interval about a shrunk value would miss "
    "the true one too often, so each 95% interval is that of an all but unpenalised fit, stretched where needed to "
    "hold the shrunk value."
)
_CAUSES = (
    "Each cause has a Cox model of its own, in which the other censors. So the hazard ratios are cause-specific, and "
    "not Fine and Gray's."
)
_PROPORTIONAL = "Hazards are taken to be proportional, which is not tested."
_SELECTED = "The features were chosen on these rows, which the intervals do not allow for."


class Regression(Frozen):
    """What a version keeps."""

    fitted: Fitted
    scores: list[Score] = []
    score_figures: ScoreFigures | None = None
    was_selected: bool = False


class PrintedTerm(Frozen):
    name: str
    feature: str
    variable: str
    """The feature, or one of its parts, such as `symptoms: thirst`."""
    form: Form
    level: str | None
    knot: int | None
    """Of a spline term: the position of its own knot, from 0."""
    coefficient: float
    interval: tuple[float, float] | None
    """Null where the rows cannot bound it, as when a level has no event."""
    ratio: Estimate | None
    """The exponential of those. A number with a spline has no one ratio, so read its `contrasts`."""

    @property
    def step(self) -> float:
        """A power of ten of its units, for which a ratio neither rounds to 1 nor runs to many digits."""
        reach = max(map(abs, self.interval or (0,)))
        if self.form != "value" or reach == 0 or (reach > _LEAST_SHOWN and abs(self.coefficient) < _MOST_SHOWN):
            return 1
        return 10.0 ** -math.ceil(math.log10(reach))

    @property
    def ratios_for_a_step(self) -> list[float]:
        """The value, and then its interval's ends."""
        return [
            math.exp(min(self.step * each, _LARGEST_LOG_RATIO)) for each in (self.coefficient, *(self.interval or ()))
        ]


class PrintedContrast(Frozen):
    """A number's upper quartile against its lower, or a level against the reference."""

    variable: str
    of: str
    against: str
    value: float
    """A ratio, or for a number a difference."""
    interval: tuple[float, float] | None


class Band(Frozen):
    name: str
    start: float | None = None
    below: float | None = None
    points: int


class ScoreItem(Frozen):
    variable: str
    bands: list[Band]
    when_missing: int


class Total(Frozen):
    points: int
    predictions: dict[str, float]


class PointsScore(Frozen):
    items: list[ScoreItem]
    totals: list[Total]


class Predictor(Constants):
    of: str
    terms: list[PrintedTerm]
    contrasts: list[PrintedContrast]
    points: PointsScore | None
    nomogram: Nomogram | None


class Equation(Predictor):
    others: list[Predictor]
    """The predictors of any further classes, labels or causes."""
    ratio: str | None
    against: str | None
    """The class that the odds are against."""
    fills: dict[str, float | str | None]
    knots: dict[str, list[float]]
    limits: dict[str, tuple[float, float]]
    references: dict[str, str]
    units: dict[str, str]
    least: float | None
    rule: str
    estimation: str
    score_figures: ScoreFigures | None

    @property
    def predictors(self) -> list[Predictor]:
        return [self, *self.others]


def equation_of(regression: Regression, schema: Schema) -> Equation:
    fitted = regression.fitted
    first, *others = (_predictor(regression, schema, part) for part in range(len(fitted.form.parts)))
    treated = [(schema.variables[each.position], each) for each in fitted.treatments]
    fills: dict[str, float | str | None] = {}
    for variable, each in treated:
        if not variable.levels:
            fills[variable.name] = each.fill
        else:  # A fill below 0 is no level, which the terms take as they do the reference.
            level = each.fill if each.fill >= 0 else each.reference or 0
            fills[variable.name] = variable.spell(level) if fitted.fills_are_fixed else None
    knots = {variable.name: each.knots for variable, each in treated if each.knots}
    rule = [
        _TERMS,
        *[_SPLINES] * bool(knots),
        *[_VARYING_FILLS] * (None in fills.values()),
        fitted.form.rule,
        *[_CENTRED] * bool(first.baseline),
    ]
    units = {
        each.name: "days since 1970" if each.kind == "date" else getattr(each, "unit", "") for each in schema.features
    }
    recalibrated = [f"Recalibration then multiplied all by {fitted.blend.slope:.4g}."] * (fitted.blend.slope != 1)
    return Equation(
        **dict(first),
        others=others,
        ratio=fitted.form.ratio,
        against=fitted.form.against,
        fills=fills,
        knots=knots,
        limits={variable.name: each.within for variable, each in treated if each.within},
        references={variable.name: variable.spell(each.reference or 0) for variable, each in treated if each.levels},
        units={name: unit for name, unit in units.items() if unit},
        least=fitted.form.least,
        rule=" ".join(rule),
        estimation=" ".join(
            [
                _SHRUNK if fitted.is_shrunk else _PLAIN,
                *[_CAUSES] * bool(first.baseline and others),
                *[_PROPORTIONAL] * bool(first.baseline),
                *[_REPEATS] * fitted.has_repeats,
                *[_SELECTED] * regression.was_selected,
                *recalibrated,
            ]
        ),
        score_figures=regression.score_figures,
    )


def _predictor(regression: Regression, schema: Schema, part: int) -> Predictor:
    fitted, variables = regression.fitted, schema.variables
    slope, has_ratios = fitted.blend.slope, fitted.form.ratio is not None
    named = [
        (variables[each.position], term) for each in fitted.treatments for term in each.terms(variables[each.position])
    ]
    terms = []
    for (variable, term), stored in zip(named, fitted.coefficients[part], strict=True):
        own = _scaled(stored, slope)
        ratio = _as_ratio(own)
        terms.append(
            PrintedTerm(
                **term._asdict(),
                feature=variable.column,
                variable=variable.name,
                coefficient=own.value,
                interval=own.interval,
                ratio=Estimate(value=ratio.value, low=ratio.interval[0], high=ratio.interval[1])
                if has_ratios and ratio.interval
                else None,
            )
        )
    contrasts = []
    for each in fitted.contrasts:
        variable, own = variables[fitted.treatments[each.treatment].position], _scaled(each.effects[part], slope)
        sides = {"of": variable.spell(each.of), "against": variable.spell(each.against)}
        contrasts.append(
            PrintedContrast(variable=variable.name, **sides, **dict(_as_ratio(own) if has_ratios else own))
        )
    bias = slope * np.array(fitted.bias) + fitted.blend.bias
    return Predictor(
        **dict(schema.outcome.constants(fitted.form, part, bias, slope * fitted.centres[part])),
        of=fitted.form.parts[part],
        terms=terms,
        contrasts=contrasts,
        points=_points(regression, schema, part) if part < len(regression.scores) else None,
        nomogram=nomogram_of(fitted, variables, schema.outcome, part) if part < fitted.form.scored_parts else None,
    )


def _scaled(coefficient: Coefficient, slope: float) -> Coefficient:
    ends = coefficient.interval
    return Coefficient(value=slope * coefficient.value, interval=ends and (slope * ends[0], slope * ends[1]))


def _as_ratio(coefficient: Coefficient) -> Coefficient:
    value, ends = math.exp(min(coefficient.value, _LARGEST_LOG_RATIO)), coefficient.interval
    if ends is None or ends[1] > _LARGEST_LOG_RATIO:
        return Coefficient(value=value)
    return Coefficient(value=value, interval=(math.exp(ends[0]), math.exp(ends[1])))


def _points(regression: Regression, schema: Schema, part: int) -> PointsScore:
    fitted, score = regression.fitted, regression.scores[part]
    totals = np.arange(score.span[0], score.span[1] + 1)
    readings = schema.outcome.read_off(fitted.probabilities(schema.outcome, score.sums(totals)), fitted.form, part)
    return PointsScore(
        items=[_item(item, schema.variables) for item in score.items],
        totals=[
            Total(points=total, predictions={name: own[at] for name, own in readings.items()})
            for at, total in enumerate(totals.tolist())
        ],
    )


def _item(item: Item, variables: Sequence[Variable]) -> ScoreItem:
    variable, bands = variables[item.position], []
    for start, below, points in zip([None, *item.starts], [*item.starts, None], item.points, strict=True):
        if variable.levels:
            bands.append(Band(name=variable.spell(start or 0), points=points))
            continue
        ends = [f"{word} {variable.spell(end)}" for word, end in (("from", start), ("under", below)) if end is not None]
        bands.append(Band(name=", ".join(ends) or "any value", start=start, below=below, points=points))
    return ScoreItem(variable=variable.name, bands=bands, when_missing=item.when_missing)
