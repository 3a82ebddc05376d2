"""A number with its unit, in one part or two: 101 mg/dL, 5'11", 7 lb 4 oz, or 28+3 weeks."""

import re
from typing import NamedTuple

from ml.cells import numbers, units, words

_MOST_CHARACTERS = 60
_WITH_UNIT = re.compile(
    r"((?:[<>]=?|[≤≥])? ?[+-]?[.,]?[0-9](?:[0-9.,]|[ '’](?=[0-9]{3}\b))*\+?) ?"
    r"((?:[x×*] ?|(?<= ))10[\^*e]?[0-9⁰-⁹¹²³]{1,2} ?/ ?\w+|/?(?:[^\W\d_]|[°℃℉%'\"′″’”])[^;,()]*?)"
    r"( (?:hh?|ll?)| ?[↑↓*])?"
)
_UNIT_WORD = r"[^\W\d_]+|['\"′″’”]{1,2}"
_TWO_PARTS = re.compile(rf"([0-9]{{1,3}}) ?({_UNIT_WORD}),?[ -]?([0-9]{{1,2}}(?:\.[0-9]+)?) ?({_UNIT_WORD})?")
_WEEKS_AND_DAYS = re.compile(
    r"([0-9]{1,2}) ?(?:w|wks?|weeks?|周|週)?(?: ?\+ ?([0-6])(?:/7)?| ([0-6])/7)"
    r" ?(?:d|days?|w|wks?|weeks?|ssw|[天日周週])?"
)
# A larger unit, the smaller one that may follow it, and how many of those it holds.
_PARTS = {
    "foot": ("inch", 12),
    "year": ("month", 12),
    "week": ("day", 7),
    "hour": ("minute", 60),
    "pound": ("ounce", 16),
}


class Quantity(NamedTuple):
    scan: numbers.Scan
    unit: str  # Folded.
    is_compound: bool = False
    is_flagged: bool = False


def scan(folded: str) -> Quantity | None:
    """Whatever follows a number is offered as its unit. The column decides whether it is one."""
    if len(folded) > _MOST_CHARACTERS:
        return None
    if compound := _weeks_and_days(folded) or _in_two_parts(folded):
        return compound
    parts = _WITH_UNIT.fullmatch(folded)
    number = numbers.scan(parts[1]) if parts else None
    return Quantity(number, parts[2], is_flagged=bool(parts[3])) if parts and number else None


def number_part(folded: str) -> str:
    """So that the missing code 999 finds `999 kg`."""
    parts = _WITH_UNIT.fullmatch(folded) if len(folded) <= _MOST_CHARACTERS else None
    return words.by_value(parts[1] if parts and units.known(parts[2]) else folded)


def _weeks_and_days(folded: str) -> Quantity | None:
    parts = _WEEKS_AND_DAYS.fullmatch(folded)
    return _compound(int(parts[1]) + int(parts[2] or parts[3]) / 7, "weeks") if parts else None


def _in_two_parts(folded: str) -> Quantity | None:
    parts = _TWO_PARTS.fullmatch(folded)
    larger = units.known(parts[2]) if parts else None
    if parts is None or larger is None or larger.expression not in _PARTS:
        return None
    smaller, each = _PARTS[larger.expression]
    is_smaller = parts[4] in (None, "m") or units.known(parts[4]) == units.Unit(smaller)
    if not is_smaller or float(parts[3]) >= each:
        return None
    if smaller == "inch":
        return _compound(int(parts[1]) * each + float(parts[3]), "in")
    return _compound(int(parts[1]) + float(parts[3]) / each, larger.expression + "s")


def _compound(value: float, unit: str) -> Quantity:
    return Quantity(numbers.Scan(value, value), unit, is_compound=True)
