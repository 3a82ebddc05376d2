"""A table as a job would read it, for a user to look over."""

from collections.abc import Mapping

import numpy as np

from ml.cells import words
from ml.columns.profiling import Column
from ml.tables.table import Cells, Table
from ml.types import Flags, Floats

ROWS = 10
_MOST_CHARACTERS = 200


def first_rows(table: Table, columns: Mapping[str, Column]) -> list[list[str | None]]:
    """Each cell as it was read, or None where it is missing."""
    return [
        [_as_read(table, name, column, table.columns[name][row]) for name, column in columns.items()]
        for row in range(min(table.rows, ROWS))
    ]


def missing_by_band(table: Table, columns: Mapping[str, Column], bands: int = 400) -> Floats:
    """(columns, bands): the share of cells that are missing, in bands of neighbouring rows."""
    gaps = (_is_missing(table, name, column, table.columns[name]) for name, column in columns.items())
    return np.array([[band.mean() for band in np.array_split(each, min(bands, table.rows))] for each in gaps])


def _as_read(table: Table, name: str, column: Column, text: str) -> str | None:
    if column.feature:
        values = column.feature.read(text).values
        return column.feature.spell(values)[:_MOST_CHARACTERS] if values else None
    is_missing = words.is_missing(words.fold(text)) or text in table.declared_missing.get(name, ())
    return None if is_missing else words.as_spelt(text)[:_MOST_CHARACTERS]


def _is_missing(table: Table, name: str, column: Column, cells: Cells) -> Flags:
    return np.array([_as_read(table, name, column, text) is None for text in cells.distinct])[cells.codes]
