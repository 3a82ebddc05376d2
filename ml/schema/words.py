"""The words that cells hold: for missing, for yes and no, and for categories."""

import re
import unicodedata
from decimal import Decimal

MISSING = frozenset({"", "?", "na", "n/a", "nan", "null", ".", "#n/a"})

# Missing only among numbers and booleans, and only once reported. Among words they are categories.
NOT_RECORDED = frozenset(
    {"unk", "unknown", "not known", "not done", "not recorded", "not tested", "not measured", "not available"}
    | {"not applicable", "missing", "refused", "don't know", "nd", "n.d.", "n.a.", "nk", "-", "--", "–", "—", "/"}
    | {"#null!", "#div/0!", "#value!", "#ref!", "#num!", "#name?"}
    | {"unbekannt", "k.a.", "inconnu", "desconocido", "未知", "不详", "未查", "未测", "未做", "缺失"}
)

_YES = {"1", "yes", "y", "true", "t", "checked", "是", "有", "ja", "wahr", "oui", "vrai", "sí", "verdadero"}
_NO = {"0", "no", "n", "false", "f", "unchecked", "否", "无", "nein", "falsch", "non", "faux", "falso"}

# Full-width forms only. NFKC would also turn 10² into 102.
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x2212: ord("-"), 0x200B: None, 0xFEFF: None}
_PLAIN_NUMBER = re.compile(r"[+-]?[0-9]{1,25}(?:\.[0-9]{0,25}|,(?:[0-9]{1,2}|[0-9]{4,25}))?")
_PADDED_CODE = re.compile(r"0[0-9]+\.0*[1-9]")  # The diagnosis 038.9 is not the procedure 38.9.


def fold(text: str) -> str:
    """Text without its differences of case, spacing and character width."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_NARROW))
    return " ".join(text.split()).casefold()


def key(text: str) -> str:
    """What two spellings of one value share: `ICU` and `icu`, or `2` and `2.0`."""
    folded = fold(text)
    if not _PLAIN_NUMBER.fullmatch(folded) or _PADDED_CODE.match(folded):
        return folded
    digits = f"{Decimal(folded.replace(',', '.')):f}"
    digits = digits.rstrip("0").removesuffix(".") if "." in digits else digits
    return "0" if digits == "-0" else digits


def label(text: str) -> str:
    """A value as it is shown: as the file spells it, but `1.0` is `1`."""
    spaced = " ".join(text.split())
    has_decimals = _PLAIN_NUMBER.fullmatch(spaced) and not spaced.lstrip("+-").isdigit()
    return key(spaced) if has_decimals else unicodedata.normalize("NFC", spaced)


def is_missing(folded: str) -> bool:
    return folded in MISSING


def truth(folded: str) -> bool | None:
    return True if folded in _YES else False if folded in _NO else None


def are_booleans(keys: set[str]) -> bool:
    """Whether the keys are all yes or no. A lone F may be a sex, and T and N may be tumour and normal."""
    letters = {key for key in keys if len(key) == 1 and key.isascii() and key.isalpha()}
    letters_agree = letters <= {"y", "n"} or letters <= {"t", "f"} or len(keys) > 2
    return bool(keys) and keys <= _YES | _NO and letters_agree and keys not in ({"f"}, {"t"})
