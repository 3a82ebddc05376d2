"""Grades as a dipstick or a slide is scored: -, ±, +, ++, or 0, trace, 1+, 2+."""

import re

_NONE = {"-", "–", "—", "0", "neg", "negative", "nil", "none", "absent", "negativ", "阴性", "陰性", "отр"}
_TRACE = {"±", "+-", "-+", "+/-", "trace", "tr", "spur", "弱阳性", "微量", "следы"}
_PLUSES = re.compile(r"(\+{1,6})|([1-6]) ?\+")
_BARE = re.compile(r"\+?([0-6])(\.0)?")


def grade(folded: str) -> float | None:
    text = _unbracketed(folded)
    if text in _NONE:
        return 0.0
    if text in _TRACE:
        return 0.5
    if pluses := _PLUSES.fullmatch(text):
        return float(pluses[2] or len(pluses[1]))
    bare = _BARE.fullmatch(text)
    return float(bare[1]) if bare else None


def has_plus(folded: str) -> bool:
    return bool(_PLUSES.fullmatch(_unbracketed(folded)))


def name(value: float) -> str:
    return {0.0: "-", 0.5: "±"}.get(value, f"{value:g}+")


def _unbracketed(folded: str) -> str:
    return folded[1:-1].strip() if folded.startswith("(") and folded.endswith(")") else folded
