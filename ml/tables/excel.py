"""Excel workbooks, xlsx and xls."""

import io
import zipfile
from collections.abc import Iterator, Sequence

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from ml.messages import InputError, Notice, listing, quote, suggestion
from ml.tables.layout import Record, lay_out
from ml.tables.options import ReadOptions
from ml.tables.table import Table
from ml.tables.values import as_text


def read_excel(data: bytes, options: ReadOptions) -> Table:
    try:
        if data.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                options.limits.check_bytes(sum(member.file_size for member in archive.infolist()))
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
            sheet, notices = _choose_sheet(workbook, options.sheet)
            return lay_out(_records(sheet), options, notices)
    except (CalamineError, zipfile.BadZipFile):
        raise InputError(
            "unreadable_file", "The file is not an Excel workbook, or is damaged or protected by a password."
        ) from None


def _choose_sheet(workbook: CalamineWorkbook, wanted: str | None) -> tuple[CalamineSheet, list[Notice]]:
    if wanted is not None:
        if wanted not in workbook.sheet_names:
            hint = suggestion(wanted, workbook.sheet_names)
            raise InputError("unknown_sheet", f"The workbook has no sheet {quote(wanted)}. {hint}")
        return workbook.get_sheet_by_name(wanted, load_merged_cells=False), []
    names = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    for name in names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.height:
            others = listing(quote(other) for other in names if other != name)
            message = f"Sheet {quote(name)} was read. Set `sheet` to read one of {others}."
            return sheet, [Notice(code="sheet_chosen", message=message)] if others else []
    raise InputError("empty_file", "Every sheet of the workbook is empty.")


def _records(sheet: CalamineSheet) -> Iterator[Record]:
    if sheet.height:
        rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
        for line, row in enumerate(rows, start=1):
            yield line, [cell.value if isinstance(cell, CellError) else as_text(cell) for cell in row]
