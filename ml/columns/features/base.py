"""What every reader does: a cell's text in, and a number for each of its variables out."""

import math
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from ml.cells.rules import RULES, Format, Rules
from ml.columns.variable import Variable
from ml.columns.withheld import Withheld
from ml.tables.table import Cells
from ml.types import Flags, Floats, Frozen, Integers

MEANS_MISSING = -1


class Reading(NamedTuple):
    """One cell's numbers (none where it is missing), and anything that the caller must hear about it."""

    values: tuple[float, ...] = ()
    warning: tuple[str, str] | None = None  # A code and a message.
    error: str | None = None


class Reader(Frozen):
    name: str
    missing_codes: list[str] = []
    """Texts that mean missing in this column, besides those that do in every column."""
    withheld: Withheld | None = None
    """Those that too few patients had, and a format-1 model's rare categories. The API never shows them."""
    trained_under: Format = 2
    """The format version whose rules compare its texts."""

    @cached_property
    def variables(self) -> list[Variable]:
        raise NotImplementedError

    def _read_present(self, folded: str, text: str) -> Reading:
        raise NotImplementedError

    def spell(self, values: Sequence[float]) -> str:
        """A reading that is not missing, as text."""
        raise NotImplementedError

    @property
    def labels(self) -> list[str]:
        """The texts that were learnt from patients' cells, such as categories."""
        return []

    def uses_of_labels(self, values: Floats) -> tuple[Integers, Integers]:
        """(rows, variables) -> for each use of a label, its row and the label's position."""
        rows, positions = np.nonzero(values[:, len(self.variables) - len(self.labels) :] == 1)
        return rows, positions

    def keeping(self, labels: Collection[str]) -> Self:
        """A reader that has learnt those labels only."""
        return self

    def read(self, text: str, unit: str | None = None) -> Reading:
        """`unit` is what the cell's table says that a bare number is in."""
        rules = self.rules
        folded = rules.fold(text)
        if folded in rules.missing:
            return Reading()
        if self.missing_codes or self.withheld:
            for key in self._keys(folded):
                if key in self._missing_keys:
                    return Reading()
                if self.withheld and (meaning := self.withheld.meaning_of(key)) is not None:
                    return Reading() if meaning == MEANS_MISSING else Reading((float(meaning),))
        reading = self._read_in(unit, folded, text) if unit else self._read_present(folded, text)
        return Reading() if reading.error and folded in rules.not_recorded else reading

    def read_column(self, cells: Cells) -> Floats:
        """(rows, variables), NaN where missing"""
        return self.read_all(cells.distinct)[0][cells.codes]

    def read_all(self, texts: Sequence[str], unit: str | None = None) -> tuple[Floats, dict[int, Reading]]:
        """Their values, and by position those readings that have a warning or an error."""
        values = np.full((len(texts), len(self.variables)), np.nan)
        is_read = np.zeros(len(texts), bool) if unit else self._read_plain_ones(texts, values)
        noteworthy = {}
        for position in np.flatnonzero(~is_read).tolist():
            reading = self.read(texts[position], unit)
            values[position] = reading.values or math.nan
            if reading.warning or reading.error:
                noteworthy[position] = reading
        return values, noteworthy

    def _read_plain_ones(self, texts: Sequence[str], values: Floats) -> Flags:
        """Fill in, all at once, those that `read` would have nothing to say about."""
        return np.zeros(len(texts), bool)

    @property
    def public(self) -> Self:
        """For showing, not for reading cells. A digest would let a guess at a patient's text be checked."""
        return self.model_copy(update={"withheld": None})

    def changed(self, **changes: Any) -> Self:
        """A copy would keep the look-up tables that this one has cached."""
        return type(self)(**{name: getattr(self, name) for name in type(self).model_fields} | changes)

    @cached_property
    def rules(self) -> Rules:
        return RULES[self.trained_under]

    @cached_property
    def _missing_keys(self) -> frozenset[str]:
        return frozenset(map(self.rules.key, self.missing_codes))

    def _keys(self, folded: str) -> tuple[str, ...]:
        """Those under which a missing code may be known."""
        return (self.rules.key(folded),)

    def _read_in(self, unit: str, folded: str, text: str) -> Reading:
        return self._read_present(folded, text)
