"""The words that cells hold: for missing, for yes and no, and for categories."""

import re
import string
import unicodedata
from decimal import Decimal

PLAIN_MISSING = frozenset({"", "?", "na", "n/a", "nan", "null", ".", "#n/a"})
# As databases, their shells and statistics programs write it. Case has been folded, so MySQL's is in lower case.
_NULLS = frozenset(
    {r"\n", r"\\n", "␀", "dbnull", "#null!", "$null$", "#null#", "0000-00-00", "0000-00-00 00:00:00"}
    | {f"{left}{word}{right}" for left, right in ("()", "[]", "<>", "{}") for word in ("null", "na", "nan", "missing")}
    | {"(blank)", "(empty)", "<nil>"}
    | {f".{letter}" for letter in string.ascii_lowercase}
)
MISSING = PLAIN_MISSING | _NULLS

# Missing among numbers, booleans, dates, grades and choices. Among categories, each is one more.
NOT_RECORDED = frozenset(
    {"unk", "unknown", "not known", "not done", "not recorded", "not tested", "not measured", "not available"}
    | {"not applicable", "missing", "refused", "don't know", "nd", "n.d.", "n.a.", "nk", "-", "--", "–", "—", "/"}
    | {"not performed", "not assessed", "not documented", "not reported", "no data", "pending", "n/k", "n/d", "---"}
    | {"#div/0!", "#value!", "#ref!", "#num!", "#name?"}
    | {"unbekannt", "k.a.", "inconnu", "desconocido", "desconhecido", "sconosciuto", "onbekend"}
    | {"неизвестно", "нет данных", "н/д", "不明", "모름", "미상"}
    | {"未知", "不详", "不詳", "未查", "未测", "未检", "未做", "未记录", "缺失"}
)

_YES = {"1", "yes", "y", "true", "t", "checked", "是", "有", "ja", "wahr", "oui", "vrai", "sí", "verdadero"}
_NO = {"0", "no", "n", "false", "f", "unchecked", "否", "无", "nein", "falsch", "non", "faux", "falso"}

# Full-width forms only. NFKC would also turn 10² into 102.
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x2212: ord("-"), 0x200B: None, 0xFEFF: None}
_PLAIN_NUMBER = re.compile(r"[+-]?[0-9]{1,25}(?:\.[0-9]{0,25}|,(?:[0-9]{1,2}|[0-9]{4,25}))?")
_PADDED_CODE = re.compile(r"0[0-9]+\.0*[1-9]")  # The diagnosis 038.9 is not the procedure 38.9.
# How exports keep a spreadsheet from changing a cell: ="0042" and '0042.
_GUARDED = re.compile(r"""="([^"]*)"|'([0-9+-][^']*)""")


def plain(text: str) -> str:
    """Text without its differences of case, spacing and character width."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_NARROW))
    return " ".join(text.split()).casefold()


def fold(text: str) -> str:
    """Plain text, without a spreadsheet's guard around it or a full stop after its only sentence."""
    folded = plain(text)
    if folded.startswith(("=", "'")):
        folded = _unguarded(folded)
    if folded.endswith((".", "。")) and folded[-2:-1].isalpha() and folded.count(".") <= 1:
        return folded[:-1]
    return folded


def by_value(folded: str) -> str:
    """A number in one spelling, so that 2, 2.0 and 02 are one. Any other text stays as it is."""
    if not _PLAIN_NUMBER.fullmatch(folded) or _PADDED_CODE.match(folded):
        return folded
    digits = f"{Decimal(folded.replace(',', '.')):f}"
    digits = digits.rstrip("0").removesuffix(".") if "." in digits else digits
    return "0" if digits == "-0" else digits


def key(text: str) -> str:
    """What two spellings of one value share: `ICU` and `icu`, or `2` and `2.0`."""
    return by_value(fold(text))


def as_spelt(text: str) -> str:
    return unicodedata.normalize("NFC", _unguarded(" ".join(text.split())))


def label(text: str) -> str:
    """A value as it is shown: as the file spells it, but `1.0` is `1`."""
    spelt = as_spelt(text)
    has_decimals = _PLAIN_NUMBER.fullmatch(spelt) and not spelt.lstrip("+-").isdigit()
    return key(spelt) if has_decimals else spelt


def _unguarded(text: str) -> str:
    guarded = _GUARDED.fullmatch(text)
    return (guarded[1] or guarded[2] or "").strip() if guarded else text


def is_missing(folded: str) -> bool:
    return folded in MISSING


def truth(folded: str) -> bool | None:
    return True if folded in _YES else False if folded in _NO else None


def are_booleans(keys: set[str]) -> bool:
    """Whether the keys are all yes or no. A lone F may be a sex, and T and N may be tumour and normal."""
    letters = {key for key in keys if len(key) == 1 and key.isascii() and key.isalpha()}
    letters_agree = letters <= {"y", "n"} or letters <= {"t", "f"} or len(keys) > 2
    return bool(keys) and keys <= _YES | _NO and letters_agree and keys not in ({"f"}, {"t"})
