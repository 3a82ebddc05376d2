"""Placing a file's rows under its header, without ever shifting a cell."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from ml.messages import InputError, Notice
from ml.tables.header import Row, clean_name, column_names, find_header, is_units_row
from ml.tables.options import ReadOptions
from ml.tables.table import Cells, CellsBuilder, Table

Record = tuple[int, Row]  # The line on which a row starts, and its cells.

HEAD_ROWS = 200
BATCH_CELLS = 100_000
_TOTALS = {"total", "totals", "grand total", "sum", "mean", "average", "summe", "gesamt", "合计", "总计"}


def lay_out(records: Iterator[Record], options: ReadOptions, notices: list[Notice]) -> Table:
    head = _read_head(records, options)
    filled = [record for record in head if not _is_blank(record[1])]
    position = find_header([row for _, row in filled], options)
    if position is None:
        header_line, header = 0, [""] * len(filled[0][1])
        message = "The first row looks like a patient, so the columns are numbered. Set `header` to change that."
        notices.append(Notice(code="no_header", message=message))
    else:
        header_line, header = filled[position]
        if position:
            message = f"The header is on line {header_line}. The lines above it were taken as a title."
            notices.append(Notice(code="title_skipped", message=message))
        below = [row for _, row in filled[position + 1 :]]
        if len(below) > 1 and not options.expected_names and is_units_row(below[0], below[1:]):
            header_line = filled[position + 1][0]
            notices.append(
                Notice(code="units_skipped", message=f"Line {header_line} was taken for units, and skipped.")
            )

    lengths = Counter(len(row) for line, row in filled if line > header_line)
    if not lengths:
        raise InputError("no_rows", "The file has a header but no rows.")
    if len(header) > options.limits.max_columns:  # A spreadsheet may pad its rows out to its last column.
        header = header[: max(_used_width(row) for _, row in filled)]
    body = _Body(header, lengths.most_common(1)[0][0], options)
    for line, row in _without_total(chain(head, records), notices):
        if line > header_line:
            body.add(line, row)
    return body.finish(notices, has_header=position is not None)


class _Body:
    def __init__(self, header: Row, usual_length: int, options: ReadOptions) -> None:
        self.named_width = _used_width(header)
        self.width = max(self.named_width, min(len(header), usual_length))
        options.limits.check_shape(0, self.width)
        self.full_header = header
        self.header = header[: self.width]
        self.names = column_names(self.header)
        self.usual_length = usual_length
        self.options = options
        self.builders = [CellsBuilder() for _ in self.header]
        self.batch: list[Row] = []
        self.rows = self.skipped = self.waiting_blanks = 0
        self.faults: dict[int, str] = {}
        self.padded: dict[int, str] = {}  # Rows that fit only once their empty last cells are dropped.

    def add(self, line: int, row: Row) -> None:
        if _is_blank(row) or (row == self.full_header and self.rows):
            self.skipped += 1
            # In a file to score, a row of empty cells keeps its line, so that results line up with the input.
            self.waiting_blanks += bool(self.options.expected_names) and max(len(row), 1) >= self.width
            return
        for _ in range(self.waiting_blanks):
            self._append([""] * self.width)
        self.waiting_blanks = 0
        if len(row) == self.width == self.usual_length:
            self._append(row)
            return
        message = f"Line {line} has {len(row)} cells where {self.width} were expected."
        if len(row) < self.width or not _is_blank(row[self.width :]):
            self._fault(self.rows, message)
            row = [""] * self.width
        elif len(row) != self.usual_length:
            self.padded[self.rows] = message
        self._append(row[: self.width])

    def finish(self, notices: list[Notice], has_header: bool) -> Table:
        self._flush()
        columns = [builder.build() for builder in self.builders]
        # Where the last column has gaps, an odd empty cell at a row's end may be a gap that was shifted.
        if not all(text.strip() for text in columns[(self.named_width or self.width) - 1].distinct):
            for row, message in self.padded.items():
                self._fault(row, message)
        kept: dict[str, Cells] = {
            name: cells
            for name, cell, cells in zip(self.names, self.header, columns, strict=True)
            if clean_name(cell) or not _is_blank(cells.distinct) or self._is_numbered_gap(name, has_header)
        }
        if self.skipped:
            message = f"Blank rows or repeats of the header were skipped: {self.skipped}."
            notices.append(Notice(code="blank_rows", message=message))
        if blank := len(self.full_header) - len(kept):
            message = f"Columns with no name and no values were skipped: {blank}."
            notices.append(Notice(code="blank_columns", message=message))
        return Table(kept, has_header, notices=notices, faults=self.faults)

    def _is_numbered_gap(self, name: str, has_header: bool) -> bool:
        return not has_header and name in self.options.expected_names

    def _fault(self, row: int, message: str) -> None:
        if not self.options.expected_names:
            raise InputError("ragged_row", f"{message} Look for a missing cell or an unquoted separator.")
        self.faults[row] = message

    def _append(self, row: Row) -> None:
        self.batch.append(row)
        self.rows += 1
        if len(self.batch) * self.width >= BATCH_CELLS:
            self._flush()

    def _flush(self) -> None:
        self.options.limits.check_shape(self.rows, self.width)
        for builder, texts in zip(self.builders, zip(*self.batch, strict=True), strict=False):
            builder.extend(texts)
        self.batch.clear()


def _without_total(records: Iterator[Record], notices: list[Notice]) -> Iterator[Record]:
    """Drop the last row if it is a spreadsheet's line of totals."""
    held: list[Record] = []  # A row that may be that line, and the blank rows after it.
    is_a_value = False
    for record in records:
        first = next(filter(str.strip, record[1]), "")
        if first or len(held) > HEAD_ROWS:
            is_a_value |= bool(held)  # It stood above the last row too.
            yield from held
            held.clear()
        # "Total" may also be a kind of operation. A line of totals has only numbers besides.
        if held or (
            first.strip(" :").lower() in _TOTALS and sum(any(map(str.isalpha, cell)) for cell in record[1]) == 1
        ):
            held.append(record)
        else:
            yield record
    if is_a_value:
        yield from held
    elif held:
        notices.append(Notice(code="total_skipped", message=f"Line {held[0][0]} was taken for totals, and skipped."))


def _read_head(records: Iterator[Record], options: ReadOptions) -> list[Record]:
    head: list[Record] = []
    filled = 0
    for record in islice(records, options.limits.max_rows + HEAD_ROWS):
        if not _is_blank(record[1]):
            options.limits.check_shape(0, _used_width(record[1]))
            filled += 1
        if filled:
            head.append(record)
        if filled == HEAD_ROWS:
            break
    if not head:
        raise InputError("empty_file", "The file is empty.")
    return head


def _is_blank(row: Row) -> bool:
    return not any(map(str.strip, row))


def _used_width(row: Row) -> int:
    return next((width for width in range(len(row), 0, -1) if row[width - 1].strip()), 0)
