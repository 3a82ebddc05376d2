"""Two numbers in a cell, as a blood pressure is written."""

import re

from ml.cells import units, words

_PART = r"[0-9]{1,4}(?:[.,][0-9]+)?|\?|-+|n/?a|"
_PAIR = re.compile(rf"({_PART}) ?(?:[/\\⁄]|over) ?({_PART})(?: ?([^\W\d_][\w. ]{{0,15}}))?")


def split(folded: str) -> tuple[str, str] | None:
    """Each part with the unit, if there is one. A part that was not written is empty."""
    parts = _PAIR.fullmatch(folded) if len(folded) < 50 else None
    if parts is None or folded in words.NOT_RECORDED or (parts[3] and not units.known(parts[3])):
        return None
    first, second = (f"{part} {parts[3] or ''}".strip() if part[:1].isdigit() else "" for part in parts.group(1, 2))
    return (first, second) if first or second else None
