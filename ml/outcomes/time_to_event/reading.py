"""How long each patient was followed, and how that ended."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import get_args

import numpy as np

from ml.cells import units, words
from ml.columns.measures import unit_of_time_in
from ml.messages import InputError, Notice, listing, quote
from ml.outcomes.base import NO_OUTCOME, Corrections
from ml.outcomes.quantities import IsCode, Quantities, read_quantities
from ml.outcomes.spec import TimeToEventDefinition, TimeUnit
from ml.tables.table import Table
from ml.types import Floats, Integers


@dataclass(frozen=True)
class Times:
    values: Floats
    unit: TimeUnit | None
    missing_codes: list[str]
    notices: list[Notice]


def read_times(
    table: Table, given: TimeToEventDefinition, corrections: Corrections, is_known_code: IsCode = lambda key: False
) -> Times:
    columns = [read_quantities(table, name, corrections, is_known_code) for name in given.columns]
    found = _durations(columns[0]) if given.time is not None else _between(*columns)
    unit = given.unit or unit_named(found.unit)
    values = found.in_unit(unit)
    if (negative := np.flatnonzero(values < 0)).size:
        fault = f"a negative time in {quote(found.name)}"
        if given.time is None:
            fault = f"{quote(columns[1].name)} before {quote(columns[0].name)}"
        raise InputError(
            "negative_time",
            f"Row {negative[0] + 1} has {fault}, as {len(negative):,} in all do. Mend them, or if that is a code "
            "for missing, list it under `missing` for the column.",
        )
    return Times(values, unit, found.missing_codes, found.notices)


def unit_named(spelling: str | None) -> TimeUnit | None:
    known = units.known(words.fold(spelling or ""))
    return next((unit for unit in get_args(TimeUnit) if known and unit == f"{known.expression}s"), None)


def _durations(found: Quantities) -> Quantities:
    if found.are_dates:
        raise InputError(
            "wrong_kind", f"Column {quote(found.name)} holds dates. Give it as `end`, with a `start`, and no `time`."
        )
    unit = found.unit or unit_of_time_in(found.name)
    return Quantities(found.name, found.values, unit, False, found.missing_codes, found.notices)


def _between(start: Quantities, end: Quantities) -> Quantities:
    for each in (start, end):
        is_a_spreadsheet_count = 10_000 < np.nanmin(each.values) <= np.nanmax(each.values) < 80_000
        if (start.are_dates != end.are_dates and not each.are_dates) or not (each.are_dates or is_a_spreadsheet_count):
            raise InputError(
                "wrong_kind",
                f"`start` and `end` need dates, and {quote(each.name)} holds numbers. Write them as 2021-05-23, or "
                "give the length of follow-up as `time`.",
            )
    codes, notices = [*start.missing_codes, *end.missing_codes], [*start.notices, *end.notices]
    return Quantities(end.name, end.values - start.values, "days", False, codes, notices)


def read_status(table: Table, target: str, meaning_of: Callable[[str], int | None]) -> Integers:
    cells, declared = table.columns[target], set(map(words.key, table.declared_missing.get(target, ())))
    by_text, unnamed = [], {}
    for text, rows in cells.counts().items():
        meaning = NO_OUTCOME if words.key(text) in declared else meaning_of(text)
        if meaning is None and words.is_missing(words.fold(text)):
            meaning = NO_OUTCOME
        if meaning is None and rows:
            unnamed[text] = rows
        by_text.append(meaning or 0)
    if unnamed:
        found = listing((f"{quote(text)} ({rows:,} of the rows)" for text, rows in unnamed.items()), most=12)
        raise InputError(
            "unnamed_status",
            f"Column {quote(target)} holds {found}, whose meaning is not given. Training must name each "
            "value under `event`, `censored` or `competing`. To set such rows aside, list it under `missing` for this "
            "column.",
        )
    return np.array(by_text)[cells.codes]
