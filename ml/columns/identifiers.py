"""Telling columns that identify a record or a person from columns that describe one."""

import re
from typing import Literal

import numpy as np

from ml.cells import units
from ml.columns.names import name_words, names_a_measurement
from ml.columns.survey import Survey
from ml.types import Floats

# What an identifier numbers or names. A doubtful column repeats like a patient's number but may be a code or a
# measurement, and only the user can say which.
Role = Literal["patient", "record", "contact", "doubtful"]

_PERSON = r"patient|subject|subj|participant|person|patienten|paciente"
_RECORD = r"record|rec|study|sample|specimen|case|encounter|visit|admission|row|chart|serial|fall|stay"
_NUMBER = r"id|no|nr|nbr|num|number|nummer|code|key|identifier"
_PATIENT_KEY = re.compile(
    rf"(.* )?(({_PERSON}|pat|pt|member|individual) ?({_NUMBER})|mrn|ssn|nhs ?({_NUMBER})|medical record.*)"
    r"|(rand|randomi[sz]ation) ?(id|no|number)"
    r"|pid|rid|eid|usubjid|seqn|uhid|uniquepid|patient ?(unit|health ?system) ?stay ?id"
    r"|.*((患者|病人|受试者)(编号|号|id)|住院号|病历号|病案号|门诊号|身份证号?码?)"
)
_BARE_KEY = re.compile(rf"{_PERSON}|id|患者|病人")
_RECORD_KEY = re.compile(
    rf"(.* )?({_RECORD}) ?({_NUMBER})|no|nr|index|key|identifier|uuid|unnamed 0|row name|编号|序号"
)
_ANY_KEY = re.compile(
    rf".* (id|uuid|guid)|id .*|(hosp|hospital|unit|folder|file|reg|registration|op|ip|opd|ipd) ?({_NUMBER})"
    r"|.*(编号|id号|番号)|nhc|ipp|nhi|(.* )?(dossier|prontuário|historia clínica)"
)
_CONTACT = re.compile(
    rf"(({_PERSON}|first|last|full|given|family|middle|sur|fore|vor|nach) ?)?name|nom|prénom|nombre|initials"
    r"|(.* )?(phone|telephone|tel|telefon|e ?mail|address|adresse)( number| no)?|mobile( number)?"
    r"|.*(姓名|电话|手机号?|地址|住址)"
)
_CLINICAL_CODE = re.compile(r"diag|icd|dx|drg|cpt|atc|procedure|drug|medication|zip|postal|postcode|诊断")
_SITE = re.compile(
    r"((study|recruiting|recruitment|enrolling|treating|trial|clinical|medical) ?)?"
    r"(site|centre|center|hosp|hospital|clinic|inst|institution|facility|practice|zentrum|klinik|centro|hôpital)"
    rf"( ?({_NUMBER}|name))?|redcap data access group|(研究|分)?中心(编号|名称)?|医院(编号|名称)?|施設名?"
)
_SERIAL_TEXT = re.compile(r"[a-z]{0,8}[ _/#-]?[0-9][0-9_/-]*|[0-9a-f-]{16,}")
_FEW = 30  # So few distinct values are a code, such as a ward or a visit's number.


def is_named_like_identifier(name: str) -> bool:
    patterns = (_PATIENT_KEY, _BARE_KEY, _RECORD_KEY, _ANY_KEY, _CONTACT)
    return any(pattern.fullmatch(name_words(name)) for pattern in patterns)


def is_patient_key(survey: Survey) -> bool:
    """By its name, whatever its values look like, unless they are so few that they must be answers."""
    name, distinct = name_words(survey.name), len(survey.folded)
    return bool(_PATIENT_KEY.fullmatch(name) and distinct > 2) or bool(_BARE_KEY.fullmatch(name) and distinct > 5)


def looks_like_site(survey: Survey) -> bool:
    return bool(_SITE.fullmatch(name_words(survey.name))) and 2 <= len(survey.folded) <= min(survey.present / 10, 100)


def could_number_patients(name: str, values: Floats, is_category: bool) -> bool:
    """Whether a feature's values are of the sort that identifiers have. Its rows must then settle it."""
    if _CLINICAL_CODE.search(name_words(name)) or names_a_measurement(name):
        return False
    known = values[~np.isnan(values)]
    if is_category or not len(known):
        return is_category
    return bool((known % 1 == 0).all() and known.max() >= 2_500 and np.mean(known % 10 == 0) < 0.5)


def identifier_role(survey: Survey) -> Role | None:
    """For a column that is not a patient's key."""
    name, distinct = name_words(survey.name), len(survey.folded)
    mostly_unique, rows_each = distinct >= 0.9 * survey.present, survey.present / distinct
    if _CONTACT.fullmatch(name) and (distinct > 5 or rows_each <= 5):
        return "contact"
    if _CLINICAL_CODE.search(name) or not survey.are_whole:
        return None
    if is_named_like_identifier(survey.name):
        if mostly_unique or (_RECORD_KEY.fullmatch(name) and distinct > _FEW):
            return "record"
        return "doubtful" if distinct >= 20 and rows_each <= 20 else None
    has_units = any(units.known(each.unit) or " " in text for text, each in survey.quantities.items())
    if distinct < 20 or names_a_measurement(name) or has_units:
        return None
    is_numeric = survey.rows_of(survey.scans) > survey.present / 2 or len(survey.other_words) <= 3 < len(survey.scans)
    return (_role_of_numbers if is_numeric else _role_of_words)(survey, mostly_unique)


def _role_of_numbers(survey: Survey, mostly_unique: bool) -> Role | None:
    values = np.array([scan.under(".") for scan in survey.scans.values()])
    low, high = values.min(), values.max()
    # Heart rates can also be a run of whole numbers, but not one that starts at 1 or in the thousands.
    has_few_holes = high - low < 1.5 * len(values)
    starts_like_a_count = 0 <= low <= 1 or low >= 1000
    is_too_long_for_a_measure = low > 1 and len(values) > 250
    is_run = has_few_holes and (starts_like_a_count or is_too_long_for_a_measure)
    is_long = low >= 10**5 and high < 10 * low and np.mean(values % 10 == 0) < 0.5
    if mostly_unique:
        return "record" if is_run or is_long else None
    if is_long and low >= 10**6:
        return "doubtful"
    if low == 1 and high == len(values) >= 50 and survey.present <= 5 * len(values):
        return "doubtful"  # Counting from 1 with no gap, where chance would have left some.
    is_years = low >= 1850 and high <= 2200
    # A laboratory value may reach the thousands too, but it also comes down to far less.
    looks_serial = (is_run or low >= 1000) and not is_years
    return "doubtful" if looks_serial and _repeats_like_visits(survey) else None


def _role_of_words(survey: Survey, mostly_unique: bool) -> Role | None:
    distinct = len(survey.folded)
    is_serial = sum(bool(_SERIAL_TEXT.fullmatch(text)) for text in survey.folded) >= 0.9 * distinct
    if mostly_unique:
        return "record" if is_serial else "contact"
    return "doubtful" if survey.present <= 20 * distinct and (is_serial or _repeats_like_visits(survey)) else None


def _repeats_like_visits(survey: Survey) -> bool:
    """Whether each value has few rows, which stand together or are equally many."""
    levels = survey.levels[survey.levels >= 0]
    sizes = np.bincount(levels)
    stand_together = np.count_nonzero(np.diff(levels)) < len(sizes)
    return bool(sizes.mean() <= 20 and (stand_together or sizes.min() == sizes.max()))
