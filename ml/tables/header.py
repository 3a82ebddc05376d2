"""Finding the row that names the columns, below any title."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from ml.messages import InputError, quote
from ml.schema import dates, numbers, words
from ml.tables.options import ReadOptions

Row = list[str]
MOST_TITLE_ROWS = 30


@dataclass(frozen=True)
class Evidence:
    """How many of a row's cells speak for each reading, given the cells below them."""

    words_over_values: int = 0
    new_words: int = 0
    like_the_rest: int = 0

    @property
    def for_header(self) -> int:
        return self.words_over_values + self.new_words


def find_header(head: Sequence[Row], options: ReadOptions) -> int | None:
    """The header's position among a file's first rows, or None when the first row is a patient."""
    if options.header is False:
        return None
    candidates = head[:MOST_TITLE_ROWS]
    known = [sum(clean_name(cell) in options.expected_names for cell in row) for row in candidates]
    if any(known):
        return known.index(max(known))

    start = _below_titles(head)
    if options.header:
        return start
    evidence = _weigh(head[start], head[start + 1 :])
    if evidence.like_the_rest == 0 or evidence.for_header > evidence.like_the_rest:
        return start
    if evidence.words_over_values == 0:
        return None
    raise InputError(
        "ambiguous_header",
        "The first row holds both names and values. Set `header` to true if it names the columns, "
        "or to false if it is a patient.",
    )


def is_units_row(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row under the header has words over several columns of numbers, and nothing like a patient's."""
    evidence = _weigh(row, below)
    return evidence.words_over_values >= 2 and not evidence.like_the_rest


def column_names(header: Row) -> list[str]:
    names = [clean_name(cell) or numbered_name(position) for position, cell in enumerate(header)]
    seen: dict[str, int] = {}
    for position, name in enumerate(names, start=1):
        if "\0" in name:
            raise InputError("unreadable_file", f"The name of column {position} holds a NUL character.")
        if seen.setdefault(name, position) != position:
            raise InputError(
                "duplicate_column",
                f"Columns {seen[name]} and {position} are both named {quote(name)}. Rename one of them.",
            )
    return names


def clean_name(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())


def numbered_name(position: int) -> str:
    return f"column_{position + 1}"


def _below_titles(head: Sequence[Row]) -> int:
    filled = [sum(bool(cell.strip()) for cell in row) for row in head]
    usual = sorted(filled)[len(filled) * 3 // 4]
    start = next(position for position, cells in enumerate(filled) if cells > usual / 2 or cells == usual - 1)
    # A line such as "Exported, 2024" can be as wide as half of a narrow table.
    for position in range(start + 1, min(len(head), MOST_TITLE_ROWS)):
        if filled[position] > filled[start]:
            evidence = _weigh(head[position], head[position + 1 :])
            if evidence.for_header and not evidence.like_the_rest:
                return position
    return start


def _weigh(row: Row, below: Sequence[Row]) -> Evidence:
    words_over_values = new_words = like_the_rest = 0
    below = [other for other in below if other != row]  # Joined files repeat their header.
    series = _numbered_series(row, below)
    for position, cell in enumerate(row):
        text = words.fold(cell)
        if position in series or words.is_missing(text) or text in words.NOT_RECORDED:
            continue
        column = [words.fold(other[position]) for other in below if position < len(other)]
        column = [other for other in column if not words.is_missing(other)]
        if _is_value(text) or text in column or (words.truth(text) is not None and len(text) > 1):
            like_the_rest += 1
        elif sum(map(_is_value, column)) > len(column) / 2:
            words_over_values += 1
        elif len(set(column)) < len(column) / 2:
            new_words += 1
    return Evidence(words_over_values, new_words, like_the_rest)


def _numbered_series(row: Row, below: Sequence[Row]) -> set[int]:
    """Positions of names such as 0, 1, 2 or 2019, 2020, 2021, in a row that has words over values too."""
    whole = {position: int(cell) for position, cell in enumerate(row) if cell.isdecimal() and len(cell) < 10}
    values = list(whole.values())
    counts_up = len(values) > 2 and values == list(range(values[0], values[0] + len(values)))
    long_or_named = len(values) > 4 or len(values) < len(row)
    repeated_below = counts_up and any(all(other[at : at + 1] == [row[at]] for at in whole) for other in below)
    return set(whole) if counts_up and long_or_named and not repeated_below else set()


def _is_value(text: str) -> bool:
    return numbers.scan(text) is not None or dates.looks_like_date(text)
