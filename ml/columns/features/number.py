"""A measurement, in its column's unit, or a word such as `undetectable` in its place."""

from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import compress
from typing import Literal, Self, TypeGuard

import numpy as np

from ml.cells import numbers, quantities, units
from ml.cells.values import as_text
from ml.cells.words import fold
from ml.columns.features.base import Reader, Reading
from ml.columns.variable import Variable
from ml.messages import quote
from ml.types import Flags, Floats


class NumberFeature(Reader):
    kind: Literal["number"] = "number"
    min: float
    max: float
    unit: str | None = None
    """A value may come with it, without it, or in any unit that converts to it."""
    words: list[str] = []
    """Words that stand in a number's place and say something, each a yes or a no of its own."""
    stand_in: float = 0.0
    """The number beside such a word: the median, so that the word alone moves a prediction."""
    decimal: numbers.Mark | None = None
    """The decimal mark of the training column, if it showed one."""
    has_thousands: bool = False
    """Whether the training column grouped thousands with the other mark."""
    has_flags: bool = False
    """Whether an H or an L after a number meant high or low in the training column, and not hours or litres."""
    suspects: list[float] = []
    """Training values that stood apart from the rest, and may be codes or slips."""
    usual: tuple[float, float] | None = None
    """Where there are suspects, the range of the rest."""

    @cached_property
    def usual_range(self) -> tuple[float, float]:
        return self.usual or (self.min, self.max)

    @cached_property
    def variables(self) -> list[Variable]:
        number = Variable(
            self.name, "number", usual_range=self.usual_range, suspects=tuple(self.suspects), words=len(self.words)
        )
        return [number, *(Variable(self.name, "boolean", word) for word in self.words)]

    def is_plain(self, value: object) -> TypeGuard[float]:
        """Whether this is a number that its own text would be read as, with nothing to say about it."""
        low, high = self.usual_range
        return (
            (type(value) is float or type(value) is int)
            and not (self.missing_codes or self.withheld or self.words)
            and low <= value <= high
        )

    def _read_plain_ones(self, texts: Sequence[str], values: Floats) -> Flags:
        if self.withheld:
            return super()._read_plain_ones(texts, values)
        found = numbers.read_digits(texts, with_points=self.decimal == ".")
        low, high = self.usual_range
        codes = numbers.read_digits(list(self._missing_keys), with_points=True)
        is_plain: Flags = (low <= found) & (found <= high) & ~np.isin(found, [*codes, *self.suspects])
        values[is_plain] = 0
        values[is_plain, 0] = found[is_plain]
        return is_plain

    def _read_present(self, folded: str, text: str) -> Reading:
        return self._read_in(None, folded, text)

    def _read_in(self, unit: str | None, folded: str, text: str) -> Reading:
        if self.words and folded in self._folded_words:
            return Reading((self.stand_in, *(float(folded == word) for word in self._folded_words)))
        scan = numbers.scan(folded)
        if scan is None:
            quantity = quantities.scan(folded) if self.trained_under > 1 else None
            if quantity is None or not (self.unit or units.known(quantity.unit)):
                return Reading(error=f"{quote(text)} is not a finite number")
            if self.unit is None:
                return Reading(error=f"{quote(text)} has a unit, and training had none. Give the number alone")
            scan, unit = quantity.scan, quantity.unit
        elif self.unit:
            unit = self._unit_like_a_mark(folded) or (unit and fold(unit))

        if scan.is_ambiguous and scan.mark_if_decimal != self.decimal and not self.has_thousands:
            candidates = [scan.under("."), scan.under(",")]
        else:
            candidates = [scan.under(self.decimal or ".")]
        if unit and self.unit:
            converted = [units.convert(value, unit, self._folded_unit) for value in candidates]
            candidates = [value for value in converted if value is not None and abs(value) <= numbers.LARGEST]
            if not candidates:
                given = quote(text) if unit in folded else f"{quote(text)} in {quote(unit)}"
                return Reading(error=f"{given} cannot be converted to {quote(self.unit)} by its unit alone")
        reading = self._by_size(candidates, text) if len(candidates) > 1 else self._checked(candidates[0], scan, text)
        if self.words and reading.values:
            return reading._replace(values=reading.values + (0.0,) * len(self.words))
        return reading

    def _unit_like_a_mark(self, folded: str) -> str | None:
        """A plain number may end in %, H or L, and those may also be units."""
        last = folded[-1]
        if last == "%":
            return last
        is_unit = last in "hl" and not self.has_flags and units.are_convertible(last, self._folded_unit)
        return last if is_unit else None

    def _checked(self, value: float, scan: numbers.Scan, text: str) -> Reading:
        if scan.at_limit:
            return Reading((value,), ("at_limit", f"{quote(text)} was read as {value:g}."))
        low, high = self.usual_range
        if value in self.suspects:
            message = f"In training, {value:g} stood apart from the rest, {low:g} to {high:g}. It may mean missing."
            return Reading((value,), ("suspect_value", message))
        if not low <= value <= high:
            message = f"{value:g} is outside the range seen in training, {low:g} to {high:g}."
            return Reading((value,), ("out_of_range", message))
        return Reading((value,))

    def _by_size(self, readings: list[float], text: str) -> Reading:
        """Read 1,250 where training never showed that mark. Its readings differ a thousandfold."""
        low, high = self.usual_range
        largest = max(abs(low), abs(high))
        smallest = 0 if low <= 0 <= high else min(abs(low), abs(high))
        fitting = [value for value in readings if smallest / 10 <= abs(value) <= largest * 10]
        if len(fitting) != 1:
            return Reading(error=f"{quote(text)} could be {readings[0]:g} or {readings[1]:g}")
        message = f"{quote(text)} was read as {fitting[0]:g}, the reading near the training range."
        return Reading((fitting[0],), ("ambiguous_number", message))

    def spell(self, values: Sequence[float]) -> str:
        return next(compress(self.words, values[1:]), f"{values[0]:.10g}")

    def as_cell(self, value: object) -> str:
        """As the training column would have it. A patient's JSON number has a point, whatever that column had."""
        if isinstance(value, str):
            values = self.read(value).values
            if not values or any(values[1:]):
                return value
            value = values[0]
        text = as_text(value)
        return text.replace(".", ",") if self.decimal == "," else text

    @property
    def labels(self) -> list[str]:
        return self.words

    def keeping(self, labels: Collection[str]) -> Self:
        dropped = [word for word in self.words if word not in labels]
        kept = [word for word in self.words if word in labels]
        return self.changed(words=kept, missing_codes=[*self.missing_codes, *dropped])

    def _keys(self, folded: str) -> tuple[str, ...]:
        key = self.rules.key(folded)
        return (key, quantities.number_part(folded)) if self.unit else (key,)

    @cached_property
    def _folded_words(self) -> list[str]:
        return list(map(fold, self.words))

    @cached_property
    def _folded_unit(self) -> str:
        return fold(self.unit or "")
