"""A column's cells, sorted into what each could be."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from ml.cells import numbers, quantities, words
from ml.cells.spellings import Spellings
from ml.columns import measures
from ml.columns.names import names_a_code
from ml.tables.table import Cells
from ml.types import Integers


class Survey:
    def __init__(self, name: str, cells: Cells, missing_codes: Iterable[str] = ()) -> None:
        self.name = name
        self.cells = cells
        self.missing_codes = sorted(set(missing_codes))
        declared = {words.key(code) for code in self.missing_codes}
        self.texts: Counter[str] = Counter()  # Rows for each text that is not missing.
        self.folded: Counter[str] = Counter()
        for text, rows in cells.counts().items():
            folded = words.fold(text)
            is_declared = declared and not declared.isdisjoint((words.key(folded), quantities.number_part(folded)))
            if rows and not words.is_missing(folded) and not is_declared:
                self.texts[text] = rows
                self.folded[folded] += rows
        self.rows = len(cells.codes)
        self.present = self.texts.total()

    @cached_property
    def _plain_scans(self) -> dict[str, numbers.Scan]:
        return {text: scan for text in self.folded if (scan := numbers.scan(text))}

    @cached_property
    def quantities(self) -> dict[str, quantities.Quantity]:
        """The folded texts that are numbers with a unit."""
        return measures.find_quantities(self.folded, self._plain_scans)

    @cached_property
    def scans(self) -> dict[str, numbers.Scan]:
        """The folded texts that are numbers, with a unit or without."""
        if not self.quantities:
            return self._plain_scans
        return self._plain_scans | {text: each.scan for text, each in self.quantities.items()}

    def take_marks_for_units(self, stated: str | None) -> None:
        """Once the column's unit is known, `2 h` among minutes is no longer a number that is flagged high."""
        bare = {text: scan for text, scan in self._plain_scans.items() if text not in self.quantities}
        self.quantities.update(measures.marks_that_are_units(self.name, stated, bare, self.quantities))

    @cached_property
    def spelt(self) -> dict[str, str]:
        """For each folded text, a way in which the file writes it."""
        return {words.fold(text): words.as_spelt(text) for text in sorted(self.texts, reverse=True)}

    @cached_property
    def matching(self) -> Spellings:
        return Spellings.among(self.folded, named_as_codes=names_a_code(self.name) and not self.are_whole)

    def key(self, text: str) -> str:
        """What this column's spellings of one value share."""
        return self.matching.key(words.fold(text))

    @cached_property
    def are_whole(self) -> bool:
        return all(scan.under(".").is_integer() for scan in self.scans.values())

    @cached_property
    def unrecorded(self) -> set[str]:
        return self.folded.keys() & words.NOT_RECORDED

    @cached_property
    def other_words(self) -> set[str]:
        return self.folded.keys() - self.scans.keys() - self.unrecorded

    @cached_property
    def spellings(self) -> dict[str, Counter[str]]:
        """For each key, the rows of each of its spellings."""
        spellings: dict[str, Counter[str]] = {}
        for text, rows in self.texts.items():
            spellings.setdefault(self.key(text), Counter())[self.matching.label(text)] += rows
        return spellings

    @cached_property
    def levels(self) -> Integers:
        """For each row, a number that equal values share, or -1 where the cell is missing."""
        positions: dict[str, int] = {}
        by_text = [
            positions.setdefault(words.key(text), len(positions)) if text in self.texts else -1
            for text in self.cells.distinct
        ]
        return np.array(by_text)[self.cells.codes]

    def rows_of(self, folded_texts: Iterable[str]) -> int:
        return sum(self.folded[text] for text in folded_texts)


def commonest(spellings: Counter[str]) -> str:
    # Ties go by spelling, so that the order of rows changes nothing.
    return min(spellings, key=lambda spelling: (-spellings[spelling], spelling))


def in_natural_order(labels: Iterable[str]) -> list[str]:
    """Numbers by value, then words by spelling."""

    def order(label: str) -> tuple[bool, float, str]:
        scan = numbers.scan(words.fold(label))
        return scan is None, scan.under(".") if scan else 0, words.fold(label)

    return sorted(labels, key=order)
