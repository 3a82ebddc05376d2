"""Which spellings in a column are one value: `M` and `male` are, and the codes `0331` and `331` are not."""

import re
from collections.abc import Collection
from typing import Self

from ml.cells import words
from ml.types import Frozen

# A family applies to a column that holds two of its meanings and little else, since a lone M could be anything.
_FAMILIES = (
    (
        ("male", "m", "man", "männlich", "masculin", "masculino", "homme", "男", "男性", "мужской", "муж", "м", "남"),
        ("female", "f", "w", "woman", "weiblich", "féminin", "femenino", "feminino", "femme", "女", "女性", "женский",
         "жен", "ж", "여"),
    ),
    (
        ("positive", "pos", "+", "(+)", "+ve", "positiv", "positif", "positivo", "阳性", "陽性"),
        ("negative", "neg", "-", "(-)", "-ve", "negativ", "négatif", "negativo", "阴性", "陰性"),
    ),
    (("left", "l", "lt", "左", "左侧"), ("right", "r", "rt", "右", "右侧"), ("bilateral", "both", "双侧")),
    (("yes", "y", "true", "是", "ja", "oui"), ("no", "n", "false", "否", "nein", "non")),
)  # fmt: skip
_MOST_STRANGERS = 2

PADDED = re.compile(r"0[0-9]{2,}(\.[0-9]+)?")
LETTERED = re.compile(r"[ve][0-9]{2,3}(\.[0-9]{1,2})?|[a-z][0-9]{2}\.[0-9]{1,4}")  # V58, E849.7 and I21.4.
_DIAGNOSIS = re.compile(r"[0-9]{3}\.[0-9]{1,2}")
_NEEDLESS_ZERO = re.compile(r"([0-9]+)\.0|([0-9]{1,3}\.[0-9]{3})0")  # As a program writes the number 2, or 1.251.


class Spellings(Frozen):
    are_codes: bool = False
    """Whether zeros before or after a number's digits are part of its name."""
    synonyms: dict[str, str] = {}
    """For a spelling, the one that stands for it."""

    @classmethod
    def among(cls, folded: Collection[str], *, named_as_codes: bool = False) -> Self:
        if named_as_codes or _look_like_codes(folded):
            return cls(are_codes=True)
        return cls(synonyms=_synonyms(folded))

    def key(self, folded: str) -> str:
        if self.are_codes:
            return _as_code(folded)
        return self.synonyms.get(folded) or words.by_value(folded)

    def label(self, text: str) -> str:
        return _as_code(words.as_spelt(text)) if self.are_codes else words.label(text)


def _as_code(text: str) -> str:
    written = _NEEDLESS_ZERO.fullmatch(text)
    return written[1] or written[2] if written else text


def _look_like_codes(folded: Collection[str]) -> bool:
    if any(PADDED.fullmatch(text) or LETTERED.fullmatch(text) for text in folded):
        return True
    decimals = [text for text in folded if "." in _as_code(text)]
    return bool(decimals) and all(map(_DIAGNOSIS.fullmatch, decimals))


def _synonyms(folded: Collection[str]) -> dict[str, str]:
    for family in _FAMILIES:
        synonyms = {spelling: meaning[0] for meaning in family for spelling in meaning}
        meanings = {synonyms[text] for text in folded if text in synonyms}
        if len(meanings) < 2:
            continue
        strangers = [text for text in folded if text not in synonyms and text not in words.NOT_RECORDED]
        # Among A, M, N and Y, the letters are a code of their own.
        if len(strangers) <= _MOST_STRANGERS and not any(text.isascii() and len(text) == 1 for text in strangers[1:]):
            return synonyms
    return {}
