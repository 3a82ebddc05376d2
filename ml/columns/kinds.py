"""Deciding what kind of thing a column holds."""

import re
from itertools import islice
from typing import Literal

from ml.cells import dates, grades, pairs, words
from ml.cells.spellings import LETTERED, PADDED
from ml.columns.choices import find_separators
from ml.columns.identifiers import Role, identifier_role, is_patient_key
from ml.columns.names import name_words, names_a_code, names_a_measurement, names_a_pressure
from ml.columns.survey import Survey

Kind = Literal["number", "boolean", "category", "choices", "date", "identifier", "text", "empty"]
# To a user, a pair is numbers and grades are categories.
Shape = Kind | Literal["pair", "grades"]

_DATE_NAME = re.compile(r"(.* )?(date|dob|datum|fecha|birthdate)( .*)?|.*日期")
_EVENT_NAME = re.compile(
    r"((first|last|index|icu|hospital|hosp) )?(admitted|admission|admit|adm|discharged?|born|birth|onset|died|death|dod"
    r"|enrolled|enrol+ment|randomi[sz](ed|ation)|diagnosed|diagnosis|visit|seen|contact|surgery|operation|operated"
    r"|collected|sampled|consent(ed)?|start|end|aufnahme|entlassung|ingreso|timestamp|datetime)( (day|time))?"
    r"|.* (dt|on|at)|(入院|出院|就诊|手术|出生|发病)(时间|日)?"
)
_NOTES_NAME = re.compile(r"(.* )?(notes?|comments?|remarks?|free text|bemerkung(en)?)|.*备注")
_LETTER_CODE = re.compile(r"[a-z][0-9]+(\.[0-9]+)?")
_SENTENCE = re.compile(r"(?:[^\W\d]\S{0,30} ){3}|[\u4e00-\u9fff，。]{12}")
_FEW_VALUES = 10


def infer_kind(survey: Survey) -> tuple[Shape, Role | None]:
    if not survey.present:
        return "empty", None
    if _is_boolean(survey):
        return "boolean", None
    if is_patient_key(survey):
        return "identifier", "patient"
    if _is_date(survey):
        return "date", None
    if _is_graded(survey):
        return "grades", None
    if _is_pair(survey):
        return "pair", None
    if not _NOTES_NAME.fullmatch(name_words(survey.name)) and find_separators(survey):
        return "choices", None
    is_number = _is_number(survey)
    if not is_number and _is_text(survey):
        return "text", None
    if role := identifier_role(survey):
        return "identifier", role
    return "number" if is_number and not _are_codes(survey) else "category", None


def _is_boolean(survey: Survey) -> bool:
    if len(survey.folded) > 40:
        return False
    keys = {words.key(text) for text in survey.folded} - survey.unrecorded
    odd = {key for key in keys if words.truth(key) is None}
    if not odd:
        return words.are_booleans(keys)
    # Beside yes and no, "former" is a third answer. Beside 1 and 0, a rare word is a note.
    is_note = not any(character.isdigit() for key in odd for character in key)
    return keys - odd == {"0", "1"} and is_note and survey.rows_of(odd) <= survey.present / 3


