"""From a table and a job's wishes to a cohort, or to the reason why there can be none."""

import numpy as np

from ml.cohort import grouping, leaks
from ml.cohort.cohort import Cohort, RowFlow, Rows, Schema
from ml.cohort.outcome import LEFT_OUT, NO_OUTCOME, Outcome, read_outcome
from ml.cohort.spec import CohortSpec
from ml.cohort.splits import FOLDS
from ml.limits import Limits
from ml.messages import InputError, Notice, listing, quote, suggestion
from ml.schema import words
from ml.schema.features import CategoryFeature, Feature, column_values
from ml.schema.identifiers import Role
from ml.schema.kinds import infer_kind
from ml.schema.profiling import Column, read_columns, survey_column
from ml.schema.survey import Survey
from ml.tables.table import Table
from ml.types import Floats, Integers


def build_cohort(table: Table, spec: CohortSpec, limits: Limits | None = None) -> Cohort:
    _check_names(table, spec)
    target = survey_column(table, spec.target, spec.columns.get(spec.target))
    if target.unrecorded and infer_kind(target)[0] in ("boolean", "number"):  # As the profile has reported.
        target = Survey(target.name, target.cells, [*target.missing_codes, *target.unrecorded])
    outcome = read_outcome(target, spec, limits or Limits())
    used = np.flatnonzero(outcome.labels >= 0)
    labels = outcome.labels[used]

    columns = read_columns(table, {name: each for name, each in spec.columns.items() if name != spec.target})
    del columns[spec.target]
    links = _patient_links(table, spec, columns, used)
    candidates = {name: column for name, column in columns.items() if name not in (*spec.exclude, spec.group)}
    notices = [notice for column in candidates.values() for notice in column.notices]
    features, values = _choose_features(table, spec, candidates, used, labels, notices)

    patients = grouping.link_rows(len(used), list(links.values()))
    _check_patients(outcome.classes, patients, labels, list(links))
    groups = grouping.with_copies(patients, values, labels)
    if links:
        message = f"Rows that share a value of {listing(map(quote, links))} stay together in every split."
        notices.append(Notice(code="grouped", message=message))
    if joined := int(patients.max() - groups.max()):
        message = f"Rows with the same features as another stay with it in every split: {joined:,}."
        notices.append(Notice(code="copies_grouped", message=message))

    if outcome.positive_class and spec.positive_class is None and not words.truth(words.key(outcome.positive_class)):
        message = f"The positive class is the rarer one, {quote(outcome.positive_class)}. A job can set another."
        notices.append(Notice(code="positive_by_rarity", column=spec.target, message=message))

    schema = Schema(
        features=features,
        target=spec.target,
        classes=outcome.classes,
        positive_class=outcome.positive_class,
        healthy_class=outcome.healthy_class,
        threshold=spec.threshold,
        missing_outcomes=target.missing_codes,
        left_out_classes=spec.exclude_classes,
        grouped_by=sorted({*links, *([] if spec.group is None else [spec.group])}),
        columns=list(table.columns),
        identifiers=[name for name, column in columns.items() if _identifies(column) or name == spec.group],
    )
    return Cohort(schema, Rows(values, labels, groups, used + 1), _flow(outcome, groups, notices), notices)


def _check_names(table: Table, spec: CohortSpec) -> None:
    fields = {
        "target": [spec.target],
        "exclude": spec.exclude,
        "group": [] if spec.group is None else [spec.group],
        "columns": list(spec.columns),
    }
    for field, names in fields.items():
        for name in names:
            if name not in table.columns:
                hint = suggestion(name, table.columns)
                raise InputError("unknown_column", f"`{field}` names {quote(name)}, which is not a column. {hint}")
    if spec.target in (*spec.exclude, spec.group):
        raise InputError("target_reused", f"The target {quote(spec.target)} cannot also be excluded or the group.")


def _identifies(column: Column) -> bool:
    return column.profile.kind == "identifier"


def _patient_links(table: Table, spec: CohortSpec, columns: dict[str, Column], used: Integers) -> dict[str, Integers]:
    """The identifiers that repeat. Excluding one as a feature does not stop it from keeping a patient whole."""

    def repeating(names: list[str]) -> dict[str, Integers]:
        levels = {name: survey_column(table, name, spec.columns.get(name)).levels[used] for name in names}
        return {name: each for name, each in levels.items() if np.bincount(each + 1)[1:].max(initial=0) > 1}

    def having(role: Role) -> list[str]:
        in_use = {name for name, column in columns.items() if column.feature and name not in spec.exclude}
        return [name for name, column in columns.items() if column.role == role and name not in in_use]

    # Only the best evidence is used. Linking by visit numbers or first names too would chain strangers together.
    named = [*having("patient"), *([] if spec.group is None else [spec.group])]
    contact = sorted(having("contact"), key=lambda name: len(table.columns[name].distinct))[-1:]
    links = repeating(named or having("record")) or ({} if named else repeating(contact))
    for name in having("doubtful"):
        if name != spec.group and (name not in spec.exclude or not (links or named)):
            raise InputError("identifier_or_code", f"Column {quote(name)}: {columns[name].doubt}")
    return links


def _choose_features(
    table: Table,
    spec: CohortSpec,
    candidates: dict[str, Column],
    used: Integers,
    labels: Integers,
    notices: list[Notice],
) -> tuple[list[Feature], Floats]:
    features, columns, leaking = [], [], []
    for name, column in candidates.items():
        if column.doubt:
            raise InputError("ambiguous_number", f"Column {quote(name)}: {column.doubt}")
        if column.feature is None:
            continue
        values = column_values(column.feature.read, table.columns[name])[used]
        if len(np.unique(values)) == 1:
            message = "Every row in use has the same value, so it is not a feature."
            notices.append(Notice(code="constant", column=name, message=message))
            continue
        if leaks.gives_outcome_away(values, labels, isinstance(column.feature, CategoryFeature)) and not (
            name in spec.columns and spec.columns[name].confirmed
        ):
            leaking.append(name)
        elif not isinstance(column.feature, CategoryFeature) and leaks.separates_classes(values, labels):
            message = "This column alone separates the classes. Check that it is known before the outcome is."
            notices.append(Notice(code="separates_classes", column=name, message=message))
        features.append(column.feature)
        columns.append(values)
    if leaking:
        raise InputError(
            "outcome_leak",
            f"The outcome can be read off {listing(map(quote, leaking))} alone, so a model would look perfect and "
            'be useless. Name it in `exclude`, or, if it is truly known beforehand, set {"confirmed": true} for '
            "it under `columns`.",
        )
    if not features:
        raise InputError(
            "no_features",
            "No column is left to predict from: the others are identifiers, dates, text, constant or excluded. "
            "To use one, set its `kind` under `columns`.",
        )
    return features, np.column_stack(columns)


def _check_patients(classes: list[str], patients: Integers, labels: Integers, links: list[str]) -> None:
    counts = grouping.groups_per_class(patients, labels)
    if scarce := [f"{quote(name)} has {count}" for name, count in zip(classes, counts, strict=True) if count < FOLDS]:
        raise InputError(
            "too_few_patients",
            f"A class needs {FOLDS} different patients, but going by {listing(map(quote, links))}, "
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
