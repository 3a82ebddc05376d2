"""Workbooks: xlsx, xls, xlsb and ods."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from functools import partial
from posixpath import join

from lxml import etree
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from ml.cells.values import as_text
from ml.messages import InputError, quote
from ml.tables.options import ReadOptions
from ml.tables.rows import Merge, Record
from ml.tables.sheets import Sheet, choose_sheet, read_sheet
from ml.tables.table import Table

_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")


def read_excel(data: bytes, options: ReadOptions) -> Table:
    try:
        if data.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                options.limits.check_bytes(sum(member.file_size for member in archive.infolist()))
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
            sheets = [each for each in workbook.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
            names = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
            hidden = [each.name for each in sheets if each.name not in names]
            sheet, notices = choose_sheet(names, partial(_open, workbook), options, hidden)
            _check_formulas(data, sheet.name)
            return read_sheet(sheet, names, notices, options)
    except (CalamineError, zipfile.BadZipFile, etree.XMLSyntaxError):
        raise InputError(
            "unreadable_file", "The file is not an Excel workbook, or is damaged or protected by a password."
        ) from None


def _open(workbook: CalamineWorkbook, name: str) -> Sheet:
    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        spans = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # It is ods.
        sheet, spans = workbook.get_sheet_by_name(name, load_merged_cells=False), []
    first_column = sheet.start[1] if sheet.start else 0  # Rows come without the empty columns before it.
    merges = [
        Merge(range(top + 1, bottom + 2), range(left - first_column, right - first_column + 1))
        for (top, left), (bottom, right) in spans
    ]
    return Sheet(name, partial(_records, sheet), merges)


def _records(sheet: CalamineSheet) -> Iterator[Record]:
    if sheet.height:
        rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
        for line, row in enumerate(rows, start=1):
            yield line, [cell.value if isinstance(cell, CellError) else as_text(cell) for cell in row]


def _check_formulas(data: bytes, name: str) -> None:
    """A program that writes a formula leaves its value empty, or 0, for Excel to work out."""
    if not data.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        try:
            workbook = etree.fromstring(archive.read("xl/workbook.xml"))
            cells = archive.read(_part_of_sheet(archive, workbook, name))
        except KeyError:  # It is xlsb or ods.
            return
    if not _FORMULA.search(cells):
        return
    empty, values, first = None, set(), None
    for _, cell in etree.iterparse(io.BytesIO(cells), tag="{*}c"):
        if cell.find("{*}f") is not None:
            first = first or cell.get("r")
            values.add(value := cell.findtext("{*}v"))
            if not value and cell.get("t") not in ("str", "inlineStr"):
                empty = empty or cell.get("r")
        cell.clear()
    is_unworked = any(each.get("fullCalcOnLoad") in ("1", "true") for each in workbook.iter("{*}calcPr"))
    if empty or (is_unworked and values == {"0"}):
        raise InputError(
            "formula_without_value",
            f"Cell {empty or first} of sheet {quote(name)} is a formula whose value was never worked out. Open the "
            "workbook in Excel and save it.",
        )


def _part_of_sheet(archive: zipfile.ZipFile, workbook: etree._Element, name: str) -> str:
    sheet = {each.get("name"): each for each in workbook.iter("{*}sheet")}[name]
    link = next(value for attribute, value in sheet.items() if attribute.endswith("}id"))
    links = etree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    return join("xl", {each.get("Id"): each.get("Target", "") for each in links}[link]).lstrip("/")
