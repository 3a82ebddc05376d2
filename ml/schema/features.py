"""The frozen schema: how each feature's text becomes a number, in training and ever after."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Literal, NamedTuple, TypeGuard

import numpy as np
from pydantic import Field

from ml.messages import listing, quote
from ml.schema import dates, numbers, words
from ml.schema.withheld import Withheld
from ml.tables.table import Cells
from ml.types import Floats, Frozen

MEANS_MISSING = -1


class Reading(NamedTuple):
    """One cell's number (NaN where missing), and anything that the caller must hear about it."""

    value: float = math.nan
    warning: tuple[str, str] | None = None  # A code and a message.
    error: str | None = None


class _Feature(Frozen):
    name: str
    missing_codes: list[str] = []
    """Texts that mean missing in this column, besides those that do in every column."""
    withheld: Withheld | None = None
    """Those that too few patients had, and a format-1 model's rare categories. The API never shows them."""

    @cached_property
    def _missing_keys(self) -> frozenset[str]:
        return words.MISSING | {words.key(code) for code in self.missing_codes}

    def read(self, text: str) -> Reading:
        folded = words.fold(text)
        if folded in words.MISSING or (self.missing_codes and words.key(folded) in self._missing_keys):
            return Reading()
        if self.withheld and (meaning := self.withheld.meaning_of(words.key(folded))) is not None:
            return Reading() if meaning == MEANS_MISSING else Reading(float(meaning))
        return self._read_present(folded, text)

    def _read_present(self, folded: str, text: str) -> Reading:
        raise NotImplementedError


class NumberFeature(_Feature):
    kind: Literal["number"] = "number"
    min: float
    max: float
    decimal: numbers.Mark | None = None
    """The decimal mark of the training column, if it showed one."""
    has_thousands: bool = False
    """Whether the training column grouped thousands with the other mark."""
    suspects: list[float] = []
    """Training values that stood apart from the rest, and may be codes or slips."""
    usual: tuple[float, float] | None = None
    """Where there are suspects, the range of the rest."""

    @cached_property
    def usual_range(self) -> tuple[float, float]:
        return self.usual or (self.min, self.max)

    def is_plain(self, value: object) -> TypeGuard[float]:
        """Whether this is a number that its own text would be read as, with nothing to say about it."""
        low, high = self.usual_range
        return (
            (type(value) is float or type(value) is int)
            and not (self.missing_codes or self.withheld)
            and low <= value <= high
        )

    def _read_present(self, folded: str, text: str) -> Reading:
        scan = numbers.scan(folded)
        if scan is None:
            return Reading(error=f"{quote(text)} is not a finite number")
        if scan.is_ambiguous and scan.mark_if_decimal != self.decimal and not self.has_thousands:
            return self._read_by_size(scan, text)
        value = scan.under(self.decimal or ".")
        if scan.at_limit:
            return Reading(value, ("at_limit", f"{quote(text)} was read as {value:g}."))
        low, high = self.usual_range
        if value in self.suspects:
            message = f"In training, {value:g} stood apart from the rest, {low:g} to {high:g}. It may mean missing."
            return Reading(value, ("suspect_value", message))
        if not low <= value <= high:
            message = f"{value:g} is outside the range seen in training, {low:g} to {high:g}."
            return Reading(value, ("out_of_range", message))
        return Reading(value)

    def _read_by_size(self, scan: numbers.Scan, text: str) -> Reading:
        """Read 1,250 where training never showed that mark. Its readings differ a thousandfold."""
        readings = [scan.under("."), scan.under(",")]
        low, high = self.usual_range
        largest = max(abs(low), abs(high))
        smallest = 0 if low <= 0 <= high else min(abs(low), abs(high))
        fitting = [value for value in readings if smallest / 10 <= abs(value) <= largest * 10]
        if len(fitting) != 1:
            return Reading(error=f"{quote(text)} could be {readings[0]:g} or {readings[1]:g}")
        message = f"{quote(text)} was read as {fitting[0]:g}, the reading near the training range."
        return Reading(fitting[0], ("ambiguous_number", message))


class BooleanFeature(_Feature):
    kind: Literal["boolean"] = "boolean"

    def _read_present(self, folded: str, text: str) -> Reading:
        truth = words.truth(words.key(folded))
        return Reading(error=f"{quote(text)} is not yes or no") if truth is None else Reading(float(truth))


class CategoryFeature(_Feature):
    kind: Literal["category"] = "category"
    categories: list[str | None]
    """Null stands for one that is withheld."""

    @cached_property
    def shown(self) -> list[str]:
        return [category for category in self.categories if category is not None]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {words.key(name): position for position, name in enumerate(self.categories) if name is not None}

    @cached_property
    def _positions_by_truth(self) -> dict[bool | None, int]:
        """So that JSON's true finds Yes among Yes, No and Former. Lone letters may mean anything."""
        spelled = {key: at for key, at in self._positions.items() if not (len(key) == 1 and key.islower())}
        return {words.truth(key): at for key, at in spelled.items() if words.truth(key) is not None}

    def _read_present(self, folded: str, text: str) -> Reading:
        position = self._positions.get(words.key(folded))
        if position is None and folded in ("true", "false", "yes", "no"):
            position = self._positions_by_truth.get(words.truth(folded))
        if position is None:
            known = listing(map(quote, self.shown))
            message = (
                f"{quote(text)} was not seen in training, or in too few patients, so it counts as unknown. "
                f"Known: {known}."
            )
            return Reading(warning=("unknown_category", message))
        return Reading(float(position))


class DateFeature(_Feature):
    """A date that a job asked to use, as days since 1970."""

    kind: Literal["date"] = "date"
    format: str

    def _read_present(self, folded: str, text: str) -> Reading:
        for pattern in (self.format, "%Y-%m-%d"):
            if (days := dates.days(folded, pattern)) is not None:
                return Reading(float(days))
        return Reading(error=f"{quote(text)} is not a date in the form {self.format}")


Feature = Annotated[NumberFeature | BooleanFeature | CategoryFeature | DateFeature, Field(discriminator="kind")]


def column_values(read: Callable[[str], Reading], cells: Cells) -> Floats:
    return np.array([read(text).value for text in cells.distinct])[cells.codes]
