"""Patients as values, from a request or a table. Either way a cell means what its feature's `read` says."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ml.cells.values import as_text
from ml.cohort.schema import Schema
from ml.columns import events
from ml.columns.features import NumberFeature
from ml.columns.features.base import Reading
from ml.messages import InputError, Notice, quote, suggestion
from ml.tables.header import clean_name
from ml.tables.table import Table
from ml.types import Floats

NOTHING_KNOWN = "Every feature is missing or unknown, so there is nothing to predict from."


@dataclass
class Inputs:
    values: Floats  # (rows, variables), NaN where missing
    warnings: defaultdict[int, list[Notice]] = field(default_factory=lambda: defaultdict(list))
    errors: dict[int, str] = field(default_factory=dict)
    unreadable: Counter[str] = field(default_factory=Counter)  # Rows, by feature.

    def note(self, row: int, column: str, reading: Reading) -> None:
        if reading.error:
            self.unreadable[column] += 1
            self.errors.setdefault(row, f"Field {quote(column)}: {reading.error}.")
        elif reading.warning:
            self.warnings[row].append(Notice(code=reading.warning[0], column=column, message=reading.warning[1]))


def read_patients(schema: Schema, patients: Sequence[Mapping[str, object]], *, may_be_empty: bool = False) -> Inputs:
    """One unreadable value refuses them all."""
    inputs = Inputs(np.empty((len(patients), len(schema.variables))))
    for row, given in enumerate(patients):
        patient = {clean_name(name): value for name, value in given.items()}
        if len(patient) < len(given):
            raise InputError("duplicate_field", f"Patient {row + 1} has two fields that differ only in spacing.")
        _check_names(schema, patient, f"Patient {row + 1} has a field")
        for feature, span in zip(schema.features, schema.spans, strict=True):
            value = patient.get(feature.name)
            if type(feature) is NumberFeature and feature.is_plain(value):
                inputs.values[row, span.start] = value
                continue
            items = value if isinstance(value, list) and feature.kind == "choices" else [value]
            if all(map(_is_a_cell, items)):
                reading = feature.read(as_text(value))
            else:
                reading = Reading(error="the value must be a finite number, a boolean, text or null")
            inputs.values[row, span] = reading.values or np.nan
            inputs.note(row, feature.name, reading)
        if row in inputs.errors:
            raise InputError("unreadable_value", f"Patient {row + 1}. {inputs.errors[row]}")
        if not may_be_empty and np.isnan(inputs.values[row]).all():
            raise InputError("no_values", f"Patient {row + 1}. {NOTHING_KNOWN}")
    return inputs


def _is_a_cell(value: object) -> bool:
    return math.isfinite(value) if isinstance(value, float) else not isinstance(value, list | dict)


def with_earlier_values(schema: Schema, table: Table) -> Table:
    """For a long export. Training says what an event collects, since a small file may lack a field by chance."""
    if schema.outcome.trained_under == 1:
        return table
    return events.carried_forward(table, events.find_uncollected(table, schema.outcome.target) | schema.uncollected)


def read_rows(schema: Schema, table: Table, start: int = 0, stop: int | None = None) -> Inputs:
    """A span of a table's rows. An unreadable value spoils its own row only."""
    rows = range(table.rows)[start:stop]
    inputs = Inputs(np.full((len(rows), len(schema.variables)), np.nan))
    inputs.errors |= {row - start: table.faults[row] for row in rows if row in table.faults}
    for feature, span in zip(schema.features, schema.spans, strict=True):
        if (cells := table.columns.get(feature.name)) is None:
            continue
        declared, unit = table.declared_missing.get(feature.name, ()), table.units.get(feature.name)
        used, codes = np.unique(cells.codes[start:stop], return_inverse=True)
        texts = [cells.distinct[code] for code in used.tolist()]
        values, noteworthy = feature.read_all(
            ["" if text in declared else text for text in texts] if declared else texts, unit
        )
        inputs.values[:, span] = values[codes]
        for row in np.flatnonzero(np.isin(codes, list(noteworthy))).tolist():
            inputs.note(row, feature.name, noteworthy[codes[row]])
    return inputs


def joined(parts: Sequence[Inputs]) -> Inputs:
    """Several requests' readable patients as one batch."""
    whole, start = Inputs(np.vstack([part.values for part in parts])), 0
    for part in parts:
        whole.warnings.update({start + row: notices for row, notices in part.warnings.items()})
        start += len(part.values)
    return whole


def _check_names(schema: Schema, names: Iterable[str], subject: str) -> None:
    """A misspelt feature would otherwise be imputed, and give a plausible wrong number."""
    for name in names:
        if name not in schema.known_names:
            hint = suggestion(name, [feature.name for feature in schema.features])
            raise InputError("unknown_field", f"{subject} {quote(name)}, which the model does not know. {hint}")
