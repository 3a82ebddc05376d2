"""Finding the row that names the columns, below any title."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from ml.cells import dates, numbers, pairs, quantities, units, words
from ml.messages import InputError
from ml.tables.options import ReadOptions
from ml.tables.rows import Row
from ml.tables.table import Table, check_text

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
    evidence = weigh(head[start], head[start + 1 :])
    if evidence.like_the_rest == 0 or evidence.for_header > evidence.like_the_rest:
        return start
    if evidence.words_over_values == 0:
        return None
    raise InputError(
        "ambiguous_header",
        "The first row holds both names and values. Set `header` to true if it names the columns, "
        "or to false if it is a patient.",
    )


def name_columns(header: Row, table: Table) -> list[str]:
    """A name that is taken gets a number. The table keeps note of it."""
    given = [clean_name(cell) for cell in header]
    check_text("".join(given), "A column's name")
    names: dict[str, None] = {}
    reserved = set(given)
    for position, shared in enumerate(given):
        name = base = shared or numbered_name(position)
        copies = count(2)
        while name in names or (name != shared and name in reserved):
            name = f"{base}_{next(copies)}"
        names[name] = None
        if shared and name != shared:
            table.repeated[name] = shared
    return list(names)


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
            evidence = weigh(head[position], head[position + 1 :])
            if evidence.for_header and not evidence.like_the_rest:
                return position
    return start


def weigh(row: Row, below: Sequence[Row]) -> Evidence:
    words_over_values = new_words = like_the_rest = 0
    below = [other for other in below if other != row]  # Joined files repeat their header.
    series = _numbered_series(row, below)
    for position, cell in enumerate(row):
        text = words.plain(cell)
        if position in series or words.is_missing(words.fold(text)) or text in words.NOT_RECORDED:
            continue
        column = [words.plain(other[position]) for other in below if position < len(other)]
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
    text = words.fold(text)
    if numbers.scan(text) or dates.looks_like_date(text) or all(pairs.split(text) or [""]):
        return True
    quantity = quantities.scan(text)
    return quantity is not None and len(quantity.unit) > 1 and units.known(quantity.unit) is not None
