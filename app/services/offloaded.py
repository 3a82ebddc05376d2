"""The work that reads a whole table. Services run it through `app.isolation`, on bytes and plain records."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from app.reports import plots
from ml.bundle.format import Bundle
from ml.cohort.building import build_cohort
from ml.cohort.cohort import Schema
from ml.cohort.corrections import read_corrected
from ml.cohort.privacy import Redactor, redact_request
from ml.cohort.spec import CohortSpec
from ml.cohort.study import Study
from ml.columns.features import Feature
from ml.columns.preview import first_rows, missing_by_band
from ml.columns.profiling import ColumnOverride, TableProfile, profile_table
from ml.evaluation import validation
from ml.evaluation.external import ValidationSpec, check_names, corrected, read_external
from ml.evaluation.lineage import Source, leave_out_seen
from ml.evaluation.performance import Performance, measure
from ml.evaluation.scored import Decision, Scored
from ml.evaluation.subgroups import Subgroup, measure_subgroups
from ml.limits import Limits
from ml.messages import InputError, Notice
from ml.prediction.inputs import with_earlier_values
from ml.tables.options import ReadOptions
from ml.tables.reading import read_table
from ml.tables.table import Table

_MAPPED_COLUMNS = 40
_ABOUT_THE_REQUEST = ("unused_missing_code", "rows_shared", "absent_features")


@dataclass(frozen=True)
class Upload:
    table: bytes
    profile: TableProfile
    sha256: str
    needs_file: bool  # Whether the table leaves out, or may have misread, anything of the file.


def read_upload(data: bytes, options: ReadOptions) -> Upload:
    table = read_table(data, options)
    return Upload(
        table.to_bytes(),
        profile_table(table),
        hashlib.sha256(data).hexdigest(),
        bool(table.notices or table.origin.sheets[1:] or table.origin.encoding),
    )


def as_file(stored: bytes, options: ReadOptions) -> bytes:
    """In place of a file that was not kept."""
    table = Table.from_bytes(stored)
    if options.sheet or options.encoding or table.declared_missing:
        raise InputError("file_not_kept", "Only this table's cells were kept, and not its file. Upload it again.")
    return table.to_csv()


@dataclass(frozen=True)
class Preview:
    profile: TableProfile
    first_rows: list[list[str | None]]
    missing_map: plots.Plot | None


def preview(stored: bytes, corrections: Mapping[str, ColumnOverride], *, with_map: bool) -> Preview:
    table = Table.from_bytes(stored)
    columns, notices = read_corrected(table, corrections)
    profile = profile_table(replace(table, notices=notices), columns)
    gappiest = sorted((each for each in profile.columns if each.missing), key=lambda each: -each.missing)
    mapped = {each.name: columns[each.name] for each in gappiest[:_MAPPED_COLUMNS]} if with_map else {}
    missing_map = plots.missing_map(list(mapped), missing_by_band(table, mapped), table.rows) if mapped else None
    return Preview(profile, first_rows(table, columns), missing_map)


@dataclass(frozen=True)
class Plan:
    """What a job is known to come to before it is queued."""

    schema: Schema
    study: Study | None
    notices: list[Notice]

    @property
    def resolved(self) -> dict[str, object]:
        return {
            "classes": self.schema.classes,
            "positive_class": self.schema.positive_class,
            "study": self.study and self.study.model_dump(),
            "notices": [notice.model_dump() for notice in self.notices if notice.code in _ABOUT_THE_REQUEST],
        }

    def shown(self, request: dict[str, Any]) -> dict[str, Any]:
        return redact_request(request, Redactor(self.schema).allows)


def check_training(table: bytes, spec: CohortSpec, limits: Limits) -> Plan:
    cohort = build_cohort(Table.from_bytes(table), spec, limits)
    return Plan(cohort.schema, cohort.study, cohort.notices)


def check_validation(table: bytes, schema: Schema, spec: ValidationSpec, sources: list[Source]) -> Plan:
    cells = Table.from_bytes(table)
    check_names(schema, cells, spec)
    external = leave_out_seen(schema, read_external(schema, cells, spec), sources)
    return Plan(schema, None, external.notices)


def measure_again(scored: bytes, decision: Decision) -> Performance:
    return measure(Scored.from_bytes(scored), decision)


def measure_by(
    table: bytes,
    schema: Schema,
    spec: ValidationSpec,
    readings: dict[str, Feature | ColumnOverride],
    scored: bytes,
    decision: Decision,
) -> list[Subgroup]:
    cells, rows = with_earlier_values(schema, corrected(Table.from_bytes(table), spec)), Scored.from_bytes(scored)
    return [each for name, how in readings.items() for each in measure_subgroups(cells, name, how, rows, decision)]


def recalibrate(bundle: bytes, scored: bytes, table: bytes, spec: ValidationSpec) -> validation.Recalibrated:
    frozen, validated = Bundle.from_bytes(bundle), Scored.from_bytes(scored)
    rows = read_external(frozen.manifest.table, Table.from_bytes(table), spec).rows
    return validation.recalibrate(frozen, validated, rows[np.isin(rows.numbers, validated.numbers)])
