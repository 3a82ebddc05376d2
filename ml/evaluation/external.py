"""Another labelled table, read by a model's frozen schema, with the checks and corrections that training has."""

from dataclasses import dataclass, replace

import numpy as np

from ml.cells import quantities, words
from ml.cohort import corrections
from ml.cohort.cohort import RowFlow, Rows, counts_of
from ml.cohort.patients import Sample, find_patients
from ml.cohort.privacy import Redactor
from ml.cohort.schema import Schema
from ml.columns.features import Feature, NumberFeature
from ml.columns.measures import unit_in_name, unit_of_time_in
from ml.columns.names import misspelling_of
from ml.columns.outliers import suspect_values
from ml.columns.profiling import ColumnOverride, read_columns
from ml.messages import InputError, Notice, listing, quote
from ml.outcomes.base import Outcome
from ml.prediction.inputs import Inputs, read_rows, with_earlier_values
from ml.tables.table import Table
from ml.types import FailFast, Flags, Floats, Frozen


class ValidationSpec(Frozen):
    """How to read the table. Every name is the table's own."""

    rename: FailFast[dict[str, str]] = {}
    """For a column that the table names differently, the model's name for it."""
    exclude: FailFast[list[str]] = []
    """Columns to ignore. A feature that is ignored is imputed."""
    group: str | None = None
    """The column that says which rows belong to one patient. By default as in training."""
    columns: FailFast[dict[str, ColumnOverride]] = {}
    """Missing codes, decimal marks and units, as in a job. A feature's kind is the model's."""


@dataclass(frozen=True)
class ExternalRows:
    table: Table  # Corrected, and under the model's names.
    rows: Rows
    flow: RowFlow
    notices: list[Notice]
    identifiers: list[str]

    def without(self, seen: Flags, outcome: Outcome) -> "ExternalRows":
        rows = self.rows[~seen]
        flow = {"already_seen": int(seen.sum()), "used": len(rows), "groups": len(np.unique(rows.groups))}
        by_class = counts_of(outcome, rows.labels)
        return replace(self, rows=rows, flow=self.flow.model_copy(update=flow | {"by_class": by_class}))


def read_external(schema: Schema, given: Table, spec: ValidationSpec) -> ExternalRows:
    notices = Redactor(schema).notices(corrections.check_missing_codes(given, spec.columns))
    table = with_earlier_values(schema, corrected(given, spec))
    overrides = {spec.rename.get(name, name): each for name, each in spec.columns.items()}
    features = [_corrected_feature(feature, overrides.get(feature.name)) for feature in schema.features]

    labels, of_outcome = schema.outcome.match(table, overrides)
    every_stratum = schema.outcome.strata(labels)
    notices += Redactor(schema).notices(of_outcome)
    inputs = read_rows(schema.model_copy(update={"features": features}), table)
    used = np.flatnonzero(every_stratum >= 0)
    if spoiled := [row for row in sorted(inputs.errors) if every_stratum[row] >= 0]:
        raise InputError(
            "unreadable_value",
            f"Row {spoiled[0] + 1}. {inputs.errors[spoiled[0]]} If that means missing, list it under `columns`.",
        )
    values = inputs.values[used]
    if np.isnan(values).all():
        raise InputError("no_values", "The dataset has none of the model's features.")

    named = [spec.rename.get(spec.group, spec.group)] if spec.group else schema.grouped_by
    modelled = {*schema.outcome.columns, *(feature.name for feature in features)}
    others = {name: cells for name, cells in table.columns.items() if name not in modelled}
    as_keys = {name: ColumnOverride(kind="identifier") for name in named}
    columns = read_columns(replace(table, columns=others), overrides | as_keys) if others else {}
    strata = every_stratum[used]
    sample = Sample(table, columns, overrides, schema.variables, used, values, strata)
    group = next((name for name in named if name in table.columns), None)
    patients = find_patients(sample, group=group, excluded=(), independent=False)
    schema.outcome.check_patients(labels[used], patients.groups, values, overrides)
    notices += patients.notices
    if any(question.code == "who_is_a_patient" for question in patients.questions):
        message = "Some rows may be one patient's. The intervals are too narrow unless `group` says which."
        notices.append(Notice(code="who_is_a_patient", message=message))

    flow = RowFlow.of(schema.outcome, labels, patients.count)
    identifiers = [
        name for name, each in columns.items() if each.profile.kind == "identifier" or name in schema.identifiers
    ]
    notices += _reading_notices(schema, table, inputs, values)
    return ExternalRows(
        table, Rows(values, labels[used], strata, patients.groups, used + 1), flow, notices, identifiers
    )


