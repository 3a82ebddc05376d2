"""Reading every column of a table: its kind, its profile and, if it can be one, its feature."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal, cast

import numpy as np
from pydantic import Field

from ml.cells.numbers import Mark
from ml.columns import choices, events, freezing, numeric
from ml.columns.bookkeeping import Part, tool_part
from ml.columns.decimal_marks import Convention, file_mark, infer_convention, proven_marks
from ml.columns.features import Feature, NumberFeature, PairFeature
from ml.columns.freezing import Notes
from ml.columns.identifiers import Role, looks_like_site
from ml.columns.kinds import Kind, Shape, infer_kind
from ml.columns.survey import Survey
from ml.messages import Notice, quote
from ml.tables.options import Origin
from ml.tables.table import Cells, Table
from ml.types import FailFast, Frozen


class ColumnOverride(Frozen):
    """A job's correction of how one column is read."""

    kind: Literal["number", "boolean", "category", "choices", "date", "identifier", "text"] | None = None
    """Numbers, booleans, categories and choices are features. A date read as a number counts days."""
    missing: FailFast[list[str | float]] = []
    """Values that mean missing here, such as 999."""
    decimal: Mark | None = None
    """The decimal mark, where a cell such as 1,250 has two readings."""
    unit: Annotated[str, Field(pattern=r"^\S[^\x00]{0,39}$")] | None = None
    """The unit of the column's bare numbers. Cells in another are converted to it."""
    confirmed: bool = False
    """Train on this column although it looks like an outcome or a follow-up time, or shared its name.

    Of an outcome's number or time: use it as it stands, despite a refusal that says so.
    """

    @property
    def missing_codes(self) -> list[str]:
        return [str(code).removesuffix(".0") for code in self.missing]


class PartProfile(Frozen):
    name: str
    min: float
    max: float


class ColumnProfile(Frozen):
    name: str
    kind: Kind
    missing: int
    """How many cells are missing."""
    min: float | None = None
    max: float | None = None
    unit: str | None = None
    categories: list[str] | None = None
    """Also a column's choices, its grades in order, or the words that stand among its numbers."""
    parts: list[PartProfile] | None = None
    """The two numbers of a pair such as 120/80."""


class TableProfile(Frozen):
    rows: int
    columns: list[ColumnProfile]
    notices: list[Notice]
    origin: Origin = Origin()


@dataclass
class Column:
    profile: ColumnProfile
    feature: Feature | None = None  # None where a job does not train on it by default.
    role: Role | None = None
    doubt: Notice | None = None  # Why a job cannot use it until the user decides.
    notices: list[Notice] = field(default_factory=list)

    @property
    def looks_like_site(self) -> bool:
        return any(notice.code == "likely_site" for notice in self.notices)


_LEFT_OUT = {
    "date": "This is a date, so it is not a feature. To use it as a count of days, set its `kind` to number.",
    "text": "This is free text, so it is not a feature.",
    "empty": "Every cell is missing, so it is not a feature.",
    "identifier": "This identifies a record or a person, so it is not a feature.",
}
DOUBTFUL = (
    "It repeats like a patient's number, but may be a code. In a job, name it as `group` if it identifies "
    "patients, or set its `kind` to category or number."
)
_KIND_OF_SHAPE: dict[Shape, Kind] = {"pair": "number", "grades": "category"}


def profile_table(table: Table, columns: Mapping[str, Column] | None = None) -> TableProfile:
    read = (read_columns(table, {}) if columns is None else columns).values()
    carried = events.notices_of(events.find_uncollected(table, outcome=None))
    notices = [*table.notices, *carried, *(notice for column in read for notice in column.notices)]
    return TableProfile(
        rows=table.rows, columns=[column.profile for column in read], notices=notices, origin=table.origin
    )


def survey_column(table: Table, name: str, override: ColumnOverride | None = None) -> Survey:
    codes = override.missing_codes if override else []
    return Survey(name, table.columns[name], [*table.declared_missing.get(name, []), *codes])


def read_columns(table: Table, overrides: Mapping[str, ColumnOverride]) -> dict[str, Column]:
    # A survey is large, so each is dropped once used. The few that need the file's mark are made again.
    marks: list[set[Mark]] = []
    columns: dict[str, Column] = {}
    waiting = []
    for name in table.columns:
        override = overrides.get(name, ColumnOverride())
        survey = survey_column(table, name, override)
        columns[name] = column = _read_column(table, survey, override, ".")
        if column.profile.kind == "number":
            marks.append(proven_marks(survey))
            if not marks[-1] and any(scan.is_ambiguous for scan in survey.scans.values()):
                waiting.append((name, override))
    if (usual := file_mark(marks)) != ".":
        for name, override in waiting:
            columns[name] = _read_column(table, survey_column(table, name, override), override, usual)
    return columns


