"""External validation of a frozen model, and recalibration on the rows that it was validated on."""

from dataclasses import dataclass, replace

import numpy as np

from ml.bundle.format import Bundle
from ml.bundle.predictor import Predictor
from ml.cohort import grouping
from ml.cohort.cohort import RowFlow, Rows, Schema
from ml.cohort.outcome import NO_OUTCOME, match_classes
from ml.cohort.splits import FOLDS, assign_parts
from ml.evaluation.blend import WEAK_PRIOR, Blend, cross_fitted, fit_blend
from ml.evaluation.performance import Performance, measure
from ml.evaluation.population import Characteristic, Shift, compare_populations, describe
from ml.evaluation.scored import Decision, Scored
from ml.messages import InputError, Notice, listing, quote
from ml.prediction.conformal import fit_cutoffs, prediction_sets
from ml.prediction.inputs import read_rows
from ml.schema.profiling import read_columns, survey_column
from ml.tables.table import Table
from ml.types import Frozen

_ENOUGH_EVENTS = 100  # The usual least for a validation (Collins, Ogundimu and Altman, 2016).


class Validation(Frozen):
    rows: RowFlow
    performance: Performance
    set_coverage: dict[str, float]
    """For each class, the share of its rows whose prediction set held it."""
    abstained: int
    """Rows that would have had no label. Their probabilities still count in the figures."""
    population: list[Shift]
    notices: list[Notice]


@dataclass(frozen=True)
class ExternalRows:
    rows: Rows
    flow: RowFlow
    notices: list[Notice]


def read_external(schema: Schema, table: Table) -> ExternalRows:
    """Another labelled table, read by a model's frozen schema."""
    if schema.target not in table.columns:
        raise InputError("unknown_column", f"The dataset has no outcome column {quote(schema.target)}.")
    labels = match_classes(survey_column(table, schema.target), schema)
    inputs = read_rows(schema, table)
    used = np.flatnonzero(labels >= 0)
    if spoiled := [row for row in sorted(inputs.errors) if labels[row] >= 0]:
        raise InputError("unreadable_value", f"Row {spoiled[0] + 1}. {inputs.errors[spoiled[0]]}")
    if np.isnan(inputs.values[used]).all():
        raise InputError("no_values", "The dataset has none of the model's features.")

    keys = {name for name, column in read_columns(table, {}).items() if column.role == "patient"}
    keys = (keys - {feature.name for feature in schema.features}) | (table.columns.keys() & schema.grouped_by)
    groups = grouping.link_rows(len(used), [survey_column(table, name).levels[used] for name in sorted(keys)])
    counts = np.bincount(labels[used], minlength=len(schema.classes)).tolist()
    flow = RowFlow(
        uploaded=table.rows,
        no_outcome=int((labels == NO_OUTCOME).sum()),
        class_left_out=int((labels < NO_OUTCOME).sum()),
        used=len(used),
        by_class=dict(zip(schema.classes, counts, strict=True)),
        groups=int(groups.max()) + 1,
    )
    notices = []
    if absent := [quote(feature.name) for feature in schema.features if feature.name not in table.columns]:
        notices.append(Notice(code="absent_features", message=f"Not in this dataset, so imputed: {listing(absent)}."))
    unknown = {
        each.column for warnings in inputs.warnings.values() for each in warnings if each.code == "unknown_category"
    }
    for column in sorted(unknown, key=str):
        message = "It holds categories that training never saw. They count as unknown."
        notices.append(Notice(code="unknown_category", column=column, message=message))
    if min(counts) < _ENOUGH_EVENTS:
        message = f"The smallest class has {min(counts)} rows. A validation usually needs {_ENOUGH_EVENTS}."
        notices.append(Notice(code="small_validation", message=message))
    return ExternalRows(Rows(inputs.values[used], labels[used], groups, used + 1), flow, notices)


def check_unseen(schema: Schema, table: Table, external: Rows, development: Table) -> list[Notice]:
    """Refuse a table made mostly of the training rows, and point out a smaller overlap."""
    known = [row.tobytes() for row in read_rows(schema, development).values]
    distinct = set(known)
    shared = sum(row.tobytes() in distinct for row in external.values)
    # With few features, strangers match by chance, about as often as training rows match each other.
    by_chance = 1 - len(distinct) / len(known)
    if shared / len(external) > (1 + by_chance) / 2 and by_chance < 0.5:
        raise InputError(
            "not_external",
            f"{shared:,} of the {len(external):,} rows are in the training table, so they cannot validate it.",
        )
    overlaps = {"rows have the same features as a training row": shared}
    for name in sorted(table.columns.keys() & schema.identifiers):  # Two sites may both count from 1, so only a notice.
        ours, theirs = (survey_column(each, name).folded.keys() for each in (development, table))
        overlaps[f"values of {quote(name)} are in the training table too"] = len(ours & theirs)
    return [
        Notice(code="overlap", message=f"{count:,} {what}. If they are the same patients, the figures flatter.")
        for what, count in overlaps.items()
        if count
    ]


def validate(bundle: Bundle, external: ExternalRows, development: list[Characteristic]) -> tuple[Validation, Scored]:
    schema, rows = bundle.manifest.table, external.rows
    scored = Scored(rows.numbers, rows.labels, rows.groups, Predictor(bundle).probabilities(rows.values))
    decision = Decision.of(schema)
    sets = prediction_sets(scored.probabilities, bundle.manifest.set_cutoffs, decision.call(scored.probabilities))
    validation = Validation(
        rows=external.flow,
        performance=measure(scored, decision),
        set_coverage={
            schema.classes[label]: sets[rows.labels == label, label].mean() for label in np.unique(rows.labels)
        },
        abstained=len(bundle.manifest.envelope.reasons(schema, rows.values)),
        population=compare_populations(development, describe(schema, rows, like=development)),
        notices=external.notices,
    )
    return validation, scored


def recalibrate(bundle: Bundle, scored: Scored) -> tuple[Bundle, Scored]:
    """The model with a new slope and intercept, and the rows' probabilities under cross-fitted ones."""
    manifest = bundle.manifest
    counts = np.bincount(scored.labels, minlength=len(manifest.table.classes))
    if counts.min() < FOLDS:
        scarce = manifest.table.classes[counts.argmin()]
        raise InputError(
            "rare_class", f"Recalibrating needs {FOLDS} rows of each class, and {quote(scarce)} has {counts.min()}."
        )
    log_probabilities = np.log(scored.probabilities)[None]
    parts = assign_parts(scored.labels, scored.groups, FOLDS, seed=0)
    update = fit_blend(log_probabilities, scored.labels, WEAK_PRIOR)
    # One slope and intercept keep the rows' order. Five different ones would shuffle it, and understate the AUROC.
    rescored = replace(
        scored,
        probabilities=cross_fitted(log_probabilities, scored.labels, parts, WEAK_PRIOR),
        rankings=update.probabilities(log_probabilities),
    )
    bias = [update.slope * old + new for old, new in zip(manifest.blend.bias, update.bias, strict=True)]
    blend = Blend(weights=manifest.blend.weights, slope=update.slope * manifest.blend.slope, bias=bias)
    changed = manifest.model_copy(update={"blend": blend, "set_cutoffs": fit_cutoffs(rescored)})
    return Bundle(changed, bundle.graph), rescored
