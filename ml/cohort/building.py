"""From a table and a job's wishes to a cohort and its study design, or to the reason why there can be none."""

import numpy as np

from ml.cohort import corrections, grouping, hindsight, holdouts, privacy, study
from ml.cohort.cohort import Cohort, RowFlow, Rows, scarcest
from ml.cohort.existing_scores import read_score
from ml.cohort.patients import Patients, Sample, find_patients
from ml.cohort.predictors import Predictors, choose_predictors, without_rare_text
from ml.cohort.schema import Schema
from ml.cohort.spec import CohortSpec
from ml.cohort.splits import FOLDS
from ml.columns import events
from ml.columns.profiling import Column, ColumnOverride, read_columns, survey_column
from ml.columns.survey import Survey
from ml.limits import Limits
from ml.messages import InputError, Notice, TooLargeError, listing, quote
from ml.outcomes.base import Outcome
from ml.outcomes.kinds import kind_of
from ml.tables.table import Table
from ml.types import Labels


def build_cohort(table: Table, spec: CohortSpec, limits: Limits | None = None) -> Cohort:
    limits = limits or Limits()
    _check_names(table, spec)
    uncollected = events.find_uncollected(table, spec.target)
    table = events.carried_forward(table, uncollected)
    notices = [*events.notices_of(uncollected), *corrections.check_missing_codes(table, spec.columns)]
    outcome, (every_label, of_outcome) = kind_of(spec).read(table, spec, limits)
    notices += of_outcome
    used = np.flatnonzero(outcome.strata(every_label) >= 0)
    labels = every_label[used]
    strata = outcome.strata(labels)
    if spec.target in outcome.measurements(labels) and not spec.columns.get(spec.target, ColumnOverride()).confirmed:
        hindsight.refuse_as_a_number(spec.target, table.columns)

    columns = _read_corrected(table, spec)
    _check_width(columns, table.rows, limits)
    predictors = choose_predictors(table, spec, columns, used, outcome, labels)
    likely_sites = [name for name, column in columns.items() if column.looks_like_site]
    site = spec.site or next((name for name in likely_sites if name != spec.group), None)
    site_of_row = _surveyed(table, spec, site).levels[used] if site else None
    others = {name: column for name, column in columns.items() if name not in (spec.site, spec.date)}
    sample = Sample(table, others, spec.columns, predictors.variables, used, predictors.values, strata, site_of_row)
    patients = find_patients(sample, group=spec.group, excluded=spec.exclude, independent=spec.independent_rows)
    if patients.questions:
        raise patients.questions[0]
    _check_patients(outcome, patients, labels)
    outcome.check_patients(labels, patients.groups, predictors.values, spec.columns)
    predictors = without_rare_text(predictors, table, used, patients.groups)

    sites, latest = [], None
    if spec.site is not None:
        sites = holdouts.leave_sites_out(_surveyed(table, spec, spec.site), used, patients.groups)
    if spec.date is not None:
        latest = holdouts.leave_latest_out(_surveyed(table, spec, spec.date), used, patients.groups)

    grouped_by = {*patients.keys, *([] if spec.group is None else [spec.group])}
    # The outcomes to withhold are in rows that were set aside, which only an identifier can group.
    everyone = grouping.link_rows(table.rows, [_surveyed(table, spec, name).levels for name in sorted(grouped_by)])
    is_rare = privacy.rarity_in(table.columns[spec.target], np.arange(table.rows), everyone)
    schema = Schema(
        features=predictors.features,
        outcome=outcome.withholding(privacy.withholder(is_rare)),
        grouped_by=sorted(grouped_by),
        uncollected=events.of_many_participants(table, uncollected),
        columns=list(table.columns),
        identifiers=[name for name, each in others.items() if each.profile.kind == "identifier" or name in grouped_by],
    )
    design = _design(spec, schema.outcome, predictors, patients, sites, latest, likely_sites)
    notices = privacy.Redactor(schema).notices([*notices, *predictors.notices, *patients.notices])
    rows = Rows(predictors.values, labels, strata, patients.groups, used + 1)
    flow = RowFlow.of(outcome, every_label, patients.count)
    scores = [
        read_score(
            columns[name],
            table.columns[name],
            used,
            outcome,
            labels,
            patients.groups,
            is_confirmed=spec.columns.get(name, ColumnOverride()).confirmed,
        )
        for name in dict.fromkeys(spec.compare_with)
    ]
    return Cohort(schema, rows, flow, [*notices, *_rows_set_aside(flow)], design, sites, latest, scores)


