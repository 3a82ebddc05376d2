"""Several answers in one cell, as survey tools, databases and people write them."""

import ast
import json
import re
from contextlib import suppress
from functools import cache

from ml.cells import words
from ml.cells.values import as_text

SURE_SEPARATORS = ";；؛|、\n"
COMMAS = ",，،"
OTHER_SEPARATORS = ("/", "+", "&", " ")  # Each is more often part of an answer.
NO_CHOICE = frozenset({"none", "nil", "none of the above", "none of these", "keine", "aucun", "ninguno", "нет", "无"})

_BRACKETED = re.compile(r"\[(.*)\]|\{(.*)\}|c\((.*)\)", re.DOTALL)  # JSON's or Python's, Postgres's and R's.
_ITEM = re.compile(r'"([^"]*)"|([^,]+)')


def split(text: str, separators: str) -> list[str]:
    """A separator inside brackets is part of its answer: `pain (chest, arm)`."""
    items = _items(text.strip())
    if items is None:
        text = text.replace(";#", ";")  # As SharePoint separates them.
        items = _answer(separators).findall(text.replace(" and ", "&") if "&" in separators else text)
    spelt = (words.as_spelt(item) for item in items)
    return [item for item in spelt if item]


@cache
def _answer(separators: str) -> re.Pattern[str]:
    return re.compile(rf"(?:[(（][^()（）]{{0,200}}[)）]|[^{re.escape(separators)}])+")


def _items(text: str) -> list[str] | None:
    inside = _BRACKETED.fullmatch(text)
    if inside is None:
        return None
    if inside[1] is not None:
        for parse in (json.loads, ast.literal_eval) if "\\" not in text else (json.loads,):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                items = parse(text)
                is_flat = isinstance(items, list) and not any(isinstance(item, list | dict) for item in items)
                return list(map(as_text, items)) if is_flat else None
    listed = inside[inside.lastindex or 0]
    if any(bracket in listed for bracket in "[]{}"):
        return None
    return [quoted or bare for quoted, bare in _ITEM.findall(listed.replace(', "', ',"'))]
