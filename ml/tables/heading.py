"""A header of more than one row: groups above the names, and units or a survey's questions below them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ml.cells import units, words
from ml.messages import Notice
from ml.tables.header import clean_name, weigh
from ml.tables.options import ReadOptions
from ml.tables.rows import Merge, Record, Row, cell_at, used_width

_MOST_ROWS = 4
_SURVEY_MONKEY = ("Open-Ended Response", "Response")  # What it writes under a question with one answer.


@dataclass
class Heading:
    names: Row
    last_line: int  # Patients start below it.
    rows: list[Row]  # As the file has them, for where it repeats them.
    title_rows: int = 0
    units: dict[int, str] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)


def read_heading(filled: Sequence[Record], position: int, merges: Sequence[Merge], options: ReadOptions) -> Heading:
    """`filled` has the file's first rows that are not blank, and `position` is that of the names."""
    line, names = filled[position]
    heading = Heading(names, line, [names], title_rows=position)
    after = position + 1
    if questions := _qualtrics_questions([row for _, row in filled[position : position + 3]]):
        message = "The questions under Qualtrics's header were skipped."
        heading.notices.append(Notice(code="questions_skipped", message=message))
        heading.last_line = filled[position + questions][0]
        return heading

    top = bottom = position
    while top and bottom - top < _MOST_ROWS - 1 and _is_one_header(filled, top - 1, merges, is_below=False):
        top -= 1
    while bottom - top < _MOST_ROWS - 1 and _is_one_header(filled, bottom, merges, is_below=True):
        bottom += 1
    if bottom > top:
        joined = _joined(filled[top : bottom + 1], merges)
        if _known(joined.names, options) >= _known(names, options):
            message = f"The header is on lines {filled[top][0]} to {joined.last_line}, whose names were joined."
            joined.notices.append(Notice(code="header_joined", message=message))
            joined.title_rows = top
            heading, after = joined, bottom + 1

    below = [row for _, row in filled[after:]]
    if len(below) > 1 and _is_units_row(below[0], below[1:], options):
        heading.last_line = filled[after][0]
        heading.rows.append(below[0])
        heading.units |= {at: unit for at, cell in enumerate(below[0]) if (unit := _as_unit(cell))}
        message = f"Line {heading.last_line} was taken for the columns' units, and is not a patient."
        heading.notices.append(Notice(code="units_skipped", message=message))
    return heading


def _qualtrics_questions(rows: list[Row]) -> int:
    """How many rows of them are under the header. A workbook has one, and a CSV two."""
    if len(rows) < 3:
        return 0
    if sum("ImportId" in cell for cell in rows[2]) > len(rows[2]) / 2:
        return 2
    return int(("ResponseId", "Response ID") in zip(rows[0], rows[1], strict=False))


def _is_one_header(filled: Sequence[Record], top: int, merges: Sequence[Merge], *, is_below: bool) -> bool:
    """Whether this row and the next name the columns together, since neither does so alone."""
    if len(filled) < top + 3 or filled[top + 1][0] != filled[top][0] + 1:
        return False
    (line, upper), lower = filled[top], filled[top + 1][1]
    is_merged = any(line in merge.lines and line + 1 in merge.lines for merge in merges)
    if is_merged and (is_below or sum(bool(cell.strip()) for cell in upper) > 1):
        return True
    if _SURVEY_MONKEY[0] in lower or (upper[0] == "Respondent ID" and not lower[0]):
        return True
    body = [row for _, row in filled[top + 2 :]]
    above, under = weigh(upper, body), weigh(lower, body)
    if under.like_the_rest or above.like_the_rest > above.for_header / 2:
        return False
    pairs = [(cell_at(upper, at), cell_at(lower, at)) for at in range(max(used_width(upper), used_width(lower)))]
    tops, bottoms = ([pair[side] for pair in pairs if pair[side]] for side in (0, 1))
    if is_below:
        first = next(at for at, (name, _) in enumerate(pairs) if name)
        if any(own and not group for group, own in pairs[first:]):  # A name that only the lower row gives.
            return under.for_header > 0
        upper_repeats, are_units = len(set(tops)) < len(tops), all(map(_as_unit, bottoms))
        return upper_repeats and not are_units and under.for_header > 0
    lower_has_blanks, lower_repeats = any(group and not own for group, own in pairs), len(set(bottoms)) < len(bottoms)
    return (lower_has_blanks or lower_repeats) and len(tops) > 1


def _joined(records: Sequence[Record], merges: Sequence[Merge]) -> Heading:
    rows = [row for _, row in records]
    heading = Heading([], records[-1][0], rows)
    width = max(map(len, rows))
    parts = [[cell_at(rows[-1], at)] for at in range(width)]
    for line, row in reversed(records[:-1]):
        for position, group in enumerate(_spread(line, row, [any(own) for own in parts], merges)):
            parts[position].insert(0, group)
    for position, own in enumerate(parts):
        is_alone = cell_at(rows[-2], position) and (
            cell_at(rows[-2], position + 1) or not cell_at(rows[-1], position + 1)
        )
        if is_alone and (unit := _as_unit(own[-1])):
            heading.units[position] = unit
            own.pop()
        heading.names.append(" ".join(dict.fromkeys(part for part in own if part and part not in _SURVEY_MONKEY)))
    return heading


def _spread(line: int, groups: Row, has_name_below: list[bool], merges: Sequence[Merge]) -> Row:
    """Each column's group. Without merged cells to go by, a group runs on over the blanks to its right."""
    spans = [merge.positions for merge in merges if line in merge.lines and len(merge.positions) > 1]
    spread: Row = []
    for position, has_name in enumerate(has_name_below):
        is_spanned = any(position in span for span in spans)
        runs_on = is_spanned if spans else has_name and has_name_below[position - 1]
        spread.append(cell_at(groups, position) or (spread[-1] if runs_on and spread else ""))
    return spread


def _known(names: Row, options: ReadOptions) -> int:
    return sum(clean_name(name) in options.expected_names for name in names)


def _is_units_row(row: Row, below: Sequence[Row], options: ReadOptions) -> bool:
    """Whether it has words over columns of numbers, and nothing like a patient's."""
    written = [cell for cell in row if cell.strip() not in ("", "-")]
    known = [cell for cell in written if _as_unit(cell)]
    evidence = weigh([("" if _as_unit(cell) else cell) for cell in row], below)
    over_values = weigh([(cell if _as_unit(cell) else "") for cell in row], below).words_over_values
    if evidence.like_the_rest:
        return False
    if not written:  # Dashes alone, for columns that have no unit.
        return not options.expected_names
    if over_values and len(known) >= len(written) / 2:
        return True
    # In a file to score, a row of words may be a patient that cannot be read, who must keep a line.
    return evidence.words_over_values + over_values >= 2 and (not options.expected_names or over_values > 1)


def _as_unit(cell: str) -> str | None:
    unit = cell.strip().strip("()[]（）").strip()
    return unit if units.known(words.fold(unit)) else None
