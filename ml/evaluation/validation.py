"""External validation of a frozen model, and recalibration on the rows that it was validated on."""

from dataclasses import dataclass, replace

import numpy as np

from ml.catalogue import effort_of
from ml.cohort.cohort import RowFlow, Rows, scarcest
from ml.cohort.splits import FOLDS, assign_parts
from ml.evaluation import importance
from ml.evaluation.calibration import cross_fitted, with_cross_fitted_intervals
from ml.evaluation.external import ExternalRows
from ml.evaluation.gap_trials import fit_gaps, try_gaps
from ml.evaluation.lineage import digests_of
from ml.evaluation.population import Characteristic, Shift, compare_populations, describe
from ml.evaluation.table_one import TableOne, table_one
from ml.messages import InputError, Notice
from ml.model.bundle import Bundle
from ml.model.gaps import Gaps
from ml.model.predictor import Predictor
from ml.outcomes.blend import WEAK_PRIOR, Blend
from ml.outcomes.performance import Performance
from ml.outcomes.scored import Scored
from ml.types import Floats, Frozen

_ENOUGH_EVENTS = 100  # The usual least for a validation (Collins, Ogundimu and Altman, 2016).


class Validation(Frozen):
    rows: RowFlow
    rows_shared: int = 0
    """The rows left out because the version was trained or recalibrated on their patients."""
    performance: Performance
    set_coverage: dict[str, float]
    """For each class, the share of its rows whose prediction set held it."""
    abstained: int
    """Rows that would have had no label. Their probabilities still count in the figures."""
    population: list[Shift]
    table_one: TableOne | None = None
    notices: list[Notice]


@dataclass(frozen=True)
class Recalibrated:
    bundle: bytes
    scored: Scored  # Under cross-fitted slopes and intercepts.
    performance: Performance
    gaps: Gaps
    digests: bytes
    blend: Blend


def validate(bundle: Bundle, external: ExternalRows, development: list[Characteristic]) -> tuple[Validation, Scored]:
    manifest, schema, rows = bundle.manifest, bundle.manifest.table, external.rows
    scored = Scored(rows.numbers, rows.labels, rows.groups, Predictor(bundle).probabilities(rows.values))
    cutoffs = manifest.cutoffs_for(rows.values)
    scored, notices = schema.outcome.with_intervals(scored, cutoffs), list(external.notices)
    fewest, sort = scarcest(schema.outcome, rows.labels, rows.groups)
    if fewest < _ENOUGH_EVENTS:
        message = f"There are {fewest} patients {sort}. A validation usually needs {_ENOUGH_EVENTS}."
        notices.append(Notice(code="small_validation", message=message))
    _, abstentions = manifest.doubts(rows.values)
    validation = Validation(
        rows=external.flow,
        rows_shared=external.flow.already_seen,
        performance=schema.outcome.measure(scored),
        set_coverage=schema.outcome.coverage(scored, cutoffs),
        abstained=len(abstentions),
        population=compare_populations(development, describe(schema, rows, like=development)),
        table_one=table_one(schema, rows),
        notices=notices,
    )
    return validation, scored


def recalibrate(bundle: Bundle, scored: Scored, rows: Rows) -> Recalibrated:
    """The model with a new slope, intercept and prediction sets. `rows` are those that were scored."""
    manifest, outcome = bundle.manifest, bundle.manifest.table.outcome
    fewest, sort = scarcest(outcome, rows.labels, rows.groups)
    if fewest < FOLDS:
        raise InputError("rare_class", f"Recalibrating needs {FOLDS} patients {sort}, and there are {fewest}.")
    scores = outcome.scores_of(scored.probabilities)[None]
    parts = assign_parts(rows.strata, scored.groups, FOLDS, seed=0)
    update = outcome.calibrate(scores, scored.labels, [1], WEAK_PRIOR)
    # One slope and intercept keep the rows' order. Five different ones would shuffle it, and understate the AUROC.
    rescored = replace(
        scored,
        probabilities=cross_fitted(outcome, scores, scored.labels, parts, prior=WEAK_PRIOR),
        rankings=outcome.probabilities(update, scores),
    )
    rescored = with_cross_fitted_intervals(outcome, rescored, parts)
    performance = outcome.measure(rescored)
    blend = outcome.recalibrated(manifest.blend, update)
    manifest = manifest.model_copy(update={"blend": blend, "set_cutoffs": outcome.fit_cutoffs(rescored)})

    predictor = Predictor(Bundle(manifest, bundle.graph))

    def probabilities(tried: Rows) -> Floats:
        return predictor.probabilities(tried.values)

    predictions = effort_of(manifest.learners).recalibration_trials
    if manifest.gaps:
        worth = np.array(manifest.gaps.worth)  # Kept, since these rows may lack a feature that is worth much.
    else:
        worth = importance.shuffle_each(outcome, probabilities, importance.sample_rows(rows, predictions)).movements
    trial = try_gaps(probabilities, rows, worth, predictions)
    gaps = fit_gaps(
        outcome, [trial], worth, rows.values, performance.metrics[outcome.figures.ranking].value, manifest.set_cutoffs
    )
    return Recalibrated(
        Bundle(manifest.with_gaps(gaps), bundle.graph).to_bytes(),
        rescored,
        performance,
        gaps,
        digests_of(rows.values),
        blend,
    )
