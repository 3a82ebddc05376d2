"""A file's rows, before they are placed under a header."""

from typing import NamedTuple

Row = list[str]
Record = tuple[int, Row]  # The line on which a row starts, from 1, and its cells.


class Merge(NamedTuple):
    """Cells that a sheet shows as one. Only the first holds the text."""

    lines: range
    positions: range


def is_blank(row: Row) -> bool:
    return not any(map(str.strip, row))


def used_width(row: Row) -> int:
    return next((width for width in range(len(row), 0, -1) if row[width - 1].strip()), 0)


def cell_at(row: Row, position: int) -> str:
    return row[position].strip() if position < len(row) else ""
