"""Freezing a surveyed column as a feature, with a notice for each decision that this takes."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from ml.cells import dates, grades, words
from ml.columns.features import BooleanFeature, CategoryFeature, DateFeature, GradesFeature
from ml.columns.survey import Survey, commonest, in_natural_order
from ml.messages import InputError, Notice, listing, quote

_BAND = re.compile(r"[0-9]+ ?[-–/] ?[0-9]+")


class Notes:
    """One column's notices."""

    def __init__(self, column: str) -> None:
        self.column = column
        self.notices: list[Notice] = []

    def add(self, code: str, message: str) -> None:
        notice = Notice(code=code, column=self.column, message=message)
        if notice not in self.notices:
            self.notices.append(notice)

    def with_rows(self, survey: Survey, texts: Iterable[str]) -> str:
        return listing(f"{quote(survey.spelt[text])} ({self.rows(survey.folded[text])})" for text in sorted(texts))

    @staticmethod
    def rows(count: int) -> str:
        return "1 row" if count == 1 else f"{count:,} rows"


def freeze_boolean(survey: Survey, notes: Notes) -> BooleanFeature:
    odd = {text for text in survey.folded if words.truth(words.key(text)) is None}
    if len(odd) == len(survey.folded) or odd & survey.scans.keys():
        found = listing(map(quote, sorted(odd)))
        raise InputError("wrong_kind", f"Column {quote(survey.name)} is not yes and no: it holds {found}.")
    return BooleanFeature(name=survey.name, missing_codes=missing_codes(survey, odd, notes))


def freeze_category(survey: Survey, notes: Notes) -> CategoryFeature:
    if survey.scans and not survey.other_words:
        message = (
            "These numbers are read as categories, with no order. If they measure something, set `kind` to number."
        )
        notes.add("numbers_as_categories", message)
    written: dict[str, set[str]] = {}
    for text in survey.texts:
        written.setdefault(survey.key(text), set()).add(quote(text.strip()))
    if merged := sorted(" and ".join(sorted(each)) for each in written.values() if len(each) > 1):
        notes.add("spellings_merged", f"These spellings count as one category: {listing(merged, most=5)}.")
    categories: list[str | None] = [*in_natural_order(map(commonest, survey.spellings.values()))]
    return CategoryFeature(
        name=survey.name,
        missing_codes=survey.missing_codes,
        categories=categories,
        spellings=survey.matching,
        zeros_may_differ=survey.matching.are_codes and len(set(map(words.by_value, written))) == len(written),
    )


def freeze_grades(survey: Survey, notes: Notes) -> GradesFeature:
    spellings: dict[float, Counter[str]] = {}
    odd = set()
    for text, rows in survey.folded.items():
        if (value := grades.grade(text)) is None:
            odd.add(text)
        else:
            spellings.setdefault(value, Counter())[survey.spelt[text]] = rows
    names = [commonest(spellings[value]) for value in sorted(spellings)]
    notes.add("grades", f"Read as grades, in this order: {listing(map(quote, names))}.")
    return GradesFeature(name=survey.name, missing_codes=missing_codes(survey, odd, notes), categories=names)


def freeze_date(survey: Survey, notes: Notes, *, are_recent: bool = False) -> DateFeature:
    """Unless they `are_recent`, a year of two digits could be of either century."""
    texts = survey.folded.keys() - survey.unrecorded
    formats = dates.fitting_formats(texts)
    if len(formats) != 1 or ("%y" in formats[0] and not are_recent):
        reason = "could be read in more than one way" if formats else "do not share one format"
        advice = "Write them as 2021-05-23."
        if not formats and (odd := sorted(text for text in texts if not dates.looks_like_date(text))):
            advice = f"Mend {listing(map(quote, odd), most=3)}, or list it under `missing` for this column."
        raise InputError("ambiguous_date", f"The dates in {quote(survey.name)} {reason}. {advice}")
    codes = missing_codes(survey, survey.unrecorded, notes)
    return DateFeature(name=survey.name, missing_codes=codes, format=formats[0])


def note_spreadsheet_dates(survey: Survey, notes: Notes) -> None:
    """Of a column that is not of dates."""
    if len(survey.other_words) > 200:
        return
    has_bands = any(map(_BAND.fullmatch, survey.other_words))
    changed = [
        text
        for text in survey.other_words
        if dates.is_day_and_month(text) or ((has_bands or survey.scans) and dates.looks_like_date(text))
    ]
    if changed:
        notes.add(
            "changed_by_spreadsheet",
            f"A spreadsheet seems to have changed these into dates, as it does 10-14 and 1.5: "
            f"{notes.with_rows(survey, changed)}. Mend them, or later patients' values will not match them.",
        )


def missing_codes(survey: Survey, odd: Collection[str], notes: Notes) -> list[str]:
    if odd:
        found = notes.with_rows(survey, odd)
        notes.add(
            "odd_words",
            f"Read as missing: {found}. If they are values, mend them or set this column's `kind` to category.",
        )
    return [*survey.missing_codes, *(survey.spelt[text] for text in sorted(odd))]
