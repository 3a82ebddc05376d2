"""How each feature and each risk was spread in training, and the bins that later patients are counted in."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from ml.cohort.schema import Schema
from ml.columns.variable import Variable
from ml.evaluation.population import Characteristic
from ml.model.bundle import Manifest
from ml.outcomes.blend import Blend
from ml.outcomes.scored import Scored
from ml.types import Floats, Frozen, Integers

_QUANTILES = np.linspace(0.05, 0.95, 10)
_LADDER = 2 ** (np.arange(-24, 25) / 2)  # Of a typical value, so that the same values in another unit can be placed.
_MOST_LEVELS = 64
_MOST_RISKS = 12


class Spread(Frozen):
    name: str
    edges: list[float]
    """A bin ends at its edge, and includes it."""
    shares: list[float] | None
    """Of the known values, in each bin. Null for a version whose training rows were not counted."""
    missing: float = 0.0
    centre: float | None = None
    """Of a number: the median of its values above zero."""

    @cached_property
    def bins(self) -> Floats:
        """Its edges, and more beyond them."""
        if not self.centre:
            return np.array(self.edges)
        ladder = self.centre * _LADDER
        return np.unique([*self.edges, 0.0, *ladder[(ladder < self.edges[0]) | (ladder > self.edges[-1])]])

    def count(self, values: Floats) -> Integers:
        """By bin, and then the gaps."""
        return np.bincount(
            np.where(np.isnan(values), len(self.bins) + 1, np.searchsorted(self.bins, values)),
            minlength=len(self.bins) + 2,
        )


class Baseline(Frozen):
    rows: int
    variables: list[Spread]
    risks: list[Spread]
    abstained: float


def baseline_of(manifest: Manifest, values: Floats, scored: Scored) -> Baseline:
    schema, abstained = manifest.table, len(manifest.doubts(values)[1])
    predicted = list(schema.outcome.predicted(scored.probabilities).items())[:_MOST_RISKS]
    return Baseline(
        rows=len(np.unique(scored.groups)),
        variables=[_spread(each.name, own, each) for each, own in zip(schema.variables, values.T, strict=True)],
        risks=[_spread(name, own, None) for name, own in predicted],
        abstained=abstained / len(values),
    )


def rough_baseline(schema: Schema, population: Sequence[Characteristic], rows: int) -> Baseline:
    """For a version that has only its features' means. It can show a lost field or a unit, and no finer shift."""
    described, variables = {each.column: each for each in population}, []
    for variable in schema.variables:
        known = described.get(variable.name)
        spread = Spread(
            name=variable.name, edges=_level_edges(variable), shares=None, missing=known.missing if known else 1
        )
        if not variable.levels and known and known.mean is not None:
            mean, deviation = known.mean, known.standard_deviation or 0
            values = mean + deviation * ndtri(_QUANTILES)
            if mean > 0 and variable.usual_range[0] >= 0:  # Most measurements are skewed.
                variance = np.log1p((deviation / mean) ** 2)
                values = mean * np.exp(np.sqrt(variance) * ndtri(_QUANTILES) - variance / 2)
            centre = float(np.median(values)) if variable.kind == "number" and values[0] > 0 else None
            spread = spread.model_copy(update={"edges": np.unique(values).tolist(), "centre": centre})
        variables.append(spread)
    outcome = schema.outcome
    names = list(outcome.predicted(outcome.probabilities(_plain(schema), np.zeros((1, 1, outcome.width)))))[
        :_MOST_RISKS
    ]
    risks = [
        Spread(name=name, edges=_QUANTILES.round(2).tolist(), shares=None)
        for name in names
        if outcome.linear_form.ratio
    ]
    return Baseline(rows=rows, variables=variables, risks=risks, abstained=0.01)


def _plain(schema: Schema) -> Blend:
    return Blend(weights=[1], slope=1, bias=[0] * schema.outcome.width)


def _level_edges(variable: Variable) -> list[float]:
    return [float(level) for level in range(min(max(variable.levels, 2), _MOST_LEVELS) - 1)]


def _spread(name: str, values: Floats, variable: Variable | None) -> Spread:
    seen, centre = values[~np.isnan(values)], None
    if variable and (variable.levels or not len(seen)):
        edges = _level_edges(variable)
    else:
        edges = np.unique([*np.quantile(seen, _QUANTILES, method="lower")]).tolist()
        if variable and variable.kind == "number" and (seen > 0).any() and (seen >= 0).mean() > 0.95:
            centre = float(np.median(seen[seen > 0]))
    shares = np.bincount(np.searchsorted(edges, seen), minlength=len(edges) + 1) / max(len(seen), 1)
    return Spread(
        name=name, edges=edges, shares=shares.round(5).tolist(), missing=1 - len(seen) / len(values), centre=centre
    )
