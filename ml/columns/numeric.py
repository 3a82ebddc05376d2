"""Freezing a column of numbers: its decimal mark, its unit, its words and the values that stand apart."""

import re
from collections import Counter, defaultdict

import numpy as np

from ml.cells import pairs, units, words
from ml.cells.numbers import Mark
from ml.columns import measures
from ml.columns.decimal_marks import Convention, infer_convention
from ml.columns.features import NumberFeature, PairFeature
from ml.columns.freezing import Notes, missing_codes
from ml.columns.names import names_a_pressure
from ml.columns.outliers import suspect_values
from ml.columns.survey import Survey
from ml.columns.withheld import FEWEST_PATIENTS
from ml.messages import InputError, listing, quote

_MOST_WORDS = 12


class UnsettledError(InputError):
    """The column cannot be a feature until the user decides something."""


def freeze_number(survey: Survey, convention: Convention, stated_unit: str | None, notes: Notes) -> NumberFeature:
    if not survey.scans:
        raise InputError("wrong_kind", f"Column {quote(survey.name)} holds no numbers.")
    if not convention.is_settled:
        raise UnsettledError("ambiguous_number", _describe_doubt(survey, convention))
    mark = convention.decimal or "."
    stated_unit = stated_unit or measures.unit_in_name(survey.name)
    survey.take_marks_for_units(stated_unit)
    unit, by_text = _in_one_unit(survey, mark, stated_unit, notes)
    values = np.array(list(by_text.values()))
    rows = np.array([survey.folded[text] for text in by_text])
    flagged = [text for text in survey.scans if _is_flagged(survey, text)]
    _note_marks(survey, convention, flagged, notes)

    by_row = np.repeat(values, rows)
    if suspects := suspect_values(by_row):
        found = listing(f"{value:g} ({notes.rows(int(rows[values == value].sum()))})" for value in suspects)
        notes.add(
            "suspect_value",
            f"Far from the other values: {found}. They are kept. If they mean missing, list them under "
            "`missing` for this column.",
        )
    usual = values[~np.isin(values, suspects)]
    grouped = (scan for text, scan in survey.scans.items() if ("," if mark == "." else ".") in text)
    telling = _telling_words(survey, notes)
    return NumberFeature(
        name=survey.name,
        missing_codes=missing_codes(survey, survey.folded.keys() - survey.scans.keys() - set(telling), notes),
        min=values.min(),
        max=values.max(),
        unit=unit,
        words=[survey.spelt[text] for text in telling],
        stand_in=float(np.median(by_row[~np.isin(by_row, suspects)])) if telling else 0.0,
        decimal=convention.decimal,
        has_thousands=any(scan.is_ambiguous or scan.proven_mark == mark for scan in grouped),
        has_flags=bool(flagged),
        suspects=suspects,
        usual=(usual.min(), usual.max()) if suspects else None,
    )


def freeze_pair(survey: Survey, decimal: Mark | None, stated_unit: str | None, notes: Notes) -> PairFeature:
    halves = {text: split for text in survey.folded if (split := pairs.split(text))}
    is_pressure = names_a_pressure(survey.name) or any("mmhg" in text for text in halves)
    names = ("systolic", "diastolic") if is_pressure else ("first", "second")
    notes.add("pair", f"Each cell is read as two numbers, {names[0]} and {names[1]}.")

    def part(position: int) -> NumberFeature:
        cells = survey.cells.mapped(lambda text: _half(halves, survey, text, position))
        own = Survey(survey.name, cells, survey.missing_codes)
        convention = Convention(decimal) if decimal else infer_convention(own, ".")
        return freeze_number(own, convention, stated_unit, notes).changed(name=names[position])

    parts = part(0), part(1)
    odd = survey.folded.keys() - halves.keys()
    return PairFeature(name=survey.name, missing_codes=missing_codes(survey, odd, notes), parts=parts)


def _half(halves: dict[str, tuple[str, str]], survey: Survey, text: str, position: int) -> str:
    split = halves.get(words.fold(text))
    if split is None:
        return ""
    number, _, unit = split[position].partition(" ")
    return f"{number} {words.as_spelt(text)[-len(unit) :]}" if unit else number


