"""Placing a file's rows under its header, without ever shifting a cell."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from ml.messages import InputError, Notice
from ml.tables.footers import without_footer
from ml.tables.header import clean_name, find_header, name_columns
from ml.tables.heading import Heading, read_heading
from ml.tables.options import ReadOptions
from ml.tables.rows import Merge, Record, Row, cell_at, is_blank, used_width
from ml.tables.table import CellsBuilder, Table

HEAD_ROWS = 200
BATCH_CELLS = 10_000  # Few enough to stay in the processor's cache.


def lay_out(records: Iterator[Record], options: ReadOptions, merges: Sequence[Merge] = ()) -> Table:
    head = _read_head(records, options)
    filled = [record for record in head if not is_blank(record[1])]
    position = _header_position(filled, options)
    table = Table({}, has_header=position is not None)
    if position is None:
        heading = Heading([""] * len(filled[0][1]), last_line=0, rows=[])
        message = "The first row looks like a patient, so the columns are numbered. Set `header` to change that."
        table.notices.append(Notice(code="no_header", message=message))
    else:
        heading = read_heading(filled, position, merges, options)
        header_line = filled[heading.title_rows][0]
        table = table.found(header_row=header_line)
        if heading.title_rows:
            message = f"The header is on line {header_line}. The lines above it were taken as a title."
            table.notices.append(Notice(code="title_skipped", message=message))
        table.notices.extend(heading.notices)

    lengths = Counter(len(row) for line, row in filled if line > heading.last_line)
    if not lengths:
        raise InputError("no_rows", "The file has a header but no rows.")
    if len(heading.names) > options.limits.max_columns:  # A spreadsheet may pad its rows out to its last column.
        heading.names = heading.names[: max(used_width(row) for _, row in filled)]
    body = _Body(table, heading, lengths.most_common(1)[0][0], options)
    rest = chain((record for record in head if record[0] > heading.last_line), records)
    below = without_footer(rest, body.named_width or body.width, table.notices)
    for line, row in _filled_down(below, merges, heading.last_line, table.notices):
        body.add(line, row)
    return body.finish()


def _header_position(filled: list[Record], options: ReadOptions) -> int | None:
    if options.header_row is None:
        return find_header([row for _, row in filled], options)
    lines = [line for line, _ in filled]
    if options.header is False or options.header_row not in lines:
        reason = "`header` is false" if options.header is False else "that line is blank, or past the file's first rows"
        raise InputError("wrong_header_row", f"The header cannot be on line {options.header_row}: {reason}.")
    return lines.index(options.header_row)


def _filled_down(
    records: Iterator[Record], merges: Sequence[Merge], header_line: int, notices: list[Notice]
) -> Iterator[Record]:
    """A cell that is merged downward is each of those rows' value."""
    starting = defaultdict(list)
    for merge in merges:
        if len(merge.lines) > 1 and merge.lines.start > header_line and merge.positions.start >= 0:
            starting[merge.lines.start].append(merge)
    if not starting:
        yield from records
        return
    notices.append(Notice(code="merged_cells", message="Cells that are merged downward were filled down."))
    running: dict[int, tuple[range, str]] = {}
    for line, row in records:
        for merge in starting.get(line, ()):
            running[merge.positions.start] = merge.lines, cell_at(row, merge.positions.start)
        if not is_blank(row):
            row = list(row)
            for position, (lines, text) in running.items():
                if line in lines and position < len(row) and not row[position].strip():
                    row[position] = text
        yield line, row


class _Body:
    def __init__(self, table: Table, heading: Heading, usual_length: int, options: ReadOptions) -> None:
        self.table, self.heading = table, heading
        self.named_width = used_width(heading.names)
        self.width = max(self.named_width, min(len(heading.names), usual_length))
        options.limits.check_shape(0, self.width)
        self.header = heading.names[: self.width]
        self.names = name_columns(self.header, table)
        self.usual_length = usual_length
        self.options = options
        self.builders = [CellsBuilder() for _ in self.header]
        self.batch: list[Row] = []
        self.rows = self.skipped = self.waiting_blanks = 0
        self.padded: dict[int, str] = {}  # Rows that fit only once their empty last cells are dropped.

    def add(self, line: int, row: Row) -> None:
        if is_blank(row) or (row in self.heading.rows and self.rows):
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
        if len(row) < self.width or not is_blank(row[self.width :]):
            self._fault(self.rows, message)
            row = [""] * self.width
        elif len(row) != self.usual_length:
            self.padded[self.rows] = message
        self._append(row[: self.width])

    def finish(self) -> Table:
        self._flush()
        columns = [builder.build() for builder in self.builders]
        # Where the last column has gaps, an odd empty cell at a row's end may be a gap that was shifted.
        if not all(text.strip() for text in columns[(self.named_width or self.width) - 1].distinct):
            for row, message in self.padded.items():
                self._fault(row, message)
        for position, (name, cells) in enumerate(zip(self.names, columns, strict=True)):
            is_expected = not self.table.has_header and name in self.options.expected_names
            if clean_name(self.header[position]) or not is_blank(cells.distinct) or is_expected:
                self.table.columns[name] = cells
                if position in self.heading.units:
                    self.table.units[name] = self.heading.units[position]
        if self.skipped:
            message = f"Blank rows or repeats of the header were skipped: {self.skipped}."
            self.table.notices.append(Notice(code="blank_rows", message=message))
        if blank := len(self.heading.names) - len(self.table.columns):
            message = f"Columns with no name and no values were skipped: {blank}."
            self.table.notices.append(Notice(code="blank_columns", message=message))
        return self.table

    def _fault(self, row: int, message: str) -> None:
        if not self.options.expected_names:
            raise InputError("ragged_row", f"{message} Look for a missing cell or an unquoted separator.")
        self.table.faults[row] = message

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


def _read_head(records: Iterator[Record], options: ReadOptions) -> list[Record]:
    head: list[Record] = []
    filled = 0
    for record in islice(records, options.limits.max_rows + HEAD_ROWS):
        if not is_blank(record[1]):
            options.limits.check_shape(0, used_width(record[1]))
            filled += 1
        if filled:
            head.append(record)
        if filled == HEAD_ROWS:
            break
    if not head:
        raise InputError("empty_file", "The file is empty.")
    return head
