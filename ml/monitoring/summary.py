"""A tally in figures, beside those of training."""

import numpy as np

from ml.columns.variable import Variable
from ml.columns.withheld import FEWEST_PATIENTS
from ml.monitoring.baseline import Spread
from ml.monitoring.tally import Tallier, quantile
from ml.types import Floats, Frozen, Integers

_MOST_LEVELS = 6
_MOST_CODES = 7


class Figures(Frozen):
    """A share is null where under five patients are in it, or outside it."""

    missing: float | None
    quartiles: list[float] | None = None
    """To within a bin."""
    levels: dict[str, float | None] | None = None


class Watched(Frozen):
    name: str
    now: Figures
    training: Figures
    unknown: float | None = 0.0
    """The share with a category that training never saw."""


class Summary(Frozen):
    rows: int
    abstained: float | None
    missing: float
    """The share of all cells."""
    features: list[Watched]
    risks: list[Watched]


def summarise(tallier: Tallier, tally: Integers) -> Summary:
    counts, baseline = tallier.counts(tally), tallier.baseline
    features = [
        _watched(spread, own, variable).model_copy(
            update={"unknown": share(tallier.unknown_of(counts, variable.column), counts.rows)}
        )
        for variable, spread, own in zip(tallier.schema.variables, baseline.variables, counts.variables, strict=True)
    ]
    return Summary(
        rows=counts.rows,
        abstained=share(counts.abstained, counts.rows),
        missing=missing_cells(counts.variables),
        features=features,
        risks=[_watched(spread, own, None) for spread, own in zip(baseline.risks, counts.risks, strict=True)],
    )


def share(count: int, rows: int) -> float | None:
    return None if not rows or 0 < min(count, rows - count) < FEWEST_PATIENTS else count / rows


def missing_cells(variables: list[Integers]) -> float:
    return round(float(np.mean([own[-1] / own.sum() for own in variables])), 2)


def _watched(spread: Spread, own: Integers, variable: Variable | None) -> Watched:
    known, missing = own[:-1], share(own[-1], own.sum())
    is_enough, trained = known.sum() >= 2 * FEWEST_PATIENTS, np.array(spread.shares or [])
    if variable and variable.levels:
        shown = (
            [1]
            if variable.kind == "boolean"
            else sorted(np.argsort(-(trained if spread.shares else known))[: min(_MOST_LEVELS, variable.levels)])
        )
        now = Figures(
            missing=missing, levels={variable.spell(at): share(known[at], known.sum() * is_enough) for at in shown}
        )
        before = {variable.spell(at): trained[at] for at in shown} if spread.shares else None
        return Watched(name=spread.name, now=now, training=Figures(missing=spread.missing, levels=before))
    quartiles = (
        _of_codes if len(spread.edges) <= _MOST_CODES and not any(each % 1 for each in spread.edges) else _quartiles
    )
    return Watched(
        name=spread.name,
        now=Figures(missing=missing, quartiles=quartiles(spread.bins, known) if is_enough else None),
        training=Figures(
            missing=spread.missing, quartiles=quartiles(np.array(spread.edges), trained) if trained.any() else None
        ),
    )


def _of_codes(edges: Floats, counts: Floats | Integers) -> list[float]:
    """Of a few whole numbers, between which there is nothing."""
    reached = np.searchsorted(counts.cumsum() / counts.sum(), [0.25, 0.5, 0.75])
    return list(edges[reached.clip(max=len(edges) - 1)].round(3))


def _quartiles(edges: Floats, counts: Floats | Integers) -> list[float]:
    return [quantile(edges, counts, each) or 0.0 for each in (0.25, 0.5, 0.75)]
