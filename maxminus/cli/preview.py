"""Showing how a file is read, with no service."""

from pydantic import TypeAdapter, ValidationError
from rich import box
from rich.table import Table
from rich.text import Text

from maxminus import File
from maxminus.cli.display import console, show_notices
from maxminus.client.jobs import printable
from ml.cohort.corrections import read_corrected
from ml.columns.preview import first_rows
from ml.columns.profiling import ColumnOverride, ColumnProfile, profile_table
from ml.messages import ExplainedError, listing
from ml.tables.options import ReadOptions
from ml.tables.reading import read_table


def show_preview(file: File, corrections: str) -> None:
    try:
        overrides = TypeAdapter(dict[str, ColumnOverride]).validate_json(corrections)
    except ValidationError as error:
        reason = error.errors()[0]["msg"]
        raise ExplainedError("invalid_request", f"--columns must be like a job's `columns`. {reason}.") from None
    table = read_table(file.read(), ReadOptions(**file.reading))
    columns, notices = read_corrected(table, overrides)
    profile, rows = profile_table(table, columns), first_rows(table, columns)

    console.print(f"Read {profile.rows:,} rows and {len(columns)} columns.")
    shown = Table("Column", "Kind", "Values", "Missing", "First rows", box=box.SIMPLE_HEAD)
    for position, column in enumerate(profile.columns):
        first = " | ".join(row[position] or "–" for row in rows[:3])
        cells = (column.name, column.kind, _values(column), f"{column.missing:,}", first)
        shown.add_row(*(Text(printable(cell)) for cell in cells))
    console.print(shown)
    show_notices((notice.model_dump() for notice in (*notices, *profile.notices)), style="dim")


def _values(column: ColumnProfile) -> str:
    ranges = (
        [(column.min, column.max)] if column.min is not None else [(part.min, part.max) for part in column.parts or ()]
    )
    numbers = " over ".join(f"{low:g} to {high:g}" for low, high in ranges)
    return listing(filter(None, [f"{numbers} {column.unit or ''}".strip(), *(column.categories or ())]), most=6)
