"""Reading and previewing a whole table. Services run this through `isolation`."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace

from app.reports import plots_of_models
from app.reports.canvas import Plot
from ml.cohort.corrections import read_corrected
from ml.cohort.proposal import Proposal, propose
from ml.cohort.spec import CohortSpec
from ml.columns.preview import first_rows, missing_by_band
from ml.columns.profiling import ColumnOverride, TableProfile, profile_table
from ml.messages import InputError
from ml.tables.options import ReadOptions
from ml.tables.reading import read_table
from ml.tables.table import Table

_MAPPED_COLUMNS = 40


@dataclass(frozen=True)
class Upload:
    table: bytes
    profile: TableProfile
    sha256: str
    needs_file: bool  # Whether the table leaves out, or may have misread, anything of the file.


def read_upload(data: bytes, options: ReadOptions) -> Upload:
    table = read_table(data, options)
    return Upload(
        table.to_bytes(),
        profile_table(table),
        hashlib.sha256(data).hexdigest(),
        bool(table.notices or table.origin.sheets[1:] or table.origin.encoding),
    )


def as_file(stored: bytes, options: ReadOptions) -> bytes:
    """In place of a file that was not kept."""
    table = Table.from_bytes(stored)
    if options.sheet or options.encoding or table.declared_missing:
        raise InputError("file_not_kept", "Only this table's cells were kept, and not its file. Upload it again.")
    return table.to_csv()


@dataclass(frozen=True)
class Preview:
    profile: TableProfile
    first_rows: list[list[str | None]]
    missing_map: Plot | None
    mapped: int  # Columns.


def preview(stored: bytes, corrections: Mapping[str, ColumnOverride], *, with_map: bool) -> Preview:
    table = Table.from_bytes(stored)
    columns, notices = read_corrected(table, corrections)
    profile = profile_table(replace(table, notices=notices), columns)
    gappiest = sorted((each for each in profile.columns if each.missing), key=lambda each: -each.missing)
    mapped = {each.name: columns[each.name] for each in gappiest[:_MAPPED_COLUMNS]} if with_map else {}
    missing_map = (
        plots_of_models.missing_map(list(mapped), missing_by_band(table, mapped), table.rows) if mapped else None
    )
    return Preview(profile, first_rows(table, columns), missing_map, len(mapped))


def propose_outcome(stored: bytes, spec: CohortSpec) -> Proposal:
    return propose(Table.from_bytes(stored), spec)
