"""Reading a file of outcomes, and making a table of kept predictions. Services run this through `isolation`."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from app.datasets.work import Upload
from ml.cells.values import as_text
from ml.cohort.schema import Schema
from ml.columns.profiling import profile_table
from ml.evaluation.external import ValidationSpec
from ml.messages import InputError
from ml.monitoring.late_outcomes import REFERENCE, Reported, labels_of, read_outcomes
from ml.outcomes.base import Outcome
from ml.tables.header import clean_name
from ml.tables.options import ReadOptions
from ml.tables.reading import read_table
from ml.tables.table import Cells, Table

Joined = tuple[str, Mapping[str, Any], Mapping[str, str]]  # A reference, its inputs and its outcome's cells.


def read(
    data: bytes, options: ReadOptions, versions: Mapping[str, tuple[Outcome, ValidationSpec]]
) -> tuple[dict[str, Reported], dict[str, list[bytes | None]]]:
    """The file's lines by reference, and for each version each line's label, unless it has no outcome."""
    names = frozenset([REFERENCE, *(name for outcome, _ in versions.values() for name in outcome.columns)])
    table, labels = read_table(data, replace(options, expected_names=names)), {}
    if table.faults:
        raise InputError("ragged_row", next(iter(table.faults.values())))
    for version_id, (outcome, reading) in versions.items():
        reported = read_outcomes(table, outcome)
        own = labels_of(table, outcome, reading)
        is_known = outcome.strata(own) >= 0
        labels[version_id] = [
            own[[row]].astype("<f8").tobytes() if is_known[row] else None for row in range(table.rows)
        ]
    return reported, labels


def as_table(schema: Schema, joined: Sequence[Joined], earlier: bytes | None) -> Upload:
    """After the rows of an earlier table, if one is given."""
    first = Table.from_bytes(earlier) if earlier else None
    key = next(iter(schema.grouped_by or schema.identifiers), REFERENCE)
    rows = [
        {clean_name(name): as_text(value) for name, value in inputs.items()} | dict(outcome) | {key: reference}
        for reference, inputs, outcome in joined
    ]
    needed = [key, *(feature.name for feature in schema.features), *schema.outcome.columns]
    names = list(first.columns) if first else list(dict.fromkeys([*needed, *(name for row in rows for name in row)]))
    columns = {}
    for name in names:
        before = [first.columns[name][row] for row in range(first.rows)] if first else []
        columns[name] = Cells.of([*before, *(row.get(name, "") for row in rows)])
    table = replace(first, columns=columns) if first else Table(columns)
    return Upload(table.to_bytes(), profile_table(table), hashlib.sha256(table.to_csv()).hexdigest(), False)
