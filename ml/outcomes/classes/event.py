"""Which class is the event and which is health, where the classes' own words say so. Never by how rare one is."""

import re

from ml.cells import words
from ml.columns.names import name_words

_ILL = re.compile(
    r"dead|died?|deaths?|deceased|expired|fatal|malignan(t|cy)|cancer|pos|positive?|sick|ill|diseased?|abnormal"
    r"|pathologic(al)?|present|cases?|events?|relapsed?|recurred|recurrence|affected|infected|readmitted"
    r"|tot|verstorben|gestorben|krank|bösartig|maligne?|décédée?|décès|malade|positif|muert[oa]|fallecid[oa]"
    r"|enferm[oa]|maligno|positivo|óbito|死亡|阳性|恶性|患病|异常|复发|病例组?"
)
_WELL = re.compile(
    r"alive|lived?|living|surviv(ed?|es|or|al)|benigne?|neg|negative?|healthy|well|normal|absent|controls?|none"
    r"|censor(ed)?|cured|recovered|lebend|lebt|überlebt|gesund|gutartig|vivante?|sain|négatif|viv[oa]|san[oa]"
    r"|benigno|negativo|存活|生存|阴性|良性|健康|正常|对照组?"
)
_EITHER_WAY = re.compile(r"\b(cens|censor(ed|ing)?|cnsr)\b")  # Some code an event as 1 here, and some as 0.
_NO_NEWS = re.compile(r"\b(lost|unknown|withdrawn|withdrew|(triple|gram|er|pr|her ?2|receptor) (neg|pos)\w*)\b")
_NEGATED = re.compile(
    r"(?:did not|not|non|no|without|nicht|keine?|sans|sin|un|无|未|非|不) ?(?P<before>.+)|(?P<after>.+) free"
)


def event_among(classes: list[str], target: str) -> str | None:
    """Of two classes."""
    if agreeing := [name for name in classes if words.truth(words.key(name))]:
        is_plain = words.are_booleans(set(map(words.key, classes))) and not _EITHER_WAY.search(name_words(target))
        return agreeing[0] if is_plain else None
    if any(_NO_NEWS.search(name_words(name)) for name in classes):
        return None
    first, second = (_illness(name, classes) for name in classes)
    if first == second:
        return None
    return classes[0] if first > second else classes[1]


def adverse_among(classes: list[str], target: str) -> str | None:
    """What follow-up would be waiting for. Under `alive`, that is the no."""
    event = event_among(classes, target) if len(classes) == 2 else None
    if event is None or healthy_among(classes, target, event) != event:
        return event
    return next(name for name in classes if name != event)


def healthy_among(classes: list[str], target: str, event: str | None) -> str | None:
    healthy = [name for name in classes if _illness(name, classes) < 0 and not _NO_NEWS.search(name_words(name))]
    if len(classes) == 2 and words.are_booleans(set(map(words.key, classes))):
        is_good_news = _illness(target, []) < 0  # Under `survived`, it is the yes that is healthy.
        is_good_news &= not _EITHER_WAY.search(name_words(target))
        healthy = [name for name in classes if is_good_news and words.truth(words.key(name))]
    if len(healthy) == 1:
        return healthy[0]
    if event is not None:
        return next(name for name in classes if name != event)
    return None


def _illness(name: str, classes: list[str]) -> int:
    """1 for a word of illness, -1 for a word of health, and 0 for one that says neither."""
    if name.strip() in ("+", "-"):
        return 1 if name.strip() == "+" else -1
    text = name_words(name)
    if text in ("no", "无", "否"):
        return -1
    if negated := _NEGATED.fullmatch(text):
        rest = negated["before"] or negated["after"]
        if own := _by_its_words(rest):
            return -own
        # As in notckd beside ckd, or "no diabetes". Stable beside unstable could be either way round.
        if not text.startswith("un") and (rest in map(name_words, classes) or " " in text):
            return -1
    return _by_its_words(text)


def _by_its_words(text: str) -> int:
    parts = text.split()
    is_ill, is_well = (any(map(pattern.fullmatch, parts)) for pattern in (_ILL, _WELL))
    if is_ill and is_well:  # "Cancer absent", or "alive with disease".
        return -1 if parts[-1] in ("absent", "negative", "neg") else 0
    return is_ill - is_well
