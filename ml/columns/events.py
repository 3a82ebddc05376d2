"""REDCap's long export, where a participant's fields are spread over the rows of several events."""

import re
from collections.abc import Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import numpy as np

from ml.cells import units, words
from ml.columns.bookkeeping import EVENT, INSTRUMENT, is_redcap, tool_part
from ml.columns.names import name_words
from ml.columns.withheld import FEWEST_PATIENTS
from ml.messages import InputError, Notice, listing, quote
from ml.tables.table import Cells, Table
from ml.types import Flags, Integers

Uncollected = dict[str, list[str]]  # For each event, the columns that it never collects.

# Only a name that says nothing else: postpartum_week_6 comes after week_36.
_BASELINE = re.compile(r"baseline( visit)?|基线")
_TIMED = re.compile(
    r"(?:(?:follow ?up|fu|visit) )?(?:([a-z]+) ?([0-9]+)|([0-9]+) ?([a-z]+))(?: (?:follow ?up|fu|visit))?"
)


def find_uncollected(table: Table, outcome: str | None) -> Uncollected:
    """Never the outcome, which belongs to the row where it stands."""
    events = _events(table)
    if events is None:
        return {}
    uncollected: Uncollected = {event: [] for event in events.distinct}
    for name, cells in table.columns.items():
        if name != outcome and tool_part(table, name) is None:
            is_collected = np.bincount(events.codes, _is_written(cells), len(events.distinct)) > 0
            for position in np.flatnonzero(~is_collected & is_collected.any()):
                uncollected[events.distinct[position]].append(name)
    return uncollected


def of_many_participants(table: Table, uncollected: Uncollected) -> Uncollected:
    """What a model may keep, since an event's name is a cell's text."""
    events, participants = _events(table), next(iter(table.columns.values()))
    if events is None:
        return {}
    counts = np.bincount(np.unique(np.column_stack([events.codes, participants.codes]), axis=0)[:, 0])
    return {
        name: uncollected[name] for name, count in zip(events.distinct, counts, strict=True) if count >= FEWEST_PATIENTS
    }


def carried_forward(table: Table, uncollected: Mapping[str, list[str]]) -> Table:
    """Each field that a row's event never collects takes the participant's latest earlier value."""
    events = _events(table)
    if events is None or not any(uncollected.values()):
        return table
    participants = next(iter(table.columns.values())).mapped(words.key)
    owners = participants.codes.astype(np.int64)
    owners = np.where(_is_written(participants), owners, -1 - np.arange(table.rows))
    order = np.lexsort((_ranks(table, owners), owners))
    columns = dict(table.columns)
    for name in {name for names in uncollected.values() for name in names} & columns.keys():
        cells = columns[name]
        is_written = _is_written(cells)
        latest = np.maximum.accumulate(np.where(is_written[order], np.arange(table.rows), -1))
        source = np.empty(table.rows, np.int64)
        source[order] = np.where((latest >= 0) & (owners[order][latest] == owners[order]), order[latest], order)
        is_lacking = np.array([name in uncollected.get(event, ()) for event in events.distinct])[events.codes]
        columns[name] = Cells(cells.distinct, np.where(is_lacking & ~is_written, cells.codes[source], cells.codes))
    return replace(table, columns=columns)


def notices_of(uncollected: Uncollected) -> list[Notice]:
    names = list(dict.fromkeys(name for names in uncollected.values() for name in names))
    message = (
        f"Some events never collect {listing(map(quote, names))}. In their rows, a model goes by the participant's "
        "latest earlier value, and never a later one. The outcome stays in its own row."
    )
    return [Notice(code="carried_forward", message=message)] if names else []


def _column(table: Table, names: tuple[str, ...]) -> Cells | None:
    return next((table.columns[name] for name in names if name in table.columns), None)


def _events(table: Table) -> Cells | None:
    """A repeating instrument's rows count as an event of their own."""
    parts = [cells for names in (EVENT, INSTRUMENT) if (cells := _column(table, names))]
    if not parts or not is_redcap(table):
        return None
    return Cells.of(" / ".join(cells[row].strip() for cells in parts) for row in range(table.rows))


def _is_written(cells: Cells) -> Flags:
    return np.array([not words.is_missing(words.fold(text)) for text in cells.distinct])[cells.codes]


def _ranks(table: Table, owners: Integers) -> Integers:
    """Of each row's event in time. REDCap exports them in order, but the file may have been sorted since."""
    events = _column(table, EVENT)
    if events is None:
        return np.zeros(table.rows, np.int64)
    days = [_day_of(event) for event in events.distinct]
    earlier: dict[int, set[int]] = {
        at: {other for other, day in enumerate(days) if day is not None and own is not None and day < own}
        for at, own in enumerate(days)
    }
    order = np.argsort(owners, kind="stable")
    steps = zip(pairwise(owners[order].tolist()), pairwise(events.codes[order].tolist()), strict=True)
    for before, after in {step for (one, other), step in steps if one == other}:
        is_named = None not in (days[before], days[after]) and days[before] != days[after]
        if before != after and not is_named:
            earlier[after].add(before)
    try:
        in_time = list(TopologicalSorter(earlier).static_order())
    except CycleError:
        raise InputError(
            "events_out_of_order",
            "Participants' events stand in different orders, so it is not clear which came first. Sort each "
            "participant's rows by time, as REDCap exports them.",
        ) from None
    return np.argsort(in_time)[events.codes]


def _day_of(event: str) -> float | None:
    """As far as its name says, such as baseline_arm_1 or 6 months."""
    name = re.sub(r" ?\barm [0-9]+.*", "", name_words(event))
    if _BASELINE.fullmatch(name):
        return 0.0
    timed = _TIMED.fullmatch(name)
    if timed and units.is_time(unit := timed[1] or timed[4]):
        return units.convert(float(timed[2] or timed[3]), unit, "days")
    return None
