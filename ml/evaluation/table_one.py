"""A paper's first table: the patients, overall and by outcome."""

from itertools import groupby

import numpy as np

from ml.cohort.cohort import Rows
from ml.cohort.schema import Schema
from ml.columns.variable import Variable
from ml.types import Flags, Floats, Frozen

_FEWEST_FOR_QUARTILES = 10  # Those of fewer would be patients' own values.
_MOST_LEVELS = 12
_MOST_CODES = 5  # A median says little of so few whole numbers, which are usually codes.
_MOST_GROUPS = 8


class Group(Frozen):
    name: str
    rows: int


class Cell(Frozen):
    known: int
    missing: int
    count: int | None = None
    """Of a level. Its share is of those known."""
    quartiles: tuple[float, float, float] | None = None
    """Of a number that ten rows or more have."""


class Line(Frozen):
    variable: str
    level: str | None = None
    unit: str | None = None
    is_date: bool = False
    cells: list[Cell]
    """One for each group."""


class TableOne(Frozen):
    groups: list[Group]
    """All rows, then up to eight by outcome."""
    lines: list[Line]

    @property
    def by_variable(self) -> dict[str, list[Line]]:
        return {name: list(own) for name, own in groupby(self.lines, lambda line: line.variable)}


def table_one(schema: Schema, rows: Rows) -> TableOne:
    outcome = schema.outcome
    by_outcome = outcome.indicators(rows.labels) or {
        name: rows.strata == at for at, name in enumerate(outcome.stratum_names)
    }
    largest = sorted(by_outcome, key=lambda name: -by_outcome[name].sum())[:_MOST_GROUPS]
    named = [("All", np.ones(len(rows), bool)), *((name, own) for name, own in by_outcome.items() if name in largest)]
    groups = [own for _, own in named]
    units = {feature.name: getattr(feature, "unit", None) for feature in schema.features}
    unit = outcome.definition.get("unit") or getattr(outcome, "unit", None)
    lines = [
        Line(variable=name, unit=unit, cells=[_summary(values[own]) for own in groups])
        for name, values in outcome.measurements(rows.labels).items()
    ]
    for position, variable in enumerate(schema.variables):
        values = rows.values[:, position]
        if levels := _to_count(variable, values):
            lines += [
                Line(variable=variable.name, level=level, cells=[_count(values[own], has[own]) for own in groups])
                for level, has in levels.items()
            ]
            continue
        is_a_number = ~(rows.values[:, position + 1 : position + 1 + variable.words] == 1).any(axis=1)
        cells = [_summary(values[own & is_a_number]) for own in groups]
        lines.append(
            Line(variable=variable.name, unit=units[variable.column], is_date=variable.kind == "date", cells=cells)
        )
    return TableOne(groups=[Group(name=name, rows=own.sum()) for name, own in named], lines=lines)


def _to_count(variable: Variable, values: Floats) -> dict[str, Flags]:
    """Nothing for a variable that is better told by its quartiles."""
    if variable.levels:
        return {"yes": values == 1} if variable.kind == "boolean" else _levels(variable.categories, values)
    seen = values[~np.isnan(values)]
    codes = np.unique(seen)
    are_codes = len(codes) <= _MOST_CODES and not (codes % 1).any() and len(seen) >= _FEWEST_FOR_QUARTILES
    if variable.kind == "date" or variable.words or not are_codes:
        return {}
    return {f"{code:.0f}": values == code for code in codes}


def _levels(categories: tuple[str | None, ...], values: Floats) -> dict[str, Flags]:
    counts = np.bincount(values[~np.isnan(values)].astype(int), minlength=len(categories))
    commonest = [at for at in sorted(np.argsort(-counts, kind="stable")[:_MOST_LEVELS]) if categories[at] is not None]
    levels = {categories[at] or "": values == at for at in commonest}
    rest = ~np.isnan(values) & ~np.isin(values, commonest)
    return levels | {"(the rest)": rest} if rest.any() else levels


def _count(values: Floats, has: Flags) -> Cell:
    missing = int(np.isnan(values).sum())
    return Cell(known=len(values) - missing, missing=missing, count=has.sum())


def _summary(values: Floats) -> Cell:
    seen = values[~np.isnan(values)]
    quartiles = np.quantile(seen, [0.25, 0.5, 0.75]).tolist() if len(seen) >= _FEWEST_FOR_QUARTILES else None
    return Cell(known=len(seen), missing=len(values) - len(seen), quartiles=quartiles)
