"""From a table and a job's wishes to a cohort and its study design, or to the reason why there can be none."""

from dataclasses import dataclass, replace

import numpy as np

from ml.cohort import corrections, grouping, hindsight, holdouts, leaks, privacy, study
from ml.cohort.cohort import Cohort, RowFlow, Rows, Schema
from ml.cohort.outcome import LEFT_OUT, NO_OUTCOME, Outcome, read_outcome
from ml.cohort.patients import Patients, Sample, find_patients
from ml.cohort.spec import CohortSpec
from ml.cohort.splits import FOLDS
from ml.limits import Limits
from ml.messages import InputError, Notice, listing, quote
from ml.schema.features import CategoryFeature, Feature, column_values
from ml.schema.kinds import infer_kind
from ml.schema.profiling import Column, read_columns, survey_column
from ml.schema.survey import Survey
from ml.tables.table import Table
from ml.types import Floats, Integers


@dataclass(frozen=True)
class _Predictors:
    features: list[Feature]
    values: Floats
    follow_ups: list[str]  # Those that the job excluded.
    confirmed: list[str]  # Features that would have been refused.
    notices: list[Notice]


def build_cohort(table: Table, spec: CohortSpec, limits: Limits | None = None) -> Cohort:
    _check_names(table, spec)
    notices = corrections.check_missing_codes(table, spec.columns)
    target = survey_column(table, spec.target, spec.columns.get(spec.target))
    if target.unrecorded and infer_kind(target)[0] in ("boolean", "number"):  # As the profile has reported.
        target = Survey(target.name, target.cells, [*target.missing_codes, *target.unrecorded])
    outcome = read_outcome(target, spec, limits or Limits())
    used = np.flatnonzero(outcome.labels >= 0)
    labels = outcome.labels[used]

    columns = _read_corrected(table, spec)
    predictors = _choose_predictors(table, spec, columns, used, labels)
    others = {name: column for name, column in columns.items() if name not in (spec.site, spec.date)}
    likely_sites = [name for name, column in columns.items() if column.looks_like_site]
    site = spec.site or next((name for name in likely_sites if name != spec.group), None)
    site_of_row = survey_column(table, site).levels[used] if site else None
    sample = Sample(table, others, spec.columns, predictors.features, used, predictors.values, labels, site_of_row)
    patients = find_patients(sample, group=spec.group, excluded=spec.exclude, independent=spec.independent_rows)
    if patients.questions:
        raise patients.questions[0]
    _check_patients(outcome.classes, patients, labels)
    predictors = _without_rare_text(predictors, table, used, patients.groups)

    def surveyed(name: str) -> Survey:
        return survey_column(table, name, spec.columns.get(name))

    sites = [] if spec.site is None else holdouts.leave_sites_out(surveyed(spec.site), used, patients.groups)
    latest = None if spec.date is None else holdouts.leave_latest_out(surveyed(spec.date), used, patients.groups)
    cautions = {
        "patients": any(notice.code == "alike_rows" for notice in patients.notices),
        "event": len(outcome.classes) == 2 and outcome.positive_class is None,
        "timing": bool(predictors.follow_ups or predictors.confirmed),
        "sites": spec.site is None and bool(likely_sites),
    }
    design = study.Study(
        patients=study.of_patients(len(used), patients.count, patients.notices, independent=spec.independent_rows),
        event=study.of_event(spec, outcome.classes, outcome.positive_class),
        timing=study.of_timing(predictors.follow_ups, predictors.confirmed),
        sites=study.of_sites(spec.site, sites, likely_sites),
        latest=study.of_latest(spec.date, latest) if spec.date and latest else None,
        cautions=[name for name, applies in cautions.items() if applies],
    )
    grouped_by = {*patients.keys, *([] if spec.group is None else [spec.group])}
    schema = Schema(
        features=predictors.features,
        target=spec.target,
        classes=outcome.classes,
        positive_class=outcome.positive_class,
        healthy_class=outcome.healthy_class,
        threshold=spec.threshold,
        missing_outcomes=target.missing_codes,
        left_out_classes=spec.exclude_classes,
        grouped_by=sorted(grouped_by),
        columns=list(table.columns),
        identifiers=[name for name, each in others.items() if each.profile.kind == "identifier" or name in grouped_by],
    )
    # A row that was set aside is taken for another patient's only where no identifier can say.
    everyone = grouping.link_rows(table.rows, [surveyed(name).levels for name in schema.grouped_by])
    is_rare = privacy.rarity_in(table.columns[spec.target], np.arange(table.rows), everyone)
    schema = privacy.withhold_outcomes(schema, is_rare)
    notices = privacy.Redactor(schema).notices([*notices, *predictors.notices, *patients.notices])
    flow = _flow(outcome, patients.groups, notices)
    return Cohort(
        schema, Rows(predictors.values, labels, patients.groups, used + 1), flow, notices, design, sites, latest
    )


def _check_names(table: Table, spec: CohortSpec) -> None:
    roles = {"target": spec.target, "group": spec.group, "site": spec.site, "date": spec.date}
    names = {field: [name] for field, name in roles.items()}
    corrections.check_names(table.columns, {**names, "exclude": spec.exclude, "columns": spec.columns})
    if spec.target in (*spec.exclude, spec.group, spec.site, spec.date):
        raise InputError(
            "target_reused", f"The target {quote(spec.target)} cannot also be excluded, or the group, site or date."
        )
    if spec.date is not None and spec.date in (spec.group, spec.site):
        raise InputError("wrong_date", f"{quote(spec.date)} cannot be the date and also the group or the site.")


