"""What has changed since training by more than chance allows, and by enough to matter."""

import math
from collections.abc import Mapping
from typing import Literal

import numpy as np

from ml.columns.variable import Variable
from ml.columns.withheld import FEWEST_PATIENTS
from ml.messages import quote
from ml.monitoring.baseline import Spread
from ml.monitoring.tally import Counts, Tallier, quantile
from ml.types import Frozen, Integers

FEWEST_ROWS = 30
_FALSE_ALARMS = 0.002  # For one look at all the features.
UNIT_RATIO, _ROUGH_UNIT_RATIO = 1.6, 2.0
_UNIT_DISTANCE = 0.42
_NOTABLE_DISTANCE = 0.2
_NOTABLE_LOSS = 0.3  # Of the values that training had.
_NOTABLE_REFUSALS = 0.1
_NOTABLE_WORTH = 0.02  # A feature's distance times its worth.

Code = Literal[
    "unreadable_values", "unit_change", "field_missing", "unknown_categories", "shift", "risk_shift", "abstentions"
]


class Alert(Frozen):
    code: Code
    feature: str | None
    message: str


def find_alerts(tallier: Tallier, tally: Integers) -> list[Alert]:
    counts, baseline = tallier.counts(tally), tallier.baseline
    if counts.rows < FEWEST_ROWS:
        return []
    tests = 2 * len(baseline.variables) + len(baseline.risks)
    # The bound of Dvoretzky, Kiefer and Wolfowitz, which holds for any shape of spread.
    strictness = math.sqrt(math.log(2 * tests / _FALSE_ALARMS) / 2)
    by_feature: dict[str, Alert] = {}
    for variable, spread, own, worth in zip(
        tallier.schema.variables, baseline.variables, counts.variables, tallier.worth, strict=True
    ):
        alert = _of_gaps(variable, spread, own, tallier.unknown_of(counts, variable.column), strictness, baseline.rows)
        alert = alert or _of_values(variable, spread, own[:-1], worth, strictness, baseline.rows)
        if alert:
            by_feature.setdefault(variable.column, alert)
    return [*by_feature.values(), *_of_results(tallier, counts, strictness)]


def of_unreadable(unreadable: Mapping[str, int], rows: int) -> list[Alert]:
    """Such rows are refused, so they are in no tally. Where some codes have changed, the others may have too."""
    return [
        Alert(
            code="unreadable_values",
            feature=name,
            message=f"{quote(name)} cannot be read in {count / rows:.0%} of rows. Its codes may have changed in all.",
        )
        for name, count in unreadable.items()
        if count >= max(FEWEST_PATIENTS, _NOTABLE_REFUSALS * rows)
    ]


def _by_chance(strictness: float, rows: float, trained_on: float) -> float:
    return strictness * math.sqrt(1 / max(rows, 1e-9) + 1 / max(trained_on, 1))


def _of_gaps(
    variable: Variable, spread: Spread, own: Integers, unknown: int, strictness: float, trained_on: int
) -> Alert | None:
    rows, name = int(own.sum()), quote(variable.column)
    rise = max(own[-1], unknown) / rows - spread.missing
    # A share near 0 or 1 varies less than the bound allows for.
    pooled = (max(own[-1], unknown) + spread.missing * trained_on) / (rows + trained_on)
    by_chance = 2 * math.sqrt(pooled * (1 - pooled)) * _by_chance(strictness, rows, trained_on)
    if rise < _NOTABLE_LOSS * (1 - spread.missing) or rise <= by_chance:
        return None
    if unknown > own[-1] / 2:
        found = f"{name} holds a value that training never saw in {unknown / rows:.0%} of patients."
        return Alert(code="unknown_categories", feature=variable.column, message=f"{found} Its codes may have changed.")
    found = f"{name} is missing in {own[-1] / rows:.0%} of patients, against {spread.missing:.0%} in training."
    return Alert(code="field_missing", feature=variable.column, message=f"{found} Check that it still arrives.")


