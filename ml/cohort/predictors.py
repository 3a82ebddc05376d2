"""Which columns a job trains on."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ml.cohort import hindsight, leaks, privacy
from ml.cohort.spec import CohortSpec
from ml.columns.features import Feature
from ml.columns.profiling import Column
from ml.columns.variable import Variable
from ml.messages import InputError, Notice, listing, quote
from ml.outcomes.base import Outcome
from ml.tables.table import Table
from ml.types import Floats, Integers, Labels


@dataclass(frozen=True)
class Predictors:
    features: list[Feature]
    blocks: list[Floats]  # Each feature's (rows, variables).
    follow_ups: list[str]  # Those that the job excluded.
    confirmed: list[str]  # Features that would have been refused.
    notices: list[Notice]

    @property
    def variables(self) -> list[Variable]:
        return [variable for feature in self.features for variable in feature.variables]

    @property
    def values(self) -> Floats:
        return np.hstack(self.blocks)


def choose_predictors(
    table: Table, spec: CohortSpec, columns: dict[str, Column], used: Integers, outcome: Outcome, labels: Labels
) -> Predictors:
    features = {name: column.feature for name, column in columns.items() if column.feature}
    blocks = {name: feature.read_column(table.columns[name])[used] for name, feature in features.items()}
    chosen, notices = [], []
    for name, column in columns.items():
        if name in spec.set_apart:
            continue
        if column.doubt and column.role != "doubtful":
            raise InputError(column.doubt.code, f"Column {quote(name)}: {column.doubt.message}")
        notices += [notice for notice in column.notices if notice.code not in ("identifier_or_code", "likely_site")]
        if name not in features:
            continue
        if all(len(np.unique(values)) == 1 for values in blocks[name].T):
            message = "Every row in use has the same value, so it is not a feature."
            notices.append(Notice(code="constant", column=name, message=message))
        else:
            chosen.append(name)
    if not chosen:
        raise InputError(
            "no_features",
            "No column is left to predict from: the others are identifiers, dates, text, constant or excluded. "
            "To use one, set its `kind` under `columns`.",
        )

    def unconfirmed(names: Iterable[str]) -> list[str]:
        return [
            name for name in names if name in chosen and not (name in spec.columns and spec.columns[name].confirmed)
        ]

    readable = {
        variable: values
        for name, feature in features.items()
        if name not in spec.compare_with
        for variable, values in zip(feature.variables, blocks[name].T, strict=True)
    }
    in_use = {variable: values for variable, values in readable.items() if variable.column in chosen}
    _refuse_repeated_names(table, unconfirmed(table.repeated))
    strata, own_times = outcome.strata(labels), outcome.columns[1:]
    leaking = _leaking(in_use, outcome, labels, notices)
    follow_ups = hindsight.follow_up_times(spec.target, readable, strata)
    other_outcomes = hindsight.other_outcomes(in_use, strata, [*follow_ups, *own_times])
    leaks.refuse(unconfirmed(leaking))
    hindsight.refuse(unconfirmed(follow_ups), unconfirmed(other_outcomes), _offer(outcome, follow_ups))
    return Predictors(
        features=[features[name] for name in chosen],
        blocks=[blocks[name] for name in chosen],
        follow_ups=[name for name in follow_ups if name not in chosen and name != spec.date and not own_times],
        confirmed=[name for name in chosen if name in (*leaking, *follow_ups, *other_outcomes)],
        notices=notices,
    )


def _offer(outcome: Outcome, follow_ups: list[str]) -> str:
    """The job that would model the censoring, where the outcome could be how follow-up ended."""
    time = hindsight.partner_of(outcome.target, follow_ups)
    if not follow_ups or not (definition := outcome.as_time_to_event(time or "?")):
        return ""
    return (
        " Censoring matters too: a patient who was followed only briefly counts as having had no event, although one "
        f"may have come later. To model that, set `outcome` to {json.dumps(definition, ensure_ascii=False)}."
    )


def _leaking(variables: dict[Variable, Floats], outcome: Outcome, labels: Labels, notices: list[Notice]) -> list[str]:
    leaking, views = [], [each for each in outcome.views(labels) if np.ptp(each)]
    measurements = outcome.measurements(labels).values()
    for variable, values in variables.items():
        is_category = variable.kind == "category"
        if any(leaks.gives_outcome_away(values, each, is_category) for each in views):
            leaking.append(variable.column)
        elif is_category:
            continue
        elif any(leaks.restates(values, each) for each in measurements):
            leaking.append(variable.column)
        elif any(leaks.separates_classes(values, each) for each in views):
            message = "This column alone separates the classes. Check that it is known before the outcome is."
            notices.append(Notice(code="separates_classes", column=variable.column, message=message))
    return list(dict.fromkeys(leaking))


def _refuse_repeated_names(table: Table, names: list[str]) -> None:
    if names:
        renamed = listing(f"{quote(name)} was a second {quote(table.repeated[name])}" for name in names)
        raise InputError(
            "duplicate_column",
            f"Columns shared a name, so later patients' values could be swapped: {renamed}. Name it in `exclude`, "
            'or set {"confirmed": true} for it under `columns`.',
        )


def without_rare_text(predictors: Predictors, table: Table, used: Integers, patients: Integers) -> Predictors:
    features, blocks, notices = [], [], list(predictors.notices)
    for learnt, values in zip(predictors.features, predictors.blocks, strict=True):
        cells = table.columns[learnt.name]
        feature = privacy.without_rare_labels(learnt, values, patients) if learnt.labels else learnt
        if feature is not learnt:
            kept = set(feature.labels)
            rows, positions = learnt.uses_of_labels(values)
            lost = len(np.unique(rows[~np.array([name in kept for name in learnt.labels])[positions]]))
            is_emptied = not kept and learnt.kind != "number"
            message = f"Values that fewer than five patients have count as unknown, in {lost:,} rows."
            message += " That leaves none, so it is not a feature." if is_emptied else ""
            if lost:
                notices.append(Notice(code="rare_categories", column=feature.name, message=message))
            if is_emptied:
                continue
            values = feature.read_column(cells)[used]
        if feature.missing_codes:
            feature = privacy.withhold_texts(feature, privacy.rarity_in(cells, used, patients))
        features.append(feature)
        blocks.append(values)
    if not features:
        raise InputError("no_features", "No column is left to predict from: every category has under five patients.")
    return replace(predictors, features=features, blocks=blocks, notices=notices)
