"""What a column's name says."""

import re
from collections.abc import Collection
from difflib import get_close_matches

_CODE = re.compile(r"(.* (id|code)|code|zip|(.* )?icd ?[0-9]+( cm)?|icd|diag|diagnosis|dx)( ?[0-9]+)?")
_MEASUREMENT = re.compile(
    r"\b(age|years?|months?|weeks?|days?|time|count|score|dose|weight|height|charges?|costs?|income|load|platelets?)\b"
)
_PRESSURE = re.compile(r"\b(n?i?bp|rr|blood ?pressure|pressure|blutdruck|ta|ад)\b|血压|血圧")


def name_words(name: str) -> str:
    """`PatientID`, `patient_id` and `Patient ID` all give `patient id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200]).replace("#", " no ")
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def names_a_code(name: str) -> bool:
    return bool(_CODE.fullmatch(name_words(name)))


def names_a_measurement(name: str) -> bool:
    return bool(_MEASUREMENT.search(name_words(name)))


def names_a_pressure(name: str) -> bool:
    return bool(_PRESSURE.search(name_words(name)))


def misspelling_of(name: str, names: Collection[str]) -> str | None:
    """The one of `names` that this may be: `Site_ID` for `site_id`, `glucse` for `glucose`, `Age (y)` for `age`."""
    by_words = {name_words(each): each for each in names}
    own = name_words(name)
    if close := get_close_matches(own, by_words, 1, cutoff=0.75):
        return by_words[close[0]]
    for spaced, each in by_words.items():
        is_shuffled = len(own) > 2 and sorted(own) == sorted(spaced)
        is_longer = bool(own and spaced) and (f" {spaced} " in f" {own} " or f" {own} " in f" {spaced} ")
        is_cut_short = min(len(own), len(spaced)) > 2 and (own.startswith(spaced) or spaced.startswith(own))
        if is_shuffled or is_longer or is_cut_short:
            return each
    return None
