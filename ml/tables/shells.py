"""Tables as a database's shell prints them, with a rule of dashes under the header and no quoting."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator

from ml.messages import InputError
from ml.tables.rows import Record, Row

_DASHES = "-=─━═"
_RULE = re.compile(rf"(?=.*[{_DASHES}]{{2}})[{_DASHES}+|:,;\t \u2500-\u257f]+")
_BARS = re.compile("[|│┃║]")
_JOINTS = re.compile("[+|┼╪╬┬╤╦┳╇]")
_STATED_ROWS = re.compile(r"\(?([0-9]{1,9}) rows?(\)| in set| selected| affected)")
_FIRST_LINES = 30


def find_rule(head: list[str]) -> str | None:
    """The first that is parted into columns, near the top. A line of dashes under a title is not."""
    for position, line in enumerate(head[:_FIRST_LINES]):
        rule = line.rstrip()
        is_parted = len(re.findall(f"[{_DASHES}]+", rule)) > 1
        # Under a CSV's first rows, ---,--- is a patient with nothing known.
        follows_header = sum(bool(other.strip()) for other in head[:position]) == 1 or not re.search("[,;\t]", rule)
        if _RULE.fullmatch(rule) and is_parted and follows_header:
            return rule
    return None


def records(lines: Iterable[str], rule: str) -> Iterator[Record]:
    split, header, rows = _splitter(rule), None, 0
    for number, line in enumerate(lines, start=1):
        text = line.rstrip("\r\n")
        if not text.strip() or _RULE.fullmatch(text):
            continue
        if (stated := _STATED_ROWS.match(text)) and int(stated[1]) != rows:
            raise InputError(
                "ragged_row",
                f"Line {number} says that there are {stated[1]} rows, but {rows:,} lines hold one. A cell may run "
                "over several lines: export the table as CSV.",
            )
        row = [cell.strip() for cell in split(text)]
        header = header or (row if len(row) > 1 else None)
        rows += len(row) > 1 and row != header
        yield number, row


def _splitter(rule: str) -> Callable[[str], Row]:
    if _JOINTS.search(rule.strip()[1:-1]):
        has_frame = rule.strip()[0] not in _DASHES + ":"
        return lambda line: _framed(line) if has_frame else _BARS.split(line)
    if delimiter := re.search("[,;\t]", rule):
        return lambda line: _by_delimiter(line, delimiter[0])
    starts = [dashes.start() for dashes in re.finditer(f"[{_DASHES}]+", rule)]
    return lambda line: _by_width(line, starts)


def _by_delimiter(line: str, delimiter: str) -> Row:
    try:
        return next(csv.reader([line], delimiter=delimiter, strict=True))
    except csv.Error:
        return line.split(delimiter)


def _framed(line: str) -> Row:
    cells = _BARS.split(line.strip())
    return cells[1:-1] if len(cells) > 2 else cells


def _by_width(line: str, starts: list[int]) -> Row:
    """A line whose text runs over a column's edge stays whole, so that it is skipped as a note or refused."""
    if any(line[start - 1 : start].strip() for start in starts[1:]):
        return [line]
    return [line[start:end] for start, end in zip([0, *starts[1:]], [*starts[1:], None], strict=True)]