def corrected(table: Table, spec: ValidationSpec) -> Table:
    """Under the model's names, without the columns to ignore, and with the missing codes declared."""
    columns, declared, units = {}, {}, {}
    for name, cells in table.columns.items():
        if name in spec.exclude:
            continue
        own = spec.rename.get(name, name)
        columns[own], declared[own] = cells, table.declared_missing.get(name, [])
        correction = spec.columns.get(name, ColumnOverride())
        if codes := set(map(words.key, correction.missing_codes)):
            keys = {text: (words.key(text), quantities.number_part(words.fold(text))) for text in cells.distinct}
            declared[own] = [*declared[own], *(text for text in keys if not codes.isdisjoint(keys[text]))]
        in_old_name = (unit_in_name(name) or unit_of_time_in(name)) if own != name else None
        if unit := correction.unit or table.units.get(name) or in_old_name:
            units[own] = unit
    return replace(table, columns=columns, declared_missing=declared, units=units)


def check_names(schema: Schema, table: Table, spec: ValidationSpec) -> None:
    fields = {"rename": spec.rename, "exclude": spec.exclude, "group": [spec.group], "columns": spec.columns}
    corrections.check_names(table.columns, fields)
    corrections.check_names(schema.columns, {"rename": spec.rename.values()}, whose="the training table's columns")
    if both := [name for name in spec.exclude if name in spec.rename or name == spec.group]:
        raise InputError("wrong_correction", f"Column {quote(both[0])} cannot be ignored and also be used.")
    names = [spec.rename.get(name, name) for name in table.columns if name not in spec.exclude]
    if twice := [name for name in spec.rename.values() if names.count(name) > 1]:
        raise InputError("wrong_correction", f"Two columns would be {quote(twice[0])}. Name one in `exclude`.")

    absent = [
        name for name in (*schema.outcome.columns, *(feature.name for feature in schema.features)) if name not in names
    ]
    for name in names:
        if name not in schema.known_names and table.repeated.get(name) in schema.known_names - set(schema.identifiers):
            raise InputError(
                "duplicate_column", f"Two columns are named {quote(table.repeated[name])}. Name one in `exclude`."
            )
    lookalikes = [
        f"{quote(name)} may be {quote(meant)}"
        for name in names
        if name not in schema.known_names and (meant := misspelling_of(name, absent))
    ]
    if lookalikes:
        raise InputError(
            "unknown_field",
            f"The table lacks a column of the model's, and has one with a name like it: {listing(lookalikes)}. If "
            "it is that column, say so in `rename`. If it is something else, name it in `exclude`.",
        )
    if lacking := [name for name in schema.outcome.columns if name in absent]:
        raise InputError(
            "unknown_column",
            f"The dataset has no outcome column {quote(lacking[0])}. If it has another name, say so in `rename`.",
        )


def _corrected_feature(feature: Feature, correction: ColumnOverride | None) -> Feature:
    if correction is None:
        return feature
    kind = {"date": "number", "pair": "number", "grades": "category"}.get(feature.kind, feature.kind)
    if correction.unit and getattr(feature, "unit", None) is None:
        raise InputError(
            "wrong_correction",
            f"Column {quote(feature.name)}: It had no unit in training, so there is none to convert to.",
        )
    if correction.kind not in (None, kind) or (correction.decimal and not isinstance(feature, NumberFeature)):
        raise InputError(
            "wrong_correction", f"Column {quote(feature.name)}: The model reads it as a {kind}, which cannot change."
        )
    if correction.decimal:
        return feature.changed(decimal=correction.decimal, has_thousands=True)
    return feature


def _reading_notices(schema: Schema, table: Table, inputs: Inputs, values: Floats) -> list[Notice]:
    notices = []
    if absent := [quote(feature.name) for feature in schema.features if feature.name not in table.columns]:
        message = f"Not in this dataset, so imputed: {listing(absent)}."
        if unknown := [quote(name) for name in table.columns if name not in schema.known_names]:
            message += f" If one of {listing(unknown)} is such a feature, say so in `rename`."
        notices.append(Notice(code="absent_features", message=message))
    warned = {(each.column, each.code) for warnings in inputs.warnings.values() for each in warnings}
    for feature in schema.features:
        if (feature.name, "unknown_category") in warned:
            message = "It holds categories that training never saw. They count as unknown."
            notices.append(Notice(code="unknown_category", column=feature.name, message=message))
    for variable, column in zip(schema.variables, values.T, strict=True):
        if variable.kind != "number" or np.isnan(column).all():
            continue
        low, high = variable.usual_range
        if suspects := [value for value in suspect_values(column[~np.isnan(column)]) if not low <= value <= high]:
            message = (
                f"Far from the other values: {listing(f'{value:g}' for value in suspects)}. They are scored as they "
                "stand. If they mean missing, list them under `missing` for this column."
            )
            notices.append(Notice(code="suspect_value", column=variable.column, message=message))
    return notices
