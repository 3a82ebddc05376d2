"""What stands under a table and is no patient: totals, footnotes, and a shell's count of rows."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import pairwise

from ml.messages import Notice, listing
from ml.tables.rows import Record, Row

_MOST_LINES = 200
_TOTALS = {"total", "totals", "grand total", "sum", "mean", "average", "summe", "gesamt", "合计", "总计"}
COUNT = re.compile(r"\(?[0-9,]+ (rows?|records?|zeilen|lignes|filas|行)\b.*|\([0-9]+ \w+\)|(completion )?time: .*")
_MARKED = re.compile(
    r"[*†‡§※#¹²³]+ ?\S.*|(notes?|n\.?b|sources?|abbreviations?|key|legend|anmerkung|quelle|[备備]?注|说明) ?[:：.].*"
)
_PROSE = re.compile(r"[^\W\d_]{2,}\S* \S+ \S+|[\u4e00-\u9fff]{6}")


def without_footer(records: Iterator[Record], width: int, notices: list[Notice]) -> Iterator[Record]:
    last = deque[Record]()
    for record in records:
        last.append(record)
        if len(last) > _MOST_LINES:
            yield last.popleft()
    filled = [record for record in last if any(map(str.strip, record[1]))]
    notes: list[int] = []
    while len(filled) > 1 and _is_note(filled, width):
        notes.insert(0, filled.pop()[0])
    if notes:
        message = f"Notes under the table were skipped, on line {listing(map(str, notes))}."
        notices.append(Notice(code="footnote_skipped", message=message))
    # "Total" may also be a kind of operation, which other rows then have too.
    totals = [line for line, row in filled if _is_total(row)]
    if filled and totals == [filled[-1][0]]:
        notices.append(Notice(code="total_skipped", message=f"Line {totals[0]} was taken for totals, and skipped."))
        notes += totals
    yield from (record for record in last if record[0] not in notes)


def _is_total(row: Row) -> bool:
    first = next(filter(str.strip, row))
    return first.strip(" :").lower() in _TOTALS and sum(any(map(str.isalpha, cell)) for cell in row) == 1


def _is_note(filled: list[Record], width: int) -> bool:
    """Of the last of these rows. A note's commas may have cut it into cells."""
    row = filled[-1][1]
    cells = [cell.strip() for cell in row if cell.strip()]
    text = " ".join(cells).lower()
    if COUNT.fullmatch(text) and len(cells) <= 2:
        return True
    if width < 2 or not any(map(str.isalpha, cells[0])):
        return False
    is_sparse = len(row) < width / 2 or (len(cells) == 1 and (width > 2 or len(row) < width))
    if _MARKED.fullmatch(text) and all(any(map(str.isalpha, cell)) for cell in cells):
        return is_sparse or bool(_PROSE.search(text))
    if _is_set_off(filled, width) and (is_sparse or len(row) < width):
        return True
    # A patient may have nothing but a name or symptoms, which the rows above would then have too.
    above = [other[0].strip() for _, other in filled[:-1] if sum(map(bool, other)) > 1]
    has_phrases = any(" " in cell or not cell.isascii() for cell in above)
    stands_out = len(row) < width or not has_phrases or len(row[0]) > 2 * max(20, *map(len, above))
    return is_sparse and stands_out and bool(_PROSE.search(row[0]))


def _is_set_off(filled: list[Record], width: int) -> bool:
    """Whether a blank line parts the last few rows from the table, and none of them is whole."""
    for (above, _), (line, row) in reversed(list(pairwise(filled[-10:]))):
        if len(row) >= width and sum(bool(cell.strip()) for cell in row) > 1:
            return False
        if line > above + 1:
            return True
    return False
