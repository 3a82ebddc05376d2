"""Choosing among a workbook's sheets, or a page's tables."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from ml.messages import InputError, Notice, listing, quote, suggestion
from ml.tables.header import clean_name
from ml.tables.layout import lay_out
from ml.tables.options import ReadOptions
from ml.tables.rows import Merge, Record, Row, is_blank
from ml.tables.table import Table

_ROWS_LOOKED_AT = 2_000
_ROWS_OF_A_TABLE = 30  # A cover has fewer.


@dataclass
class Sheet:
    name: str
    records: Callable[[], Iterator[Record]]
    merges: Sequence[Merge] = ()

    @cached_property
    def head(self) -> list[Row]:
        return [row for _, row in islice(self.records(), _ROWS_LOOKED_AT) if not is_blank(row)]

    @cached_property
    def size(self) -> int:
        """How many of its first rows have more than a line of text."""
        return sum(sum(bool(cell.strip()) for cell in row) > 1 for row in self.head)


def choose_sheet(
    names: Sequence[str], open_sheet: Callable[[str], Sheet], options: ReadOptions, hidden: Sequence[str] = ()
) -> tuple[Sheet, list[Notice]]:
    if options.sheet is not None:
        if options.sheet not in (*names, *hidden):
            hint = suggestion(options.sheet, [*names, *hidden])
            raise InputError("unknown_sheet", f"The file has no sheet {quote(options.sheet)}. {hint}")
        return open_sheet(options.sheet), []
    filled = [sheet for sheet in map(open_sheet, names) if sheet.head]
    if not filled:
        raise InputError("empty_file", "Every sheet of the file is empty.")
    tables = _with_tables(filled, options)
    message = f"Sheet {quote(tables[0].name)} was read."
    if len(tables) > 1:
        others = listing(quote(sheet.name) for sheet in tables[1:])
        message += f" There is also a table in {others}, whose rows are not included. Set `sheet` to choose."
    else:
        message += f" Set `sheet` to read one of {listing(quote(name) for name in names if name != tables[0].name)}."
    return tables[0], [Notice(code="sheet_chosen", message=message)] if len(names) > 1 else []


def read_sheet(sheet: Sheet, names: Sequence[str], notices: list[Notice], options: ReadOptions) -> Table:
    table = lay_out(sheet.records(), options, sheet.merges)
    table.notices[:0] = notices
    return table.found(sheet=sheet.name, sheets=list(names))


def _with_tables(sheets: list[Sheet], options: ReadOptions) -> list[Sheet]:
    if len(sheets) == 1:
        return sheets
    if named := [
        sheet for sheet in sheets if any(len(options.expected_names.intersection(row)) > 1 for row in sheet.head[:30])
    ]:
        return named
    rest = [sheet for sheet in sheets if not any(_is_codebook(sheet, other) for other in sheets)] or sheets
    largest = max(sheet.size for sheet in rest)
    return [sheet for sheet in rest if sheet.size >= min(_ROWS_OF_A_TABLE, largest / 2)]


def _is_codebook(sheet: Sheet, other: Sheet) -> bool:
    """Whether one of its first columns lists the other sheet's names."""
    if sheet is other:
        return False
    names = max(other.head[:5], key=lambda row: sum(any(map(str.isalpha, cell)) for cell in row))
    wanted = {clean_name(cell) for cell in names} - {""}
    columns = ({clean_name(row[at]) for row in sheet.head if at < len(row)} for at in range(3))
    return len(wanted) > 2 and any(len(column & wanted) > max(len(wanted) / 2, 2) for column in columns)
