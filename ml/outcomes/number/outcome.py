"""A number, as the rest of the product sees it. A row's label is its value, or NaN."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from ml.cells import units, words
from ml.columns.names import name_words
from ml.limits import Limits
from ml.messages import InputError, quote
from ml.metrics.sample_size import SampleSize, riley_criteria_for_a_number
from ml.outcomes.base import NO_OUTCOME, Corrections, Cutoffs, Figures, Headline, Observed, Outcome, Statement
from ml.outcomes.blend import Blend, Prior
from ml.outcomes.families.normal import Normal
from ml.outcomes.linear import Constants, LinearForm
from ml.outcomes.number import measuring
from ml.outcomes.performance import Performance
from ml.outcomes.quantities import read_quantities
from ml.outcomes.scored import Scored
from ml.outcomes.spec import OutcomeSpec
from ml.tables.table import Table
from ml.types import Flags, Floats, Integers, Labels

FEWEST_ROWS = 30
_FEWEST_VALUES = 5
_FEWEST_IN_A_STRATUM = 10
_MISSED_ON_A_SIDE = 0.05
_LEAST_REACH = 0.05


class Number(Outcome):
    title = "a number"
    figures = Figures("c_index", "rmse", ("rmse", "mae", "r_squared"))
    regression = "linear"
    stratified_by = "the outcome's quartile"
    blend_shares = (0.35, 0.3, 0.35)

    kind: Literal["number"] = "number"
    unit: str | None = None
    mean: float
    standard_deviation: float
    span: tuple[float, float]
    """The least and the most in training."""
    quartiles: list[float]
    """Where each stratum ends. There are fewer than three where many rows tie."""

    @classmethod
    def read(cls, table: Table, spec: OutcomeSpec, limits: Limits) -> tuple[Self, Observed]:
        spec.refuse(
            "positive_class", "healthy_class", "threshold", "exclude_classes", because="a number has no classes"
        )
        found = read_quantities(table, spec.target, spec.columns)
        known, column = found.values[~np.isnan(found.values)], f"Column {quote(spec.target)}"
        if found.are_dates:
            raise InputError("wrong_kind", f"{column} holds dates. Predict a time to an event, with it as the `end`.")
        if (distinct := len(np.unique(known))) < _FEWEST_VALUES:
            raise InputError(
                "wrong_kind", f"{column} has only {distinct} different values. Predict them as classes, or as ordered."
            )
        if len(known) < FEWEST_ROWS:
            raise InputError(
                "too_few_patients", f"{column} has {len(known)} values, and a 90% interval needs {FEWEST_ROWS}."
            )
        outcome = cls(
            target=spec.target,
            missing_codes=found.missing_codes,
            unit=found.unit,
            mean=known.mean(),
            standard_deviation=known.std(),
            span=(known.min(), known.max()),
            quartiles=_quartiles(known),
        )
        return outcome, Observed(found.values, found.notices)

    def observe(self, table: Table, corrections: Corrections) -> Observed:
        found = read_quantities(table, self.target, corrections, self._is_code(self.missing_codes, NO_OUTCOME))
        if found.are_dates:
            raise InputError("wrong_kind", f"Column {quote(self.target)} needs numbers, and holds dates.")
        return Observed(found.in_unit(self.unit), found.notices)

    def match(self, table: Table, corrections: Corrections) -> Observed:
        observed = self.observe(table, corrections)
        if len(np.unique(observed.labels[~np.isnan(observed.labels)])) < 2:
            raise InputError("wrong_kind", f"Column {quote(self.target)} needs numbers that differ.")
        return observed

    @property
    def texts(self) -> list[str]:
        return [*self.missing_codes, self.unit or ""]

    def withholding(self, must_withhold: Callable[[str], bool]) -> Self:
        return self._withholding(must_withhold, words.key, {"missing_codes": NO_OUTCOME})

    def statement(self, spec: OutcomeSpec) -> Statement:
        unit = f", in {self.unit}" if self.unit else ""
        return Statement(f"{quote(self.target)} is predicted as a number{unit}, with a 90% interval.")

    @property
    def definition(self) -> dict[str, Any]:
        return {"kind": self.kind}

    def is_same_as(self, other: Outcome) -> bool:
        if not isinstance(other, Number) or name_words(self.target) != name_words(other.target):
            return False
        return not (self.unit and other.unit) or units.convert(1, words.fold(self.unit), words.fold(other.unit)) == 1

    @property
    def in_words(self) -> str:
        return f"{quote(self.target)} (a number{f' in {self.unit}' if self.unit else ''})"

    @property
    def stratum_names(self) -> list[str]:
        return (
            [*(f"up to {edge:.6g}" for edge in self.quartiles), f"over {max(self.quartiles):.6g}"]
            if self.quartiles
            else ["all"]
        )

    def strata(self, labels: Labels) -> Integers:
        return np.where(np.isnan(labels), NO_OUTCOME, np.searchsorted(self.quartiles, labels))

    def indicators(self, labels: Labels) -> dict[str, Flags]:
        return {}

    def measurements(self, labels: Labels) -> dict[str, Floats]:
        return {self.target: labels}

    def essentials(self, labels: Labels) -> dict[str, Flags]:
        return {"with a value": np.ones(len(labels), bool)}

    def views(self, labels: Labels) -> list[Integers]:
        return [self.strata(labels), (labels > np.median(labels)).astype(int)]

    @cached_property
    def family(self) -> Normal:
        return Normal()

    def targets(self, labels: Labels) -> Labels:
        return ((labels - self.mean) / self.standard_deviation).astype(np.float32)

    def calibrate(self, by_learner: Floats, labels: Labels, shares: Sequence[float], prior: Prior) -> Blend:
        return self.family.fit_blend(by_learner, self.targets(labels).astype(float), shares, prior)

    def probabilities(self, blend: Blend, by_learner: Floats) -> Floats:
        """The value, its spread, and the value before it was kept from running too low, for recalibrating."""
        mean, spread = (self.family.blended(blend, by_learner) * self.standard_deviation + [self.mean, 0]).T
        return np.column_stack([mean.clip(min=self._least), spread, mean])

    @property
    def _least(self) -> float:
        """Where the values pile up near zero, a straight line would run below them all."""
        return self.span[0] if 0 <= self.span[0] < self.standard_deviation else self._floor

    def predicted(self, probabilities: Floats) -> dict[str, Floats]:
        return {f"Predicted {self.target}": probabilities[:, 0]}

    @property
    def linear_form(self) -> LinearForm:
        is_bounded = np.isfinite(self._least)
        return LinearForm(
            parts=[self.target],
            spread=[[1 / self.standard_deviation, 0]],
            ratio=None,
            scored_parts=1,
            rule=f"The value is the predictor{', or the least value if that is more' if is_bounded else ''}. "
            "Its interval comes from a second model, which is in the bundle.",
            least=self._least if is_bounded else None,
        )

    def constants(self, form: LinearForm, part: int, bias: Floats, centre: float) -> Constants:
        return Constants(intercept=self.mean + self.standard_deviation * bias[0])

    def informative_rows(self, labels: Labels) -> float:
        return len(labels)

    def of_interest(self, probabilities: Floats) -> Floats:
        return probabilities[:, :1]

    def scores_of(self, probabilities: Floats) -> Floats:
        _, spread, mean = probabilities.T
        return np.column_stack([self.targets(mean), np.log(spread / self.standard_deviation)])

    def recalibrated(self, blend: Blend, update: Blend) -> Blend:
        both = super().recalibrated(blend, update)
        return both.model_copy(update={"bias": [both.bias[0], blend.bias[1] + update.bias[1]]})

    def losses(self, probabilities: Floats, labels: Labels) -> Floats:
        mean, spread, _ = probabilities.T
        return np.asarray(np.square((labels - mean) / spread) / 2 + np.log(spread))

    def measure(self, scored: Scored, *, with_curves: bool = True, resamples: int | None = None) -> Performance:
        return measuring.measure(scored, with_curves=with_curves, resamples=resamples)

    def headline(self, scored: Scored) -> Headline:
        return measuring.Errors(scored)

    def judge_sample_size(self, scored: Scored, parameters: int, patients: int) -> SampleSize:
        r_squared = 1 - np.square(scored.labels - scored.probabilities[:, 0]).mean() / scored.labels.var()
        return SampleSize.of(patients, max(riley_criteria_for_a_number(r_squared, parameters)), parameters)

    def fit_cutoffs(self, scored: Scored, *, has_repeats: bool = False) -> list[float]:
        """One over how many spreads the interval reaches down, and up: 0 where there are too few patients to say."""
        _, own, rows = np.unique(scored.groups, return_inverse=True, return_counts=True)
        if _MISSED_ON_A_SIDE * (len(rows) + 1) < 1:
            return [0.0, 0.0]
        mean, spread, _ = scored.probabilities.T
        errors, held = (scored.labels - mean) / spread, (1 - _MISSED_ON_A_SIDE) * (len(rows) + 1) / len(rows)
        reaches = (np.quantile(side * errors, held, weights=1 / rows[own], method="inverted_cdf") for side in (-1, 1))
        return [1 / max(float(reach), _LEAST_REACH) for reach in reaches]

    def with_intervals(self, scored: Scored, cutoffs: Cutoffs) -> Scored:
        return replace(scored, intervals=self._intervals(scored.probabilities, cutoffs))

    def _intervals(self, probabilities: Floats, cutoffs: Cutoffs) -> Floats:
        mean, spread, cutoffs = probabilities[:, :1], probabilities[:, 1:2], np.asarray(cutoffs)
        ends = np.where(cutoffs > 0, mean + spread * [-1, 1] / cutoffs.clip(min=1e-9), self.span)
        return np.column_stack([ends[:, 0].clip(self._floor, mean[:, 0]), ends[:, 1].clip(min=mean[:, 0])])

    @property
    def _floor(self) -> float:
        """What was never negative is not predicted to be."""
        return 0 if self.span[0] >= 0 else -np.inf

    def answers(self, probabilities: Floats, cutoffs: Cutoffs, abstained: Collection[int]) -> list[dict[str, Any]]:
        pairs = zip(probabilities[:, 0].tolist(), self._intervals(probabilities, cutoffs).tolist(), strict=True)
        return [{"value": value, "interval": interval} for value, interval in pairs]

    def agrees(self, one: Floats, others: Floats) -> Flags:
        return np.asarray(np.abs(others[:, 0] - one[:, 0]) <= self.standard_deviation / 4)

    def explained(self, probabilities: Floats) -> tuple[int, str]:
        return 0, self.target

    @property
    def result_columns(self) -> list[str]:
        return ["value", "interval_low", "interval_high"]

    def result_cells(self, answer: Mapping[str, Any]) -> list[str | float]:
        return [answer["value"], *answer["interval"]]


def _quartiles(values: Floats) -> list[float]:
    edges: list[float] = []
    for edge in np.quantile(values, [0.25, 0.5, 0.75]).tolist():
        within = (values <= edge) & (values > (edges[-1] if edges else -np.inf))
        if min(within.sum(), (values > edge).sum()) >= _FEWEST_IN_A_STRATUM:
            edges.append(edge)
    return edges