def read_column(table: Table, name: str, overrides: Mapping[str, ColumnOverride]) -> Column:
    """The others are read only if they must settle its decimal mark."""
    override = overrides.get(name, ColumnOverride())
    survey = survey_column(table, name, override)
    if not proven_marks(survey) and any(scan.is_ambiguous for scan in survey.scans.values()):
        return read_columns(table, overrides)[name]
    return _read_column(table, survey, override, ".")


def _read_column(table: Table, survey: Survey, override: ColumnOverride, usual: Mark | None) -> Column:
    part = tool_part(table, survey.name)
    inferred, role = ("identifier", "patient") if part == Part.PARTICIPANT else infer_kind(survey)
    shape = _corrected_shape(inferred, override) if survey.present else inferred
    if override.kind and role != "patient":  # That role also stays, for a job that then excludes the column.
        role = None if shape != "identifier" else "patient" if role == "doubtful" else "record"
    kind = _KIND_OF_SHAPE.get(shape) or cast(Kind, shape)
    notes = Notes(survey.name)
    if shared := table.repeated.get(survey.name):
        notes.add("duplicate_column", f"An earlier column is also named {quote(shared)}, so this one was renamed.")
    profile = ColumnProfile(name=survey.name, kind=kind, missing=survey.rows - survey.present)
    column = Column(profile, role=role, notices=notes.notices)

    if role == "doubtful":
        notes.add("identifier_or_code", DOUBTFUL)
        column.doubt = notes.notices[-1]
    elif kind in _LEFT_OUT:
        repeats = role == "patient" and len(survey.folded) < survey.present
        together = " It repeats, so rows that share a value stay together in every split." if repeats else ""
        notes.add(kind, _LEFT_OUT[kind] + together)
    else:
        try:
            unit = override.unit or table.units.get(survey.name)
            column.feature = _freeze(survey, shape, inferred, override.model_copy(update={"unit": unit}), usual, notes)
            column.profile = _profile_of(column.feature, survey.cells, profile)
        except numeric.UnsettledError as doubt:
            notes.add(doubt.code, doubt.detail)
            column.doubt = notes.notices[-1]
        if inferred != "date":
            freezing.note_spreadsheet_dates(survey, notes)

    if looks_like_site(survey):
        notes.add(
            "likely_site", "This looks like a site. Name it as a job's `site` to see how a model does at a new one."
        )
    if part == Part.BOOKKEEPING and not override.kind:
        column.feature = column.doubt = None
        notes.add(
            "bookkeeping",
            "This is the survey tool's own bookkeeping, so it is not a feature unless a job sets its `kind`.",
        )
    return column


def _corrected_shape(inferred: Shape, override: ColumnOverride) -> Shape:
    if override.kind == "number" and inferred in ("pair", "grades"):
        return inferred
    return override.kind or inferred


def _freeze(
    survey: Survey, shape: Shape, inferred: Shape, override: ColumnOverride, usual: Mark | None, notes: Notes
) -> Feature:
    match shape:
        case "number" if inferred == "date" and len(survey.scans) < len(survey.folded) / 2:
            return freezing.freeze_date(survey, notes)
        case "number":
            if not (override.kind or override.decimal) and choices.may_be_choices(survey):
                raise numeric.UnsettledError("number_or_choices", choices.describe_doubt(survey))
            convention = Convention(override.decimal) if override.decimal else infer_convention(survey, usual)
            return numeric.freeze_number(survey, convention, override.unit, notes)
        case "pair":
            return numeric.freeze_pair(survey, override.decimal, override.unit, notes)
        case "boolean":
            return freezing.freeze_boolean(survey, notes)
        case "grades":
            return freezing.freeze_grades(survey, notes)
        case "choices":
            return choices.freeze_choices(survey, notes)
    return freezing.freeze_category(survey, notes)


def _profile_of(feature: Feature, cells: Cells, outline: ColumnProfile) -> ColumnProfile:
    details: dict[str, object] = {"categories": getattr(feature, "categories", feature.labels) or None}
    if feature.missing_codes:
        is_missing = np.array([not feature.read(text).values for text in cells.distinct])
        details["missing"] = int(is_missing[cells.codes].sum())
    if isinstance(feature, NumberFeature):
        details |= {"min": feature.min, "max": feature.max, "unit": feature.unit}
    elif isinstance(feature, PairFeature):
        parts = [PartProfile(name=part.name, min=part.min, max=part.max) for part in feature.parts]
        details |= {"parts": parts, "unit": feature.unit}
    return outline.model_copy(update=details)
