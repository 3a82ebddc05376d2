"""From a cohort to a checked bundle and the account of it."""

import time
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version

import numpy as np

from ml.cohort.cohort import Cohort, Rows
from ml.cohort.schema import Schema
from ml.cohort.splits import FOLDS, assign_parts
from ml.evaluation.calibration import with_cross_fitted_intervals
from ml.evaluation.label_review import Cleaning, review_labels
from ml.evaluation.lineage import digests_of
from ml.evaluation.population import describe
from ml.evaluation.stability import Stability, stability_of
from ml.evaluation.table_one import TableOne, table_one
from ml.messages import Notice
from ml.metrics.intervals import widening_for
from ml.metrics.sample_size import FLOOR, SampleSize
from ml.model.answer_odds import fit_answer_odds
from ml.model.bundle import Bundle, Manifest
from ml.model.envelope import fit_envelope
from ml.monitoring.baseline import baseline_of
from ml.options import TrainingOptions
from ml.outcomes.base import Outcome
from ml.outcomes.scored import Scored
from ml.pace import Progress
from ml.preprocessing.imputation import fit_imputer
from ml.training.crossing import SHARE_OF_JOB, Crossing, cross_train
from ml.training.examination import examine
from ml.training.final import Served, fit_final
from ml.training.result import LearningCurve, Provenance, Record, Trained
from ml.training.scheduling.parallel import usable_cores
from ml.types import Floats, Integers

_FINAL_FIT = " The served model was then made in the same way from all rows."
_LIBRARIES = ("maxminus", "torch", "timm", "catboost", "scikit-learn", "numpy", "onnxruntime")


def train_model(
    cohort: Cohort,
    options: TrainingOptions,
    report: Callable[[Progress], None] = lambda progress: None,
    *,
    processes: int | None = None,
    started: float | None = None,
) -> Trained:
    """`started` is when the time limit began to run, on the monotonic clock."""
    cohort.schema.outcome.check(options)
    started = started or time.monotonic()
    processes = (processes or usable_cores()) if options.effort.forks else 1
    crossing = cross_train(cohort, options, processes, report, started)
    return assemble(cohort, options, crossing, processes, report, started)