def _read_corrected(table: Table, spec: CohortSpec) -> dict[str, Column]:
    """Every column but the outcome's."""
    columns = read_columns(table, {name: each for name, each in spec.columns.items() if name != spec.target})
    del columns[spec.target]
    for name, correction in spec.columns.items():
        if name == spec.target:
            corrections.check_target(name, correction)
        else:
            corrections.check_effect(columns[name], correction, spec.set_apart.get(name))
    return columns


def _choose_predictors(
    table: Table, spec: CohortSpec, columns: dict[str, Column], used: Integers, labels: Integers
) -> _Predictors:
    readable = {
        name: (column.feature, column_values(column.feature.read, table.columns[name])[used])
        for name, column in columns.items()
        if column.feature
    }
    chosen: dict[str, tuple[Feature, Floats]] = {}
    notices, leaking = [], []
    for name, column in columns.items():
        if name in spec.set_apart:
            continue
        if column.doubt and column.role != "doubtful":
            raise InputError("ambiguous_number", f"Column {quote(name)}: {column.doubt}")
        notices += [notice for notice in column.notices if notice.code not in ("identifier_or_code", "likely_site")]
        if name not in readable:
            continue
        feature, values = readable[name]
        if len(np.unique(values)) == 1:
            message = "Every row in use has the same value, so it is not a feature."
            notices.append(Notice(code="constant", column=name, message=message))
            continue
        if leaks.gives_outcome_away(values, labels, isinstance(feature, CategoryFeature)):
            leaking.append(name)
        elif not isinstance(feature, CategoryFeature) and leaks.separates_classes(values, labels):
            message = "This column alone separates the classes. Check that it is known before the outcome is."
            notices.append(Notice(code="separates_classes", column=name, message=message))
        chosen[name] = feature, values
    if not chosen:
        raise InputError(
            "no_features",
            "No column is left to predict from: the others are identifiers, dates, text, constant or excluded. "
            "To use one, set its `kind` under `columns`.",
        )

    def unconfirmed(names: list[str]) -> list[str]:
        return [
            name for name in names if name in chosen and not (name in spec.columns and spec.columns[name].confirmed)
        ]

    follow_ups = hindsight.follow_up_times(spec.target, readable, labels)
    other_outcomes = hindsight.other_outcomes(chosen, labels, follow_ups)
    leaks.refuse(unconfirmed(leaking))
    hindsight.refuse(unconfirmed(follow_ups), unconfirmed(other_outcomes))
    return _Predictors(
        features=[feature for feature, _ in chosen.values()],
        values=np.column_stack([values for _, values in chosen.values()]),
        follow_ups=[name for name in follow_ups if name not in chosen and name != spec.date],
        confirmed=[name for name in chosen if name in (*leaking, *follow_ups, *other_outcomes)],
        notices=notices,
    )


def _without_rare_text(predictors: _Predictors, table: Table, used: Integers, patients: Integers) -> _Predictors:
    features, columns, notices = [], [], list(predictors.notices)
    for feature, values in zip(predictors.features, predictors.values.T, strict=True):
        if isinstance(feature, CategoryFeature) or feature.missing_codes:
            is_rare = privacy.rarity_in(table.columns[feature.name], used, patients)
            if isinstance(feature, CategoryFeature):
                known = np.isfinite(values).sum()
                feature, values = privacy.without_rare_categories(feature, values, is_rare)
                if lost := known - np.isfinite(values).sum():
                    message = f"Values that fewer than five patients have count as unknown, in {lost:,} rows."
                    message += "" if feature.categories else " That leaves none, so it is not a feature."
                    notices.append(Notice(code="rare_categories", column=feature.name, message=message))
                if not feature.categories:
                    continue
            feature = privacy.withhold_texts(feature, is_rare)
        features.append(feature)
        columns.append(values)
    if not features:
        raise InputError("no_features", "No column is left to predict from: every category has under five patients.")
    return replace(predictors, features=features, values=np.column_stack(columns), notices=notices)


def _check_patients(classes: list[str], patients: Patients, labels: Integers) -> None:
    counts = grouping.groups_per_class(patients.groups, labels)
    if scarce := [f"{quote(name)} has {count}" for name, count in zip(classes, counts, strict=True) if count < FOLDS]:
        raise InputError(
            "too_few_patients",
            f"A class needs {FOLDS} different patients, but going by {listing(map(quote, patients.keys))}, "
            f"{listing(scarce)}. Leave such a class out with `exclude_classes`, or, if that column does not "
            "identify patients, set its `kind` to category.",
        )


def _flow(outcome: Outcome, groups: Integers, notices: list[Notice]) -> RowFlow:
    counts = np.bincount(outcome.labels[outcome.labels >= 0]).tolist()
    flow = RowFlow(
        uploaded=len(outcome.labels),
        no_outcome=int((outcome.labels == NO_OUTCOME).sum()),
        class_left_out=int((outcome.labels == LEFT_OUT).sum()),
        used=len(groups),
        by_class=dict(zip(outcome.classes, counts, strict=True)),
        groups=int(groups.max()) + 1,
    )
    if flow.used < flow.uploaded:
        message = f"Rows set aside: {flow.no_outcome:,} with no outcome, {flow.class_left_out:,} of a class left out."
        notices.append(Notice(code="rows_set_aside", message=message))
    return flow
