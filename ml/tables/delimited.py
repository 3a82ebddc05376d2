"""CSV and its relatives."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from ml.limits import MAX_CELL_CHARACTERS
from ml.messages import InputError, Notice
from ml.tables import shells
from ml.tables.layout import HEAD_ROWS, lay_out
from ml.tables.options import ReadOptions
from ml.tables.rows import Record
from ml.tables.table import Table

DELIMITERS = "\t;|,"  # A tie goes to the first, since commas also serve as decimal marks.
ROW_NAME = "row_name"

_NAMES_A_KEY = re.compile(r"(.*[_. ])?(id|no|nr|number|row|index)|.*[a-z](ID|Id)|mrn|patient|subject", re.IGNORECASE)


def read_delimited(lines: Iterator[str], options: ReadOptions) -> Table:
    head = list(islice(lines, HEAD_ROWS))
    if head and (declared := re.fullmatch(r'"?sep=([^\r\n" ])"?\1*\s*', head[0], re.IGNORECASE)):
        delimiter, head[0] = declared[1], "\n"
    elif (rule := shells.find_rule(head)) is not None:
        return lay_out(shells.records(chain(head, lines), rule), options)
    else:
        delimiter = _choose_delimiter(head)
    records = _records(chain(head, lines), delimiter)
    first = list(islice(records, HEAD_ROWS))
    if options.header is False or not _lacks_row_names_cell(
        first, is_quoted=head[0].startswith('"') if head else False, delimiter=delimiter
    ):
        return lay_out(chain(first, records), options)
    first[0][1].insert(0, ROW_NAME)
    return _without_row_numbers(lay_out(chain(first, records), options))


def _choose_delimiter(head: list[str]) -> str:
    regular = {candidate: _regularity(head, candidate) for candidate in DELIMITERS}
    best = max(DELIMITERS, key=lambda candidate: regular[candidate][0])
    if head and _is_parted_by_spaces(head, other_lines=regular[best][0]):
        return " "
    return best if regular[best][0] else ","


def _is_parted_by_spaces(head: list[str], other_lines: int) -> bool:
    """Spaces are also in names and between a date and its time, so nothing else may part the lines as well."""
    lines, cells = _regularity(head, " ")
    nearly_all_agree = lines > 0.9 * (len(head) - 2)
    has_no_rival = lines > 2 * other_lines or not any(delimiter in head[0] for delimiter in DELIMITERS)
    has_quoted_names = '" "' in head[0]
    header_fits = cells > 2 and cells - len(head[0].split()) in (0, 1)
    return nearly_all_agree and has_no_rival and (has_quoted_names or header_fits)


def _regularity(head: list[str], delimiter: str) -> tuple[int, int]:
    """How many of the first lines this delimiter cuts into the same number of cells, and that number."""
    lengths: Counter[int] = Counter()
    with suppress(csv.Error):  # The real pass reports it, with its line.
        lengths.update(len(row) for row in csv.reader(head, delimiter=delimiter, skipinitialspace=True) if row)
    length, lines = max(lengths.items(), key=lambda item: item[::-1], default=(1, 0))
    return (lines if length > 1 else 0), length


def _lacks_row_names_cell(first: list[Record], *, is_quoted: bool, delimiter: str) -> bool:
    """R's write.table starts each row with its name, and the header with nothing."""
    if len(first) < 3:
        return False
    header, rows = first[0][1], [row for _, row in first[1:] if row]
    if not header or not rows or any(len(row) != len(header) + 1 for row in rows) or not any(row[-1] for row in rows):
        return False
    if len({row[0] for row in rows}) < len(rows) or not (is_quoted or delimiter in " \t"):
        return False
    # Or the header may lack its last name, and the first cells be the identifier that it starts with.
    second_is_key = len({row[1] for row in rows}) >= len(rows) * (0.1 if is_quoted else 1)
    return not _NAMES_A_KEY.fullmatch(header[0]) or (all(row[0].isdecimal() for row in rows) and second_is_key)


def _without_row_numbers(table: Table) -> Table:
    names = table.columns.get(ROW_NAME)
    if names and names.distinct == [str(number) for number in range(1, table.rows + 1)]:
        del table.columns[ROW_NAME]
    message = "Each row has one cell more than the header, as R writes them, so the first was taken for a row's name."
    table.notices.append(Notice(code="row_names", message=message))
    return table


def _records(lines: Iterable[str], delimiter: str) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if reader.line_num > line and _swallows_rows(row, delimiter):
                raise _unclosed_quote(line)
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise _unclosed_quote(line, too_long="field limit" in str(error)) from None


def _swallows_rows(row: list[str], delimiter: str) -> bool:
    """Whether two stray quotes have joined lines that are each a whole row."""
    lines = delimiter.join(row).splitlines()
    return len(row) > 1 and sum(line.count(delimiter) >= len(row) - 1 for line in lines) == len(lines)


def _unclosed_quote(line: int, too_long: bool = False) -> InputError:
    alternative = f", or a cell of more than {MAX_CELL_CHARACTERS:,} characters" if too_long else ""
    return InputError("unclosed_quote", f"Line {line} has a quote that is not closed properly{alternative}.")