def assemble(
    cohort: Cohort,
    options: TrainingOptions,
    crossing: Crossing,
    processes: int,
    report: Callable[[Progress], None],
    started: float,
) -> Trained:
    served = (
        fit_final(cohort, options, processes, report, started) if options.has_final_fit else Served.of_folds(crossing)
    )
    schema, outcome, blend = served.schema, cohort.schema.outcome, crossing.blend()
    rows = cohort.rows if served.kept.all() else cohort.rows.with_values(cohort.rows.values[:, served.kept])
    by_fold = [outcome.probabilities(blend, each) for each in crossing.probe_answers[:, :, : len(crossing.probe) // 2]]
    scored, parts = _held_out_scores(outcome, crossing, by_fold, options.seed)
    manifest = Manifest(
        table=schema,
        imputers=served.imputers,
        learners=list(crossing.teams),
        blend=blend,
        set_cutoffs=outcome.fit_cutoffs(scored),
        envelope=fit_envelope(schema, rows.values),
        typical=fit_imputer(schema.variables, rows.values).fills,
    )

    def on_progress(done: float, curves: object) -> None:
        report(Progress(stage="evaluating", fraction=SHARE_OF_JOB + done * 0.13))

    found = examine(cohort, crossing, served, manifest, scored, parts, options, processes, on_progress)
    cleanings = _cleanings(crossing)
    review = review_labels(cohort, cleanings)
    curves = [
        LearningCurve(learner=learner, fold=fold, **member.history.model_dump())
        for learner, team in crossing.teams.items()
        for fold, member in enumerate(team.members, start=1)
    ]
    selects = options.feature_selection != "none" or options.max_features is not None
    of_regression = {"score_figures": found.score_figures, "was_selected": selects}
    patients = table_one(cohort.schema, cohort.rows)
    of_codes = _code_notices(schema, patients) if served.regression else []
    record = Record(
        table=schema,
        method=crossing.splitter.sentence.format(strata=outcome.stratified_by) + _FINAL_FIT * options.has_final_fit,
        study=cohort.study,
        rows=cohort.flow,
        performance=found.performance,
        by_site=found.by_site,
        by_time=found.by_time,
        gaps=found.gaps,
        comparison=found.comparison,
        sample_size=_sample_size(cohort, served, scored),
        population=describe(schema, rows),
        table_one=patients,
        effects=found.effects,
        stability=_stability(outcome, by_fold),
        comparisons=found.comparisons,
        regression=served.regression and served.regression.model_copy(update=of_regression),
        by_size=found.by_size,
        baseline=baseline_of(manifest.with_gaps(found.gaps), rows.values, scored),
        importance=found.importance,
        learning_curves=curves,
        selected_features=_folds_that_kept(cohort.schema, crossing) if selects else None,
        rows_removed=None if options.cleaning == "none" else sum(row.removed for row in review.rows),
        rows_removed_by_fold=[len(np.unique(each.numbers[each.removed])) for each in cleanings] or None,
        notices=[*cohort.notices, *of_codes, *_time_limit_notices(crossing, served, curves)],
        provenance=_provenance(options, crossing, started),
    )
    odds = fit_answer_odds(schema, _by_what_is_asked(outcome, rows, scored), found.gaps.worth)
    bundle = Bundle(manifest.with_gaps(found.gaps).model_copy(update={"answer_odds": odds}), found.graph).to_bytes()
    return Trained(bundle, record, scored, review, digests_of(rows.values))


def _held_out_scores(outcome: Outcome, crossing: Crossing, by_fold: list[Floats], seed: int) -> tuple[Scored, Integers]:
    """And the parts that the blend was cross-fitted over. `by_fold` has each fold's probabilities for the same rows."""
    unseen, is_crossed = crossing.unseen, crossing.splitter.tests_every_row
    parts = crossing.fold_of_row if is_crossed else assign_parts(unseen.strata, unseen.groups, FOLDS, seed)
    probabilities = np.empty((len(unseen), by_fold[0].shape[1]))
    for held in (parts == part for part in np.unique(parts)):
        probabilities[held] = outcome.probabilities(crossing.blend(~held), crossing.scores[:, held])
    scored = Scored(unseen.numbers, unseen.labels, unseen.groups, probabilities)
    scored = with_cross_fitted_intervals(outcome, scored, parts)
    if not is_crossed:
        return scored, parts
    return replace(scored, folds=parts, widening=widening_for(np.array(list(map(outcome.of_interest, by_fold))))), parts


def _sample_size(cohort: Cohort, served: Served, scored: Scored) -> SampleSize:
    """Every candidate feature counts, and so do an equation's bends and flags."""
    parameters = sum(max(variable.levels - 1, 1) for variable in cohort.schema.variables)
    if served.regression:
        parameters += sum(len(each.knots[2:]) + each.has_flag for each in served.regression.fitted.treatments)
    size = cohort.schema.outcome.judge_sample_size(scored, parameters, cohort.flow.groups)
    return size.model_copy(update={"verdict": size.verdict.removesuffix(FLOOR)}) if served.regression else size


def _by_what_is_asked(outcome: Outcome, rows: Rows, scored: Scored) -> Rows:
    """An interview is about the classes or labels, and without any about the fifth that a prediction falls in."""
    if outcome.summary["classes"]:
        return rows
    *_, predicted = outcome.predicted(scored.probabilities).values()
    fifths = np.searchsorted(np.quantile(predicted, [0.2, 0.4, 0.6, 0.8]), predicted)
    return replace(rows[np.searchsorted(rows.numbers, scored.numbers)], strata=fifths)


def _stability(outcome: Outcome, by_fold: list[Floats]) -> Stability | None:
    predictions = np.array([np.concatenate(list(outcome.predicted(each).values())) for each in by_fold])
    return stability_of(predictions, are_chances=outcome.linear_form.ratio is not None) if len(by_fold) > 1 else None


def _cleanings(crossing: Crossing) -> list[Cleaning]:
    """Labels are cleaned before a fold's learners start, or else by a network as it trains."""
    members = (member for team in crossing.teams.values() for member in team.members)
    cleanings = [*(fold.cleaning for fold in crossing.folds), *(member.cleaning for member in members)]
    return list(filter(None, cleanings))


def _folds_that_kept(schema: Schema, crossing: Crossing) -> dict[str, int]:
    counts = np.sum([fold.kept for fold in crossing.folds], axis=0).tolist()
    return {variable.name: count for variable, count in zip(schema.variables, counts, strict=True)}


def _provenance(options: TrainingOptions, crossing: Crossing, started: float) -> Provenance:
    network = next((team.learner for team in crossing.teams.values() if team.learner.recipe), None)
    return Provenance(
        options=options,
        recipe=network.recipe if network else None,
        device=network.device if network else "cpu",
        libraries={name: version(name) for name in _LIBRARIES},
        seconds=round(time.monotonic() - started, 1),
    )


def _code_notices(schema: Schema, patients: TableOne) -> list[Notice]:
    message = (
        "It has a few whole values, and the equation takes them for amounts. If they are codes, set its `kind` to "
        "category, and each gets a term of its own."
    )
    amounts = {each.name for each in schema.features if each.kind == "number"}
    coded = [name for name, lines in patients.by_variable.items() if name in amounts and len(lines) > 2]
    return [Notice(code="number_or_code", column=name, message=message) for name in coded]


def _time_limit_notices(crossing: Crossing, served: Served, curves: list[LearningCurve]) -> list[Notice]:
    message = "The time limit cut training short. This is the best model so far, and a rerun may differ."
    if sampled := [len(fold.rows) for fold in crossing.folds if fold.is_sample]:
        message += f" Each fold trained on a sample of about {sampled[0]:,} rows."
    was_cut_short = sampled or served.was_cut_short or any(curve.hit_time_limit for curve in curves)
    return [Notice(code="time_limit", message=message)] if was_cut_short else []
