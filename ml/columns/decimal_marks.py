"""Deciding whether a column's 1,250 is one and a quarter or over a thousand."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

from ml.cells.numbers import Mark
from ml.columns.survey import Survey


@dataclass(frozen=True)
class Convention:
    decimal: Mark | None
    doubtful: str | None = None  # A cell whose two readings the column itself does not settle.

    @property
    def is_settled(self) -> bool:
        return self.decimal is not None or self.doubtful is None


def proven_marks(survey: Survey) -> set[Mark]:
    return {mark for scan in survey.scans.values() if (mark := scan.proven_mark)}


def file_mark(marks_by_column: Iterable[set[Mark]]) -> Mark | None:
    """The decimal mark of a file's other numbers: a point unless they show commas, None if they show both."""
    marks = set[Mark]().union(*marks_by_column)
    return None if len(marks) == 2 else "," if "," in marks else "."


def infer_convention(survey: Survey, usual: Mark | None) -> Convention:
    proven = proven_marks(survey)
    if len(proven) == 1:
        return Convention(proven.pop())
    ambiguous = sorted(text for text, scan in survey.scans.items() if scan.is_ambiguous)
    if not ambiguous:
        return Convention(None)
    held = {survey.scans[text].mark_if_decimal for text in ambiguous}
    if proven or len(held) == 2:
        return Convention(None, ambiguous[0])

    # The file's other columns and the size of this column's whole numbers must agree.
    mark = held.pop()
    whole = [abs(scan.under(".")) for scan in survey.scans.values() if not scan.is_ambiguous and scan.under(".")]
    beside_hundreds = bool(whole) and median(whole) >= 100
    if mark == usual and not beside_hundreds:
        return Convention(mark, None if mark == "." else ambiguous[0])
    if mark != usual and beside_hundreds:
        return Convention("." if mark == "," else ",", ambiguous[0])
    return Convention(None, ambiguous[0])
