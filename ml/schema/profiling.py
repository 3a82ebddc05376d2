"""Reading every column of a table: its kind, its profile and, if it can be one, its feature."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ml.messages import Notice
from ml.schema import freezing
from ml.schema.decimal_marks import Convention, file_mark, infer_convention, proven_marks
from ml.schema.features import CategoryFeature, Feature, NumberFeature, column_values
from ml.schema.identifiers import Role, looks_like_site
from ml.schema.kinds import Kind, infer_kind
from ml.schema.numbers import Mark
from ml.schema.survey import Survey
from ml.tables.table import Cells, Table
from ml.types import FailFast, Floats, Frozen


class ColumnOverride(Frozen):
    """A job's correction of how one column is read."""

    kind: Literal["number", "boolean", "category", "date", "identifier", "text"] | None = None
    """Numbers, booleans and categories are features. A date read as a number counts days."""
    missing: FailFast[list[str | float]] = []
    """Values that mean missing here, such as 999."""
    decimal: Mark | None = None
    """The decimal mark, where a cell such as 1,250 has two readings."""
    confirmed: bool = False
    """Train on this column although it looks like the outcome, another outcome or a follow-up time."""

    @property
    def missing_codes(self) -> list[str]:
        return [str(code).removesuffix(".0") for code in self.missing]


class ColumnProfile(Frozen):
    name: str
    kind: Kind
    missing: int
    """How many cells are missing."""
    min: float | None = None
    max: float | None = None
    categories: list[str] | None = None


class TableProfile(Frozen):
    rows: int
    columns: list[ColumnProfile]
    notices: list[Notice]


@dataclass
class Column:
    profile: ColumnProfile
    feature: Feature | None = None  # None where a job does not train on it by default.
    role: Role | None = None
    doubt: str | None = None  # Why a job cannot use it until the user decides.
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
_DOUBTFUL = (
    "It repeats like a patient's number, but may be a code. In a job, name it as `group` if it identifies "
    "patients, or set its `kind` to category or number."
)
_REDCAP = {"redcap_event_name", "redcap_repeat_instrument", "redcap_repeat_instance", "redcap_survey_identifier"}


def profile_table(table: Table) -> TableProfile:
    columns = read_columns(table, {}).values()
    notices = [*table.notices, *(notice for column in columns for notice in column.notices)]
    return TableProfile(rows=table.rows, columns=[column.profile for column in columns], notices=notices)


def missing_by_band(table: Table, bands: int = 400) -> Floats:
    """(columns, bands): the share of cells that are missing, in bands of neighbouring rows."""
    shares = []
    for name, column in read_columns(table, {}).items():
        if column.feature:
            missing = np.isnan(column_values(column.feature.read, table.columns[name]))
        else:
            missing = survey_column(table, name).levels < 0
        shares.append([band.mean() for band in np.array_split(missing, min(bands, table.rows))])
    return np.array(shares)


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
        columns[name] = column = _read_column(survey, override, ".", _redcap_part(table, name))
        if column.profile.kind == "number":
            marks.append(proven_marks(survey))
            if not marks[-1] and any(scan.is_ambiguous for scan in survey.scans.values()):
                waiting.append((name, override))
    if (usual := file_mark(marks)) != ".":
        for name, override in waiting:
            columns[name] = _read_column(survey_column(table, name, override), override, usual, None)
    return columns


def _redcap_part(table: Table, name: str) -> Literal["participant", "bookkeeping"] | None:
    if name in _REDCAP:
        return "bookkeeping"
    first = next(iter(table.columns))
    has_events = not _REDCAP.isdisjoint(table.columns)
    if has_events and name == first:
        return "participant"
    if name.endswith("_complete"):
        is_export = has_events or first in ("record_id", "study_id") or any("___" in other for other in table.columns)
        statuses = {"", "0", "1", "2", "Incomplete", "Unverified", "Complete"}
        return "bookkeeping" if is_export and statuses.issuperset(table.columns[name].distinct) else None
    return None


def _read_column(survey: Survey, override: ColumnOverride, usual: Mark | None, redcap: str | None) -> Column:
    inferred, role = ("identifier", "patient") if redcap == "participant" else infer_kind(survey)
    kind = override.kind if override.kind and survey.present else inferred
    if override.kind and role != "patient":  # That role also stays, for a job that then excludes the column.
        role = "patient" if kind == "identifier" and role == "doubtful" else "record" if kind == "identifier" else None
    column = Column(ColumnProfile(name=survey.name, kind=kind, missing=survey.rows - survey.present), role=role)

    def note(code: str, message: str) -> None:
        column.notices.append(Notice(code=code, column=survey.name, message=message))

    if role == "doubtful":
        column.doubt = _DOUBTFUL
        note("identifier_or_code", _DOUBTFUL)
    elif kind in _LEFT_OUT:
        repeats = role == "patient" and len(survey.folded) < survey.present
        note(kind, _LEFT_OUT[kind] + repeats * " It repeats, so rows that share a value stay together in every split.")
    elif kind == "number" and inferred == "date" and len(survey.scans) < len(survey.folded) / 2:
        column.feature = freezing.freeze_date(survey, column.notices)
    elif kind == "number":
        convention = Convention(override.decimal) if override.decimal else infer_convention(survey, usual)
        if convention.is_settled:
            column.feature = freezing.freeze_number(survey, convention, column.notices)
        else:
            column.doubt = freezing.describe_doubt(survey, convention)
            note("ambiguous_number", column.doubt)
    elif kind == "boolean":
        column.feature = freezing.freeze_boolean(survey, column.notices)
    else:
        column.feature = freezing.freeze_category(survey, column.notices)

    if looks_like_site(survey):
        note("likely_site", "This looks like a site. Name it as a job's `site` to see how a model does at a new one.")
    if column.feature:
        column.profile = _profile_of(column.feature, survey.cells, column.profile)
    if redcap == "bookkeeping" and not override.kind:
        column.feature = None
        note("bookkeeping", "This is REDCap's own bookkeeping, so it is not a feature unless a job sets its `kind`.")
    return column


def _profile_of(feature: Feature, cells: Cells, outline: ColumnProfile) -> ColumnProfile:
    details: dict[str, object] = {}
    if feature.missing_codes:
        details["missing"] = int(np.isnan(column_values(feature.read, cells)).sum())
    if isinstance(feature, NumberFeature):
        details |= {"min": feature.min, "max": feature.max}
    elif isinstance(feature, CategoryFeature):
        details["categories"] = feature.shown
    return outline.model_copy(update=details)
