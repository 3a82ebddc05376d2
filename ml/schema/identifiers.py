"""Telling columns that identify a record or a person from columns that describe one."""

import re
from typing import Literal

import numpy as np

from ml.schema.survey import Survey

# A key numbers records or patients. A contact is a name, phone or address. A doubtful column
# repeats like a patient's number but may be a code, and only the user can say which.
Role = Literal["key", "contact", "doubtful"]

_PATIENT = r"patient|pat|pt|subject|subj|participant|person|member|individual|patienten|paciente"
_RECORD = r"record|rec|study|sample|specimen|case|encounter|visit|admission|row|hospital|chart|serial|fall|stay"
_NUMBER = r"id|no|nr|nbr|num|number|nummer|code|key|identifier|index"
_PATIENT_KEY = re.compile(
    rf"(.* )?(({_PATIENT}) ?({_NUMBER})|mrn|ssn|nhs( ?({_NUMBER}))?|pid|usubjid|seqn|medical record.*)"
    r"|.*((患者|病人|受试者)(编号|号|id)|住院号|病历号|病案号|门诊号|身份证号?码?)"
)
_RECORD_KEY = re.compile(rf"(.* )?({_RECORD}) ?({_NUMBER})|{_PATIENT}|{_NUMBER}|uuid|unnamed 0|编号|序号|患者|病人")
_ANY_KEY = re.compile(r".* (id|uuid|guid)|id .*|.*(编号|id号)")
_CONTACT = re.compile(
    rf"(({_PATIENT}|first|last|full|given|family|middle|sur|fore|vor|nach) ?)?name|nom|prénom|nombre|initials"
    r"|(.* )?(phone|telephone|tel|telefon|e ?mail|address|adresse)( number| no)?|mobile( number)?"
    r"|.*(姓名|电话|手机号?|地址|住址)"
)
_CODE = re.compile(r".*(diag|icd|dx|drg|cpt|atc|procedure|drug|medication|zip|postal|postcode|诊断).*")
_SERIAL_TEXT = re.compile(r"[a-z]{0,8}[ _/#-]?[0-9][0-9_/-]*|[0-9a-f-]{16,}")
_FEW = 30  # So few distinct values are a code, such as a ward or a visit's number.


def name_words(name: str) -> str:
    """`PatientID`, `patient_id` and `Patient ID` all give `patient id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).replace("#", " no ")
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def is_named_like_identifier(name: str) -> bool:
    patterns = (_PATIENT_KEY, _RECORD_KEY, _ANY_KEY, _CONTACT)
    return any(pattern.fullmatch(name_words(name)) for pattern in patterns)


def is_named_like_code(name: str) -> bool:
    return bool(_CODE.fullmatch(name_words(name)) or _ANY_KEY.fullmatch(name_words(name)))


def identifier_role(survey: Survey) -> Role | None:
    name = name_words(survey.name)
    distinct = len(survey.folded)
    mostly_unique = distinct >= 0.9 * survey.present
    rows_each = survey.present / distinct
    if _PATIENT_KEY.fullmatch(name) and (distinct > 2 or mostly_unique):
        return "key"
    if _CONTACT.fullmatch(name) and (distinct > 5 or rows_each <= 5):
        return "contact"
    if _RECORD_KEY.fullmatch(name) and name != "code" and _are_whole(survey):
        if mostly_unique or (distinct > _FEW and "hospital" not in name) or (distinct >= 10 and rows_each <= 10):
            return "key" if mostly_unique or "hospital" not in name else "doubtful"
        return "doubtful" if distinct > _FEW else None
    if _ANY_KEY.fullmatch(name) and not _CODE.fullmatch(name):
        return "key" if mostly_unique else "doubtful" if distinct >= 20 and rows_each <= 20 else None
    return _role_by_values(survey) if distinct >= 20 and not _CODE.fullmatch(name) else None


def _role_by_values(survey: Survey) -> Role | None:
    distinct = len(survey.folded)
    mostly_unique = distinct >= 0.9 * survey.present
    if survey.rows_of(survey.scans) > survey.present / 2:
        if not _are_serial_numbers(survey, mostly_unique):
            return None
        return "key" if mostly_unique else "doubtful" if _repeats_like_visits(survey) or _numbers_many(survey) else None
    serial = sum(bool(_SERIAL_TEXT.fullmatch(text)) for text in survey.folded) >= 0.9 * distinct
    if mostly_unique:
        return "key" if serial else "contact"
    few_rows_each = survey.present <= 20 * distinct
    return "doubtful" if few_rows_each and (serial or _repeats_like_visits(survey)) else None


def _are_whole(survey: Survey) -> bool:
    return all(scan.under(".").is_integer() for scan in survey.scans.values())


def _are_serial_numbers(survey: Survey, mostly_unique: bool) -> bool:
    if not _are_whole(survey):
        return False
    values = np.array([scan.under(".") for scan in survey.scans.values()])
    low, high = values.min(), values.max()
    # Ages from 20 to 80 can also be a run of whole numbers, but not one that starts at 1 or in the thousands.
    run = high - low < 1.5 * len(values) and (0 <= low <= 1 or low >= 1000 or (low > 1 and len(values) > 250))
    is_years = low >= 1850 and high <= 2200 and not mostly_unique
    long_and_unrounded = low >= 10**5 and high < 10 * low and np.mean(values % 10 == 0) < 0.5
    return bool((run and not is_years) or long_and_unrounded)


def _repeats_like_visits(survey: Survey) -> bool:
    """Whether each value has few rows, which stand together or are equally many."""
    levels = survey.levels[survey.levels >= 0]
    sizes = np.bincount(levels)
    stand_together = np.count_nonzero(np.diff(levels)) < len(sizes)
    return bool(sizes.mean() <= 20 and (stand_together or sizes.min() == sizes.max()))


def _numbers_many(survey: Survey) -> bool:
    """Whether the values are long, or count from 1 with no gap where chance would have left some."""
    values = {scan.under(".") for scan in survey.scans.values()}
    gapless = min(values) == 1 and max(values) == len(values) and survey.present <= 5 * len(values)
    return len(values) >= 50 and (gapless or min(values) >= 10**6)
