"""What stands under a table and is no patient: totals, footnotes, and a shell's count of rows."""

import re
from collections import deque
from collections.abc import Iterator

from ml.messages import Notice, listing
from ml.tables.rows import Record, Row

_MOST_LINES = 200
_TOTALS = {"total", "totals", "grand total", "sum", "mean", "average", "summe", "gesamt", "合计", "总计"}
_COUNT = re.compile(r"\(?[0-9,]+ (rows?|records?|zeilen|lignes|filas|行)\b.*|\([0-9]+ \w+\)|(completion )?time: .*")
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
    while len(filled) > 1 and _is_note(filled[-1][1], width, is_set_off=filled[-1][0] > filled[-2][0] + 1):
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


def _is_note(row: Row, width: int, *, is_set_off: bool) -> bool:
    """A note's commas may have cut it into cells."""
    filled = [cell.strip() for cell in row if cell.strip()]
    text = " ".join(filled).lower()
    if _COUNT.fullmatch(text) and len(filled) <= 2:
        return True
    are_words = all(any(map(str.isalpha, cell)) for cell in filled)
    is_alone = len(filled) == 1 and (width > 2 or len(row) < width) and bool(row[0].strip() or is_set_off)
    if width < 2 or not are_words:
        return False
    if _MARKED.fullmatch(text):
        return is_alone or bool(_PROSE.search(text))
    return (is_alone or len(row) < width / 2) and (is_set_off or bool(_PROSE.search(filled[0])))
