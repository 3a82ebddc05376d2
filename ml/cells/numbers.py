"""Numbers as people write them: either decimal mark, thousands, per cent signs, limits and a laboratory's flags."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np

from ml.types import Floats

Mark = Literal[".", ","]

LARGEST = 3.4e38  # Networks compute in float32.

_AFFIXED = re.compile(
    r"([<>]=?|[≤≥])? ?([+-]?)([0-9.,' ’]*[0-9]\.?)(e[+-]?[0-9]{1,4})? ?(\+|%?(?: ?(?:hh?|ll?|[↑↓*]))?)"
)
_WITH_POINT = re.compile(
    r"[0-9]*\.?[0-9]*|[1-9][0-9]{0,2}([,' ’])[0-9]{3}(?:\1[0-9]{3})*(?:\.[0-9]*)?"
    r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}(?:\.[0-9]*)?"  # Lakhs and crores.
)
_WITH_COMMA = re.compile(r"[0-9]*,?[0-9]*|[1-9][0-9]{0,2}([.' ’])[0-9]{3}(?:\1[0-9]{3})*(?:,[0-9]+)?")
_SIMPLE = re.compile(r"-?[0-9]{1,20}(?:\.(?:[0-9]{1,2}|[0-9]{4,20}))?")
_DECIMAL_OR_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")
_MOST_CHARACTERS = 60
_MOST_DIGITS = 25
_DIGITS, _WHOLE = re.compile(r"[0-9-]*"), re.compile(r"-?[0-9]+")
_DIGITS_AND_POINTS, _DECIMAL = re.compile(r"[0-9.-]*"), re.compile(r"-?[0-9]+(?:\.[0-9]+)?")


class Scan(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma. At least one is set."""

    with_point: float | None
    with_comma: float | None
    at_limit: bool = False  # Written as <0.5, >300 or 90+.

    @property
    def is_ambiguous(self) -> bool:
        return None not in (self.with_point, self.with_comma) and self.with_point != self.with_comma

    @property
    def proven_mark(self) -> Mark | None:
        return "." if self.with_comma is None else "," if self.with_point is None else None

    @property
    def mark_if_decimal(self) -> Mark:
        """For an ambiguous cell, the mark that it holds."""
        return "." if abs(self.under(".")) < abs(self.under(",")) else ","

    def under(self, mark: Mark) -> float:
        """The value where `mark` is the decimal mark. A cell that has one reading keeps it."""
        readings = (self.with_point, self.with_comma) if mark == "." else (self.with_comma, self.with_point)
        return next(value for value in readings if value is not None)


def scan(folded: str) -> Scan | None:
    if _SIMPLE.fullmatch(folded):  # Most cells, so worth a short path.
        value = float(folded)
        return Scan(value, None if "." in folded else value)
    parts = _AFFIXED.fullmatch(folded) if len(folded) <= _MOST_CHARACTERS else None
    if parts is None:
        return None
    limit, sign, digits, exponent, suffix = parts.groups("")

    def read(pattern: re.Pattern[str], mark: Mark) -> float | None:
        if not pattern.fullmatch(digits):
            return None
        value = float(sign + re.sub(f"[^0-9{mark}]", "", digits).replace(",", ".") + exponent)
        return value if abs(value) <= LARGEST else None

    with_point, with_comma = read(_WITH_POINT, "."), read(_WITH_COMMA, ",")
    if exponent and with_point is not None and with_comma is not None and with_point != with_comma:
        with_point, with_comma = (with_point, None) if "." in digits else (None, with_comma)
    return (
        None
        if with_point is None and with_comma is None
        else Scan(with_point, with_comma, bool(limit) or suffix == "+")
    )


def read_digits(texts: Sequence[str], *, with_points: bool) -> Floats:
    """NaN for any text that is more than digits with a sign, and perhaps a decimal point."""
    allowed = _DIGITS_AND_POINTS if with_points else _DIGITS
    if allowed.fullmatch("".join(texts)) and max(map(len, texts), default=0) <= _MOST_DIGITS:
        with suppress(ValueError):  # Most columns hold nothing else, and need no look at each cell.
            return np.fromiter(map(float, [text or "nan" for text in texts]), float, len(texts))
    is_number = (_DECIMAL if with_points else _WHOLE).fullmatch
    return np.array([float(text) if len(text) <= _MOST_DIGITS and is_number(text) else np.nan for text in texts])


def unmistakable(text: str) -> str:
    """Python's spelling of a number, changed so that 1.251 cannot be taken for a thousand and more."""
    return text + "0" if _DECIMAL_OR_THOUSANDS.fullmatch(text) else text