def _is_date(survey: Survey) -> bool:
    sample = list(islice(sorted(survey.folded.keys() - survey.unrecorded), 0, None, len(survey.folded) // 200 + 1))
    if not sample:
        return False
    counts = _counts_of_days(survey, sample)
    dated = [text for text in sample if dates.looks_like_date(text) or dates.is_compact_date(text)]
    return len(counts) == len(sample) or (bool(dated) and len(dated) + len(counts) > 0.6 * len(sample))


def _counts_of_days(survey: Survey, sample: list[str]) -> list[str]:
    """As a spreadsheet keeps dates. Only the column's name tells them from other numbers."""
    name = name_words(survey.name)
    if _DATE_NAME.fullmatch(name):
        low, high = 10_000, 80_000
    elif _EVENT_NAME.fullmatch(name):
        low, high = (1, 50_000) if name in ("born", "birth") else (25_000, 50_000)
    else:
        return []
    days = {text: survey.scans[text].under(".") for text in sample if text in survey.scans}
    return [text for text in days if low < days[text] < high] if max(days.values(), default=0) > 10_000 else []


def _is_graded(survey: Survey) -> bool:
    if len(survey.folded) > 40:
        return False
    graded = {text: value for text in survey.folded if (value := grades.grade(text)) is not None}
    pluses = {value for text, value in graded.items() if grades.has_plus(text)}
    # 0, 1, 2 and 3+ count up to a limit, and - and + are two categories.
    has_trace = 0.5 in graded.values()
    has_words = not survey.scans.keys() >= graded.keys()  # Such as neg, or a lone dash.
    has_counted_plus = any(len(text) > 1 and text.endswith("+") for text in graded)
    has_order = len(pluses) > 1 or (len(pluses) == 1 and (has_trace or (has_words and has_counted_plus)))
    others = survey.folded.keys() - graded.keys() - survey.unrecorded
    return has_order and not others & survey.scans.keys() and survey.rows_of(others) <= survey.present / 20


def _is_pair(survey: Survey) -> bool:
    if survey.rows_of(survey.other_words) < survey.present / 2:
        return False
    written = {text: split for text in survey.other_words if (split := pairs.split(text)) and all(split)}
    # Not the genotypes 0/1 and 1/1.
    is_varied = len(written) > _FEW_VALUES or all(
        len(first) > 1 and len(second) > 1 for first, second in written.values()
    )
    return (
        is_varied
        and not _lack_a_year(survey.name, list(written.values()))
        and survey.rows_of(written) >= 0.8 * (survey.present - survey.rows_of(survey.unrecorded)) > 0
    )


def _lack_a_year(name: str, written: list[tuple[str, str]]) -> bool:
    """Whether they could be days and months, or months and years, such as 17/7 and 6/22."""
    if names_a_pressure(name) or not written or not all(part.isdecimal() for pair in written for part in pair):
        return False
    sides = [{int(pair[side]) for pair in written} for side in (0, 1)]
    both_vary = all(len(side) > 1 for side in sides)
    one_is_months = any(side <= set(range(1, 13)) for side in sides)
    return both_vary and one_is_months


def _is_number(survey: Survey) -> bool:
    plain = [text for text, scan in survey.scans.items() if not scan.at_limit]
    many_values = len(plain) > _FEW_VALUES
    if not plain or survey.rows_of(survey.other_words) >= survey.rows_of(survey.scans):
        return many_values and len(survey.other_words) <= 3
    bands = len(survey.scans) - len(plain)
    if not many_values and bands and survey.rows_of(plain) <= survey.rows_of(survey.scans) / 2:
        # <0.5, 12.4 and >300 are a measurement with its limits. <30, 30 and >30 are bands.
        return len({scan.under(".") for scan in survey.scans.values()}) == len(survey.scans) and bands <= 2
    with_digits = [text for text in survey.other_words if any(map(str.isdigit, text))]
    if sum(bool(_LETTER_CODE.fullmatch(text)) for text in with_digits) > 2 or any(map(LETTERED.fullmatch, with_digits)):
        return False  # Diagnosis codes: 250.01, V57, E888.
    # Beside a few whole numbers that recur, a word is one more level: stages 1, 2 and 3a, or 0, 1 and trace.
    recur = survey.rows_of(plain) >= 3 * len(plain)
    return many_values or not survey.are_whole or not (with_digits or (survey.other_words and recur))


def _is_text(survey: Survey) -> bool:
    if _NOTES_NAME.fullmatch(name_words(survey.name)) or survey.name.endswith("主诉"):
        return True
    wordy = sum(bool(_SENTENCE.search(text)) for text in survey.folded)
    return wordy > len(survey.folded) / 2 and len(survey.folded) > max(survey.present / 2, 3)


def _are_codes(survey: Survey) -> bool:
    """Whether numbers name things rather than measure them. Of codes, only diagnoses have decimals."""
    if names_a_code(survey.name):
        return survey.are_whole or not name_words(survey.name).endswith(" id")
    padded = [text for text in survey.scans if PADDED.fullmatch(text)]
    if not padded or names_a_measurement(survey.name) or survey.quantities:
        return False
    # A measurement may be padded to three places. But then no cell is without the padding.
    return any(len(text.partition(".")[0]) > 3 or words.by_value(text) in survey.scans for text in padded)
