"""Which columns a job trains on."""

from dataclasses import dataclass, replace

import numpy as np

from ml.cohort import hindsight, leaks, privacy
from ml.cohort.spec import CohortSpec
from ml.messages import InputError, Notice, quote
from ml.schema.features import CategoryFeature, Feature, column_values
from ml.schema.profiling import Column
from ml.tables.table import Table
from ml.types import Floats, Integers


@dataclass(frozen=True)
class Predictors:
    features: list[Feature]
    values: Floats
    follow_ups: list[str]  # Those that the job excluded.
    confirmed: list[str]  # Features that would have been refused.
    notices: list[Notice]


def choose_predictors(
    table: Table, spec: CohortSpec, columns: dict[str, Column], used: Integers, labels: Integers
) -> Predictors:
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
    return Predictors(
        features=[feature for feature, _ in chosen.values()],
        values=np.column_stack([values for _, values in chosen.values()]),
        follow_ups=[name for name in follow_ups if name not in chosen and name != spec.date],
        confirmed=[name for name in chosen if name in (*leaking, *follow_ups, *other_outcomes)],
        notices=notices,
    )


def without_rare_text(predictors: Predictors, table: Table, used: Integers, patients: Integers) -> Predictors:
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
