"""HTML tables and Excel 2003's XML, both of which record systems save under the name of a workbook."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lxml import etree

from ml.cells import numbers
from ml.limits import Limits
from ml.messages import InputError
from ml.tables.options import ReadOptions
from ml.tables.rows import Merge, Record, Row
from ml.tables.sheets import Sheet, choose_sheet, read_sheet
from ml.tables.table import Table

START = re.compile(r"<(\?xml|!doctype|!--|(html|head|meta|style|body|div|table|workbook|h[1-3]|p)[\s>])", re.IGNORECASE)

_RAISED = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")
_OFFICE = "{urn:schemas-microsoft-com:office:spreadsheet}"


class _Cell(NamedTuple):
    text: str
    across: int
    down: int
    position: int | None = None


def read_markup(text: str, options: ReadOptions) -> Table:
    is_workbook = _OFFICE[1:-1] in text[:5_000] and "Workbook" in text[:5_000] and "<html" not in text[:5_000].lower()
    parser = (
        etree.XMLParser(encoding="utf-8", resolve_entities=False) if is_workbook else etree.HTMLParser(encoding="utf-8")
    )
    try:
        root = etree.fromstring(text.lstrip().encode(), parser)
    except etree.XMLSyntaxError:
        raise InputError("unreadable_file", "The XML workbook is damaged or cut short.") from None
    if any(error.level == etree.ErrorLevels.FATAL for error in parser.error_log):
        raise InputError("unreadable_file", "The page is damaged, or nested too deeply to be read whole.")
    if is_workbook:
        tables = {each.get(_OFFICE + "Name", ""): _office_rows(each) for each in root.iter(_OFFICE + "Worksheet")}
    else:
        # A table that holds another only lays the page out.
        inner = [] if root is None else [each for each in root.iter("table") if each.find(".//table") is None]
        tables = {f"table {number}": _html_rows(each) for number, each in enumerate(inner, start=1)}
    if not tables:
        raise InputError("unreadable_file", "This is a web page or an XML file with no table in it. Save it as CSV.")
    sheet, notices = choose_sheet(list(tables), lambda name: _placed(name, tables[name], options.limits), options)
    return read_sheet(sheet, list(tables), notices, options)


def _html_rows(table: etree._Element) -> Iterator[tuple[int | None, list[_Cell]]]:
    etree.strip_elements(table, "script", "style", with_tail=False)
    for part in table.iter("br", "p", "li", "div"):
        part.tail = "\u2028" + (part.tail or "")
    for raised in table.iter("sup"):  # Or 10 cubed would be 103.
        text = "".join(raised.itertext()).translate(_RAISED)
        raised.clear(keep_tail=True)
        raised.text = text
    for row in table.iter("tr"):
        yield (
            None,
            [
                _Cell(_html_text(cell), _count(cell.get("colspan"), 1), _count(cell.get("rowspan"), 1))
                for cell in row.iter("td", "th")
            ],
        )


def _html_text(cell: etree._Element) -> str:
    """The source's own line breaks are spaces. Those that the page shows stay."""
    lines = (" ".join(line.split()) for line in "".join(cell.itertext()).split("\u2028"))
    return "\n".join(line for line in lines if line)


def _office_rows(sheet: etree._Element) -> Iterator[tuple[int | None, list[_Cell]]]:
    for row in sheet.iter(_OFFICE + "Row"):
        cells = []
        for cell in row.iter(_OFFICE + "Cell"):
            data = cell.find(_OFFICE + "Data")
            if data is None and cell.get(_OFFICE + "Formula"):
                raise InputError(
                    "formula_without_value",
                    "A formula's value was never worked out. Open the workbook in Excel and save it.",
                )
            across, down, place = (
                _count(cell.get(_OFFICE + name), 0) for name in ("MergeAcross", "MergeDown", "Index")
            )
            cells.append(_Cell(_office_text(data), across + 1, down + 1, place - 1 if place else None))
        yield _count(row.get(_OFFICE + "Index"), 0) or None, cells


def _office_text(data: etree._Element | None) -> str:
    text = "" if data is None else "".join(data.itertext())
    is_number = data is not None and data.get(_OFFICE + "Type") == "Number"
    return numbers.unmistakable(text) if is_number else text


def _count(text: str | None, default: int) -> int:
    return max(int(text), default) if text and text.isdecimal() and len(text) < 8 else default


def _placed(name: str, rows: Iterable[tuple[int | None, list[_Cell]]], limits: Limits) -> Sheet:
    """A cell that spans others leaves them out of the markup."""
    records: list[Record] = []
    merges = []
    taken_until: dict[int, int] = {}  # For a position, the last line that a cell from above covers.
    line = 0
    for stated_line, cells in rows:
        line = stated_line or line + 1
        row: Row = []
        for cell in cells:
            position = max(cell.position or 0, len(row))
            while taken_until.get(position, 0) >= line:
                position += 1
            limits.check_shape(len(records), position + cell.across)
            row += [""] * (position - len(row)) + [cell.text] + [""] * (cell.across - 1)
            if cell.across > 1 or cell.down > 1:
                merges.append(Merge(range(line, line + cell.down), range(position, position + cell.across)))
                taken_until |= dict.fromkeys(merges[-1].positions, line + cell.down - 1)
        records.append((line, row))
    width = max((len(row) for _, row in records), default=0)
    limits.check_bytes(len(records) * width)
    padded = [(line, row + [""] * (width - len(row))) for line, row in records]
    return Sheet(name, lambda: iter(padded), merges)
