"""Dates, with one format to a column."""

import re
from collections.abc import Collection
from datetime import date, datetime, timedelta

# Day first comes before month first, and only matters where no cell settles it.
FORMATS = (
    *("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y"),
    *("%d-%b-%Y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y", "%d-%b-%y", "%d%b%Y", "%Y-%m", "%m-%Y", "%b-%Y", "%B-%Y"),
)
COMPACT = "%Y%m%d"

_TIME = re.compile(r"[ t]+[0-9]{1,2}:[0-9]{2}(:[0-9]{2}([.,][0-9]+)?)? ?([ap]m)? ?(z|utc|[+-][0-9:]{2,5})?$")
_SEPARATORS = re.compile(r"[ ,./年月日-]+")
_SHAPE = re.compile(
    r"[0-9]{1,4}([./-])[0-9]{1,2}\1[0-9]{1,4}|[0-9]{4}[/-][0-9]{2}|[0-9]{2}/[0-9]{4}|[0-9]{4}年.{2,8}"
    r"|([0-9]{1,2}\.?[ /-]?)?[a-z]{3,9}\.?[ /-]?([0-9]{1,2},? )?[0-9]{2,4}"
)
_MONTH = r"(jan|feb|m[aä]r|mrz|a[pb]r|ma[yi]|jun|jul|a[ug][go]|sept?|o[ck]t|nov|de[cz]|dic|ene)"
_DAY_AND_MONTH = re.compile(rf"[0-9]{{1,2}}(-|\. ?){_MONTH}|{_MONTH}[- ][0-9]{{1,2}}|[0-9]{{1,2}}月[0-9]{{1,2}}日")
_EPOCH = date(1970, 1, 1)


def looks_like_date(folded: str) -> bool:
    shaped = len(folded) < 50 and _SHAPE.fullmatch(_TIME.sub("", folded))
    return bool(shaped) and any(days(folded, pattern) is not None for pattern in FORMATS)


def is_compact_date(folded: str) -> bool:
    return len(folded) == 8 and folded.startswith(("19", "20")) and days(folded, COMPACT) is not None


def days(folded: str, pattern: str) -> int | None:
    """Days since 1970."""
    try:
        moment = datetime.strptime(_SEPARATORS.sub("-", _TIME.sub("", folded)).strip("-"), pattern)
    except ValueError:
        return None
    return (moment.date() - _EPOCH).days if 1850 <= moment.year <= 2200 else None


def fitting_formats(texts: Collection[str]) -> list[str]:
    """The formats that read every text, leaving out any that only repeats another's readings."""
    calendar_days = sorted({_TIME.sub("", text) for text in texts})
    fitting: dict[tuple[int | None, ...], str] = {}
    for pattern in (COMPACT,) if all(map(str.isdigit, calendar_days)) else FORMATS:
        if all(days(text, pattern) is not None for text in calendar_days):
            fitting.setdefault(tuple(days(text, pattern) for text in calendar_days), pattern)
    return list(fitting.values())


def spell(days: float) -> str:
    return (_EPOCH + timedelta(days=int(days))).isoformat()


def is_day_and_month(folded: str) -> bool:
    """As a spreadsheet shows what it took for a date, such as 14-Oct for the band 10-14."""
    return bool(_DAY_AND_MONTH.fullmatch(folded))