def _in_one_unit(survey: Survey, mark: Mark, stated: str | None, notes: Notes) -> tuple[str | None, dict[str, float]]:
    """The unit, and each text's value in it."""
    values = {text: scan.under(mark) for text, scan in survey.scans.items()}
    if not survey.quantities:
        return stated, values
    by_unit: defaultdict[str | None, list[float]] = defaultdict(list)
    spellings: dict[str, str] = {}
    for text, value in values.items():
        quantity = survey.quantities.get(text)
        by_unit[quantity.unit if quantity else None] += [value] * survey.folded[text]
        if quantity and quantity.unit not in spellings:
            written = re.search(re.escape(quantity.unit), survey.spelt[text], re.IGNORECASE)
            spellings[quantity.unit] = written[0] if written else quantity.unit
    if stated is None and all(each.is_compound for each in survey.quantities.values()):
        stated = next(iter(spellings)) if len(spellings) == 1 and "in" not in spellings else None  # 40 beside 39+2.
    try:
        unit = measures.column_unit(survey.name, stated, by_unit) or ""
    except measures.UnitsClashError as clash:
        refusal = clash.refusal(spellings)
        raise UnsettledError(refusal.code, refusal.detail) from None

    converted = Counter[str]()
    for text, quantity in survey.quantities.items():
        values[text] = units.convert(values[text], quantity.unit, words.fold(unit)) or 0.0
        if units.convert(1, quantity.unit, words.fold(unit)) != 1:
            converted[spellings[quantity.unit]] += survey.folded[text]
    unit = spellings.get(unit, unit)
    if unit != "%":
        others = listing(f"{quote(each)} ({notes.rows(rows)})" for each, rows in converted.items())
        message = f"The numbers are in {quote(unit)}" + (", those without a unit too." if None in by_unit else ".")
        notes.add("unit", message + (f" Converted to that: {others}." if converted else ""))
    return unit, values


def _is_flagged(survey: Survey, text: str) -> bool:
    quantity = survey.quantities.get(text)
    return quantity.is_flagged if quantity else text[-1] in "hl↑↓*"


def _note_marks(survey: Survey, convention: Convention, flagged: list[str], notes: Notes) -> None:
    if convention.doubtful:
        value = survey.scans[convention.doubtful].under(convention.decimal or ".")
        notes.add(
            "ambiguous_number",
            f"{quote(convention.doubtful)} was read as {value:g}, going by the file's other numbers. "
            "Set `decimal` for this column to change that.",
        )
    elif any(scan.proven_mark == "," for scan in survey.scans.values()):
        notes.add("decimal_comma", "Commas were read as decimal marks.")
    if limits := [text for text, scan in survey.scans.items() if scan.at_limit]:
        notes.add("at_limit", f"Read as the number at the limit: {notes.with_rows(survey, limits)}.")
    if flagged:
        notes.add("flag_dropped", f"Read without the mark after the number: {notes.with_rows(survey, flagged)}.")
    if any(text.endswith("%") for text in survey.scans):
        notes.add("percent", "Per cent signs were dropped: 12% is 12.")


def _telling_words(survey: Survey, notes: Notes) -> list[str]:
    """Those that enough rows have for a model to learn what they mean."""
    # ND is as often "not detected" as "not done". None is how Python writes a gap.
    candidates = survey.other_words | (survey.unrecorded & {"nd", "n.d."})
    common = [text for text in candidates if survey.folded[text] >= FEWEST_PATIENTS and survey.spelt[text] != "None"]
    telling = sorted(sorted(common, key=lambda text: (-survey.folded[text], text))[:_MOST_WORDS])
    if telling:
        notes.add(
            "telling_words",
            f"Not gaps, but findings that a model learns the meaning of: {notes.with_rows(survey, telling)}. If one "
            "means missing, list it under `missing` for this column.",
        )
    return telling


def _describe_doubt(survey: Survey, convention: Convention) -> str:
    cell = convention.doubtful or ""
    scan = survey.scans[cell]
    return (
        f"{quote(cell)} could be {scan.under('.'):g} or {scan.under(','):g}. To train on this column, set its "
        '`decimal` to "." or "," under the job\'s `columns`.'
    )