def _surveyed(table: Table, spec: CohortSpec, name: str) -> Survey:
    return survey_column(table, name, spec.columns.get(name))


def _design(
    spec: CohortSpec,
    outcome: Outcome,
    predictors: Predictors,
    patients: Patients,
    sites: list[holdouts.Holdout],
    latest: holdouts.Holdout | None,
    likely_sites: list[str],
) -> study.Study:
    event = outcome.statement(spec)
    cautions = {
        "patients": any(notice.code == "alike_rows" for notice in patients.notices),
        "event": event.is_caution,
        "timing": bool(predictors.follow_ups or predictors.confirmed),
        "sites": spec.site is None and bool(likely_sites),
    }
    rows = len(patients.groups)
    return study.Study(
        patients=study.of_patients(rows, patients.count, patients.notices, independent=spec.independent_rows),
        event=event.text,
        timing=study.of_timing(predictors.follow_ups, predictors.confirmed),
        sites=study.of_sites(spec.site, sites, likely_sites),
        latest=study.of_latest(spec.date, latest) if spec.date and latest else None,
        cautions=[name for name, applies in cautions.items() if applies],
    )


def _check_names(table: Table, spec: CohortSpec) -> None:
    roles = {"target": spec.target, "group": spec.group, "site": spec.site, "date": spec.date}
    names = {field: [name] for field, name in roles.items()} | {"compare_with": [*spec.compare_with]}
    corrections.check_names(
        table.columns, {**names, "outcome": spec.outcome_columns[1:], "exclude": spec.exclude, "columns": spec.columns}
    )
    if spec.target in (*spec.exclude, spec.group, spec.site, spec.date):
        raise InputError(
            "target_reused", f"The target {quote(spec.target)} cannot also be excluded, or the group, site or date."
        )
    for name in spec.outcome_columns[1:]:
        if name in (spec.group, spec.site) or spec.outcome_columns.count(name) > 1:
            raise InputError("target_reused", f"{quote(name)} is part of the outcome, and cannot have a second role.")
    if reused := [name for name in spec.compare_with if name in (*spec.outcome_columns, *roles.values())]:
        raise InputError(
            "wrong_score", f"{quote(reused[0])} cannot be a score to compare with and also have another role."
        )
    if spec.date is not None and spec.date in (spec.group, spec.site):
        raise InputError("wrong_date", f"{quote(spec.date)} cannot be the date and also the group or the site.")


def _read_corrected(table: Table, spec: CohortSpec) -> dict[str, Column]:
    """Every column but the outcome's."""
    others = {name: each for name, each in spec.columns.items() if name not in spec.outcome_columns}
    columns = {name: each for name, each in read_columns(table, others).items() if name not in spec.outcome_columns}
    for name, correction in others.items():
        corrections.check_effect(columns[name], correction, spec.set_apart.get(name))
    return columns


def _check_width(columns: dict[str, Column], rows: int, limits: Limits) -> None:
    width = sum(len(column.feature.variables) for column in columns.values() if column.feature)
    if width > limits.max_columns or rows * width > limits.max_bytes:
        raise TooLargeError(
            "too_many_columns",
            f"With a column for each choice the table has {width:,}, which is past the limits. Set the `kind` of "
            "some columns of choices to text.",
        )


def _check_patients(outcome: Outcome, patients: Patients, labels: Labels) -> None:
    count, sort = scarcest(outcome, labels, patients.groups)
    if count < FOLDS:
        raise InputError(
            "too_few_patients",
            f"It takes {FOLDS} different patients {sort}, but going by {listing(map(quote, patients.keys))} there are "
            f"{count}. If that column does not identify patients, set its `kind` to category. A class or a label "
            "can be left out with `exclude_classes`.",
        )


def _rows_set_aside(flow: RowFlow) -> list[Notice]:
    left_out = f", {flow.class_left_out:,} of a class left out" if flow.class_left_out else ""
    message = f"Rows set aside: {flow.no_outcome:,} with no outcome{left_out}."
    return [Notice(code="rows_set_aside", message=message)] if flow.used < flow.uploaded else []
