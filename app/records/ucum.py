"""UCUM's codes, as the spellings that a table's cells have."""

import re

from ml.cells import units
from ml.cells.words import plain

_ATOMS = {"a": "year", "m": "meter", "Cel": "celsius", "[lb_av]": "lb", "[oz_av]": "oz", "[in_i]": "in", "[ft_i]": "ft"}
# A note above the line means nothing. One below it, as in mL/min/{1.73_m2}, makes another unit.
_NOTE = re.compile(r"(?<!/)\{[^}]*\}")


def convert(value: float, source: str, target: str) -> float | None:
    """None where the units alone do not settle it. Either may be a code, or as people write it."""
    start, end = spelling(source), spelling(target)
    if start == end:
        return value
    return units.convert(value, start, end) if start and end else None


def spelling(code: str) -> str:
    """Empty for a plain number."""
    bare = _NOTE.sub("", code.strip())
    folded = plain(re.sub(r"[\[\]{}_ ]", "", _ATOMS.get(bare, bare))).replace("μ", "u")
    return re.sub("^1(?=/|$)", "", folded)