def _distance(spread: Spread, own: Integers, *, is_ordered: bool) -> float:
    """The greatest gap between the two shares: at or below some value, or of some level."""
    now = (own.cumsum() / own.sum())[np.searchsorted(spread.bins, spread.edges)]
    before = np.linspace(0.05, 0.95, len(now)) if spread.shares is None else np.cumsum(spread.shares)[:-1]
    gaps = now - before if is_ordered else np.diff(now - before, prepend=0, append=0)
    return float(np.abs(gaps).max())


def _of_values(
    variable: Variable, spread: Spread, own: Integers, worth: float, strictness: float, trained_on: int
) -> Alert | None:
    if own.sum() < FEWEST_ROWS / 2:
        return None
    distance, name = _distance(spread, own, is_ordered=not variable.levels), quote(variable.name)
    if distance <= _by_chance(strictness, own.sum(), trained_on * (1 - spread.missing)):
        return None
    if spread.centre:
        above_zero = own * (np.append(spread.bins, np.inf) > 0)
        centre, least = (
            quantile(spread.bins, above_zero, 0.5),
            _ROUGH_UNIT_RATIO if spread.shares is None else UNIT_RATIO,
        )
        if (
            centre
            and not 1 / least < centre / spread.centre < least
            and distance >= _UNIT_DISTANCE * above_zero.sum() / own.sum()
        ):
            ratio = centre / spread.centre
            times = f"{float(f'{max(ratio, 1 / ratio):.2g}'):g} times {'higher' if ratio > 1 else 'lower'}"
            found = f"{name} is typically about {times} than the {spread.centre:.3g} of training."
            return Alert(code="unit_change", feature=variable.column, message=f"{found} Its unit may have changed.")
    if spread.shares is None or distance < _NOTABLE_DISTANCE or distance * worth < _NOTABLE_WORTH:
        return None
    message = f"{name} has shifted by enough to matter to this model: {_change(spread, own, variable)}."
    return Alert(code="shift", feature=variable.column, message=message)


def _change(spread: Spread, own: Integers, variable: Variable | None) -> str:
    shares = np.array(spread.shares)
    if variable and variable.levels:
        level = int((own / own.sum() - shares).argmax())
        return (
            f"{own[level] / own.sum():.0%} are {quote(variable.spell(level))}, against {shares[level]:.0%} in training"
        )
    now, before = (own.cumsum() / own.sum())[np.searchsorted(spread.bins, spread.edges)], shares.cumsum()[:-1]
    at = int(np.abs(now - before).argmax())
    edge = variable.spell(spread.edges[at]) if variable else f"{spread.edges[at]:.3g}"
    return f"{1 - now[at]:.0%} are above {edge}, against {1 - before[at]:.0%} in training"


def _of_results(tallier: Tallier, counts: Counts, strictness: float) -> list[Alert]:
    baseline, alerts = tallier.baseline, []
    least = max(_by_chance(strictness, counts.rows, baseline.rows), _NOTABLE_DISTANCE)
    shifts = [
        (_distance(spread, own[:-1], is_ordered=True), at)
        for at, (spread, own) in enumerate(zip(baseline.risks, counts.risks, strict=True))
        if spread.shares and own[:-1].any()
    ]
    if shifts and (worst := max(shifts))[0] > least:
        spread = baseline.risks[worst[1]]
        message = f"The predictions have shifted. {spread.name}: {_change(spread, counts.risks[worst[1]][:-1], None)}."
        alerts.append(Alert(code="risk_shift", feature=None, message=message))
    if (rate := counts.abstained / counts.rows) - baseline.abstained > _NOTABLE_DISTANCE:
        message = f"The model abstains on {rate:.0%} of patients, against {baseline.abstained:.0%} in training."
        alerts.append(Alert(code="abstentions", feature=None, message=message))
    return alerts
