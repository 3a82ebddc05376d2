"""Reading a file of outcomes, and making a table of kept predictions. Services run this through `isolation`."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from app.datasets.work import Upload
from ml.cells.values import as_text
from ml.cohort.schema import Schema
from ml.columns.features import NumberFeature
from ml.columns.profiling import profile_table
from ml.evaluation.external import ValidationSpec
from ml.evaluation.population import Characteristic
from ml.messages import InputError
from ml.monitoring.late_outcomes import (
    REFERENCE,
    Reported,
    check_columns,
    doubts_about,
    labels_of,
    read_outcomes,
    with_plain_dates,
)
from ml.outcomes.base import Outcome
from ml.tables.header import clean_name
from ml.tables.options import ReadOptions
from ml.tables.reading import read_table
from ml.tables.table import Cells, Table

IN_USE = "reference_in_use"  # A column that marks the rows that came from kept predictions.

Joined = tuple[str, Mapping[str, Any], Mapping[str, str]]  # A reference, its inputs and its outcome's cells.


class Trained(NamedTuple):
    """What a version knows of its outcome."""

    outcome: Outcome
    reading: ValidationSpec
    population: list[Characteristic]


class Outcomes(NamedTuple):
    reported: dict[str, Reported]  # By reference.
    labels: dict[str, list[bytes | None]]  # For each version, each line's, unless it has no outcome.
    doubts: list[str]


def read(data: bytes, options: ReadOptions, versions: Mapping[str, Trained]) -> Outcomes:
    """The doubts are those of the last version, which is the newest."""
    names = frozenset([REFERENCE, *(name for each in versions.values() for name in each.outcome.columns)])
    table, labels = read_table(data, replace(options, expected_names=names)), {}
    if table.faults:
        raise InputError("ragged_row", next(iter(table.faults.values())))
    for version_id, (outcome, reading, population) in versions.items():
        check_columns(table, outcome)
        own = labels_of(table, outcome, reading)
        reported = read_outcomes(with_plain_dates(table, outcome, reading.columns), outcome)
        is_known = outcome.strata(own) >= 0
        labels[version_id] = [
            own[[row]].astype("<f8").tobytes() if is_known[row] else None for row in range(table.rows)
        ]
        doubts = doubts_about(outcome, own[is_known], population)
    return Outcomes(reported, labels, doubts)


def as_table(schema: Schema, joined: Sequence[Joined], earlier: bytes | None, reading: ValidationSpec) -> Upload:
    """After the rows of an earlier table, if one is given, less those that it had of these same references."""
    first = with_plain_dates(Table.from_bytes(earlier), schema.outcome, reading.columns) if earlier else None
    spellers = {each.name: each.as_cell for each in schema.features if isinstance(each, NumberFeature)}
    key = next(iter(schema.grouped_by or schema.identifiers), REFERENCE)
    rows = [
        {clean_name(name): spellers.get(clean_name(name), as_text)(value) for name, value in inputs.items()}
        | dict(outcome)
        | {key: reference, IN_USE: reference}
        for reference, inputs, outcome in joined
    ]
    needed = [key, *(feature.name for feature in schema.features), *schema.outcome.columns]
    others = [name for row in rows for name in row if name != IN_USE]
    names = list(dict.fromkeys([*first.columns, IN_USE] if first else [*needed, *others]))
    earlier_cells = first.columns if first else {}
    marks, renewed = earlier_cells.get(IN_USE), {reference for reference, _, _ in joined}
    staying = [row for row in range(first.rows if first else 0) if marks is None or marks[row] not in renewed]
    columns = {}
    for name in names:
        before = [earlier_cells[name][row] if name in earlier_cells else "" for row in staying]
        columns[name] = Cells.of([*before, *(row.get(name, "") for row in rows)])
    table = replace(first, columns=columns) if first else Table(columns)
    return Upload(table.to_bytes(), profile_table(table), hashlib.sha256(table.to_csv()).hexdigest(), False)
