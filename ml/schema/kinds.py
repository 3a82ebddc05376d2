"""Deciding what kind of thing a column holds."""

import re
from itertools import islice
from typing import Literal

from ml.schema import dates, words
from ml.schema.identifiers import Role, identifier_role, is_patient_key, name_words
from ml.schema.survey import Survey

Kind = Literal["number", "boolean", "category", "date", "identifier", "text", "empty"]

_DATE_NAME = re.compile(r"(.* )?(date|dob|datum|fecha|birthdate)( .*)?|.*日期")
_NOTES_NAME = re.compile(r"(.* )?(notes?|comments?|remarks?|free text|bemerkung(en)?)|.*(备注|主诉)")
_CODE_NAME = re.compile(r"(.* (id|code)|code|zip|(.* )?icd ?[0-9]+( cm)?|icd|diag|diagnosis|dx)( ?[0-9]+)?")
_PAIR = re.compile(r"[0-9]{2,3} ?/ ?[0-9]{2,3}")  # A blood pressure.
_LETTER_CODE = re.compile(r"[a-z][0-9]+(\.[0-9]+)?")
_SENTENCE = re.compile(r"(?:[^\W\d]\S{0,30} ){3}|[\u4e00-\u9fff，。]{12}")
_FEW_VALUES = 10


def infer_kind(survey: Survey) -> tuple[Kind, Role | None]:
    if not survey.present:
        return "empty", None
    if _is_boolean(survey):
        return "boolean", None
    if is_patient_key(survey):
        return "identifier", "patient"
    if _is_date(survey):
        return "date", None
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
    named = _DATE_NAME.fullmatch(name_words(survey.name))
    if named and all(text in survey.scans and 10_000 < survey.scans[text].under(".") < 80_000 for text in sample):
        return True  # Excel's count of days.
    dated = [text for text in sample if dates.looks_like_date(text) or dates.is_compact_date(text)]
    return len(dated) > 0.6 * len(sample)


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
    if sum(bool(_LETTER_CODE.fullmatch(text)) for text in with_digits) > 2:
        return False  # Diagnosis codes: 250.01, V57, E888.
    # Beside a few whole numbers that recur, a word is one more level: stages 1, 2 and 3a, or 0, 1 and trace.
    recur = survey.rows_of(plain) >= 3 * len(plain)
    return many_values or not survey.are_whole or not (with_digits or (survey.other_words and recur))


def _is_text(survey: Survey) -> bool:
    if _NOTES_NAME.fullmatch(name_words(survey.name)):
        return True
    wordy = sum(bool(_SENTENCE.search(text) or _PAIR.fullmatch(text)) for text in survey.folded)
    return wordy > len(survey.folded) / 2 and len(survey.folded) > max(survey.present / 2, 3)


def _are_codes(survey: Survey) -> bool:
    """Whether numbers name things rather than measure them. Of codes, only diagnoses have decimals."""
    name = name_words(survey.name)
    return bool(_CODE_NAME.fullmatch(name)) and (survey.are_whole or not name.endswith(" id"))
