"""Freezing a surveyed column as a feature, with a notice for each decision that this takes."""

from collections.abc import Collection

import numpy as np

from ml.messages import InputError, Notice, listing, quote
from ml.schema import dates, words
from ml.schema.decimal_marks import Convention
from ml.schema.features import BooleanFeature, CategoryFeature, DateFeature, NumberFeature
from ml.schema.outliers import suspect_values
from ml.schema.survey import Survey, commonest, in_natural_order


def freeze_number(survey: Survey, convention: Convention, notices: list[Notice]) -> NumberFeature:
    if not survey.scans:
        raise InputError("wrong_kind", f"Column {quote(survey.name)} holds no numbers.")
    if not convention.is_settled:
        raise InputError("ambiguous_number", f"Column {quote(survey.name)}: {describe_doubt(survey, convention)}")
    mark = convention.decimal or "."
    values = np.array([scan.under(mark) for scan in survey.scans.values()])

    def note(code: str, message: str) -> None:
        notices.append(Notice(code=code, column=survey.name, message=message))

    if convention.doubtful:
        value = survey.scans[convention.doubtful].under(mark)
        note(
            "ambiguous_number",
            f"{quote(convention.doubtful)} was read as {value:g}, going by the file's other numbers. "
            "Set `decimal` for this column to change that.",
        )
    elif any(scan.proven_mark == "," for scan in survey.scans.values()):
        note("decimal_comma", "Commas were read as decimal marks.")
    if limits := sorted(text for text, scan in survey.scans.items() if scan.at_limit):
        note("at_limit", f"Read as the number at the limit: {_with_rows(survey, limits)}.")
    if flagged := sorted(text for text in survey.scans if text[-1] in "hl↑↓*"):
        note("flag_dropped", f"Read without the mark after the number: {_with_rows(survey, flagged)}.")
    if any(text.endswith("%") for text in survey.scans):
        note("percent", "Per cent signs were dropped: 12% is 12.")
    rows = np.array([survey.folded[text] for text in survey.scans])
    if suspects := suspect_values(np.repeat(values, rows)):
        found = listing(f"{value:g} ({_rows(int(rows[values == value].sum()))})" for value in suspects)
        note(
            "suspect_value",
            f"Far from the other values: {found}. They are kept. If they mean missing, list them under "
            "`missing` for this column.",
        )
    usual = values[~np.isin(values, suspects)]
    grouped = (scan for text, scan in survey.scans.items() if ("," if mark == "." else ".") in text)
    return NumberFeature(
        name=survey.name,
        missing_codes=_missing_codes(survey, survey.folded.keys() - survey.scans.keys(), notices),
        min=values.min(),
        max=values.max(),
        decimal=convention.decimal,
        has_thousands=any(scan.is_ambiguous or scan.proven_mark == mark for scan in grouped),
        suspects=suspects,
        usual=(usual.min(), usual.max()) if suspects else None,
    )


def describe_doubt(survey: Survey, convention: Convention) -> str:
    cell = convention.doubtful or ""
    scan = survey.scans[cell]
    return (
        f"{quote(cell)} could be {scan.under('.'):g} or {scan.under(','):g}. To train on this column, set its "
        '`decimal` to "." or "," under the job\'s `columns`.'
    )


def freeze_boolean(survey: Survey, notices: list[Notice]) -> BooleanFeature:
    odd = {text for text in survey.folded if words.truth(words.key(text)) is None}
    if len(odd) == len(survey.folded) or odd & survey.scans.keys():
        found = listing(map(quote, sorted(odd)))
        raise InputError("wrong_kind", f"Column {quote(survey.name)} is not yes and no: it holds {found}.")
    return BooleanFeature(name=survey.name, missing_codes=_missing_codes(survey, odd, notices))


def freeze_category(survey: Survey, notices: list[Notice]) -> CategoryFeature:
    if survey.scans and not survey.other_words:
        message = (
            "These numbers are read as categories, with no order. If they measure something, set `kind` to number."
        )
        notices.append(Notice(code="numbers_as_categories", column=survey.name, message=message))
    written: dict[str, set[str]] = {}
    for text in survey.texts:
        written.setdefault(words.key(text), set()).add(quote(text.strip()))
    if merged := sorted(" and ".join(sorted(each)) for each in written.values() if len(each) > 1):
        message = f"These spellings count as one category: {listing(merged, most=5)}."
        notices.append(Notice(code="spellings_merged", column=survey.name, message=message))
    categories: list[str | None] = [*in_natural_order(map(commonest, survey.spellings.values()))]
    return CategoryFeature(name=survey.name, missing_codes=survey.missing_codes, categories=categories)


def freeze_date(survey: Survey, notices: list[Notice], *, are_recent: bool = False) -> DateFeature:
    """Unless they `are_recent`, a year of two digits could be of either century."""
    texts = survey.folded.keys() - survey.unrecorded
    formats = dates.fitting_formats(texts)
    if len(formats) != 1 or ("%y" in formats[0] and not are_recent):
        reason = "could be read in more than one way" if formats else "do not share one format"
        advice = "Write them as 2021-05-23."
        if not formats and (odd := sorted(text for text in texts if not dates.looks_like_date(text))):
            advice = f"Mend {listing(map(quote, odd), most=3)}, or list it under `missing` for this column."
        raise InputError("ambiguous_date", f"The dates in {quote(survey.name)} {reason}. {advice}")
    missing_codes = _missing_codes(survey, survey.unrecorded, notices)
    return DateFeature(name=survey.name, missing_codes=missing_codes, format=formats[0])


def _missing_codes(survey: Survey, odd: Collection[str], notices: list[Notice]) -> list[str]:
    if not odd:
        return survey.missing_codes
    spelled = {words.fold(text): " ".join(text.split()) for text in sorted(survey.texts, reverse=True)}
    found = listing(f"{quote(spelled[text])} ({_rows(survey.folded[text])})" for text in sorted(odd))
    message = f"Read as missing: {found}. If they are values, mend them or set this column's `kind` to category."
    notices.append(Notice(code="odd_words", column=survey.name, message=message))
    return [*survey.missing_codes, *(spelled[text] for text in sorted(odd))]


def _with_rows(survey: Survey, texts: list[str]) -> str:
    return listing(f"{quote(text)} ({_rows(survey.folded[text])})" for text in texts)


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
