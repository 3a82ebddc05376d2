"""From a cohort to a checked bundle and the account of it."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.metadata import version

import numpy as np

from ml.bundle.format import Bundle, Manifest
from ml.bundle.parity import check_parity
from ml.bundle.predictor import Predictor
from ml.cohort.cohort import Cohort
from ml.cohort.holdouts import Holdout
from ml.cohort.splits import FOLDS, assign_parts
from ml.columns.survey import in_natural_order
from ml.evaluation import importance
from ml.evaluation.blend import cross_fitted, fit_blend
from ml.evaluation.comparison import compare
from ml.evaluation.gap_trials import Trial, fit_gaps, try_gaps
from ml.evaluation.intervals import widening_for
from ml.evaluation.label_review import review_labels
from ml.evaluation.lineage import digests_of
from ml.evaluation.performance import measure
from ml.evaluation.population import describe
from ml.evaluation.sample_size import judge_sample_size
from ml.evaluation.scored import Decision, Scored
from ml.evaluation.travel import HeldOut, LatestFigures, SiteFigures, measure_held_out
from ml.messages import Notice
from ml.options import HEAVY_NETWORKS, TrainingOptions
from ml.prediction.abstention import fit_envelope
from ml.prediction.conformal import fit_cutoffs
from ml.preprocessing.imputation import fit_imputer
from ml.training.crossing import SHARE_OF_JOB, Crossing, cross_train
from ml.training.gpu import choose_device
from ml.training.pace import Pace, Progress
from ml.training.parallel import Task, run_tasks, usable_cores
from ml.training.result import LearningCurve, Provenance, Record, Trained

_LIBRARIES = ("maxminus", "torch", "timm", "catboost", "scikit-learn", "numpy", "onnxruntime")
_ALL_FOLDS = "Five-fold cross-validation, stratified by class."
_ONE_SPLIT = "One held-out fifth of the rows, since this network is too heavy to train five times."


def train_model(
    cohort: Cohort,
    options: TrainingOptions,
    report: Callable[[Progress], None] = lambda progress: None,
    *,
    processes: int | None = None,
    started: float | None = None,
) -> Trained:
    """`started` is when the time limit began to run, on the monotonic clock."""
    started = started or time.monotonic()
    processes = 1 if options.model in HEAVY_NETWORKS else processes or usable_cores()
    return assemble(
        cohort, options, cross_train(cohort, options, processes, report, started), processes, report, started
    )


def assemble(
    cohort: Cohort,
    options: TrainingOptions,
    crossing: Crossing,
    processes: int,
    report: Callable[[Progress], None],
    started: float,
) -> Trained:
    schema, is_heavy = cohort.schema, options.model in HEAVY_NETWORKS
    unseen, by_learner = crossing.unseen, crossing.log_probabilities
    parts = assign_parts(unseen.labels, unseen.groups, FOLDS, options.seed) if is_heavy else crossing.fold_of_row
    blend = fit_blend(by_learner, unseen.labels)
    scored = Scored(unseen.numbers, unseen.labels, unseen.groups, cross_fitted(by_learner, unseen.labels, parts))
    if not is_heavy:
        unblanked = crossing.probe_answers[:, :, : len(crossing.probe) // 2]
        scored = replace(
            scored, folds=parts, widening=widening_for(np.array(list(map(blend.probabilities, unblanked))))
        )
    manifest = Manifest(
        table=schema,
        imputers=[fold.imputer for fold in crossing.folds],
        learners=list(crossing.teams),
        blend=blend,
        set_cutoffs=fit_cutoffs(scored),
        envelope=fit_envelope(schema, cohort.rows.values),
        typical=fit_imputer(schema.variables, cohort.rows.values).fills,
    )

    decision, is_blend = Decision.of(schema), len(crossing.teams) > 1
    tested = [(holdout, name) for holdout in cohort.holdouts for name in holdout.tested]
    tasks = [
        Task(lambda pace: measure(scored, decision), cost=3),
        Task(lambda pace: _checked_graph(crossing, manifest), cost=2),
        Task(lambda pace: compare(decision, scored, manifest.learners, by_learner, parts, blend) if is_blend else None),
        *(Task(partial(_probe_fold, crossing, manifest, fold)) for fold in range(len(crossing.folds))),
        *(Task(partial(_measure_holdout, cohort, crossing, *each)) for each in tested),
    ]
    performance, graph, comparison, *rest = run_tasks(
        tasks, processes, lambda done, _: report(Progress(stage="evaluating", fraction=SHARE_OF_JOB + done * 0.13))
    )
    shuffles, trials = zip(*rest[: len(crossing.folds)], strict=True)
    movements = np.sum([each.movements for each in shuffles], axis=0)
    gaps = fit_gaps(trials, movements, cohort.rows.values, performance.metrics["auroc"].value, manifest.set_cutoffs)
    by_site, by_time = {}, None
    for (holdout, name), figures in zip(tested, rest[len(crossing.folds) :], strict=True):
        if holdout is cohort.latest:
            by_time = LatestFigures(first_day=name, **dict(figures))
        else:
            by_site[name] = SiteFigures(site=name, **dict(figures))

    first = crossing.teams[options.learners[0]]
    cleanings = (fold.cleaning or member.cleaning for fold, member in zip(crossing.folds, first.members, strict=True))
    cleaned = list(filter(None, cleanings))
    review = review_labels(cohort, cleaned)
    curves = [
        LearningCurve(learner=learner, fold=fold, **member.history.model_dump())
        for learner, team in crossing.teams.items()
        for fold, member in enumerate(team.members, start=1)
    ]
    kept = zip(schema.variables, np.sum([fold.kept for fold in crossing.folds], axis=0).tolist(), strict=True)
    record = Record(
        table=schema,
        method=_ONE_SPLIT if is_heavy else _ALL_FOLDS,
        study=cohort.study,
        rows=cohort.flow,
        performance=performance,
        by_site=[by_site[name] for name in in_natural_order(by_site)],
        by_time=by_time,
        gaps=gaps,
        comparison=comparison,
        sample_size=judge_sample_size(schema, scored, cohort.flow.groups),
        population=describe(schema, cohort.rows),
        importance=importance.rank_features(schema, shuffles),
        learning_curves=curves,
        selected_features=None if options.feature_selection == "none" else {each.name: count for each, count in kept},
        rows_removed=None if options.cleaning == "none" else sum(row.removed for row in review.rows),
        rows_removed_by_fold=[len(np.unique(each.numbers[each.removed])) for each in cleaned] or None,
        notices=[*cohort.notices, *_time_limit_notices(crossing, curves)],
        provenance=Provenance(
            options=options,
            recipe=first.recipe,
            device=choose_device() if first.recipe else "cpu",
            libraries={name: version(name) for name in _LIBRARIES},
            seconds=round(time.monotonic() - started, 1),
        ),
    )
    bundle = Bundle(manifest.with_gaps(gaps), graph).to_bytes()
    return Trained(bundle, record, scored, review, digests_of(cohort.rows.values))


def _time_limit_notices(crossing: Crossing, curves: list[LearningCurve]) -> list[Notice]:
    message = "The time limit cut training short. This is the best model so far, and a rerun may differ."
    if sampled := [len(fold.rows) for fold in crossing.folds if fold.is_sample]:
        message += f" Each fold trained on a sample of about {sampled[0]:,} rows."
    return [Notice(code="time_limit", message=message)] if sampled or any(c.hit_time_limit for c in curves) else []


def _checked_graph(crossing: Crossing, manifest: Manifest) -> bytes:
    graph = crossing.graph()
    check_parity(Bundle(manifest, graph).to_bytes(), crossing.probe, crossing.probe_answers.mean(axis=0))
    return graph


def _probe_fold(crossing: Crossing, manifest: Manifest, fold: int, pace: Pace) -> tuple[importance.Shuffled, Trial]:
    """Its rows with cells shuffled and blanked, by its members alone, since the other folds have seen those rows."""
    others = crossing.fold_of_row != fold
    blend = fit_blend(crossing.log_probabilities[:, others], crossing.unseen.labels[others])
    alone = manifest.model_copy(update={"imputers": [manifest.imputers[fold]], "blend": blend})
    probabilities, rows = Predictor(Bundle(alone, crossing.graph([fold]))).probabilities, crossing.unseen[~others]
    predictions = 300 if manifest.learners[0] in HEAVY_NETWORKS else 4_000
    shuffled = importance.shuffle_each(probabilities, importance.sample_rows(rows, predictions))
    return shuffled, try_gaps(probabilities, rows, shuffled.movements, predictions, seed=fold)


def _measure_holdout(cohort: Cohort, crossing: Crossing, holdout: Holdout, name: str, pace: Pace) -> HeldOut:
    rows, scored = cohort.rows[holdout.tested[name]], None
    if holdout in crossing.by_holdout:
        by_learner = crossing.by_holdout[holdout][:, holdout.tested[name][holdout.held]]
        # At the starting shares and uncalibrated, since every fitted blend has seen these rows.
        blend = fit_blend(by_learner[:, :0], rows.labels[:0])
        scored = Scored(rows.numbers, rows.labels, rows.groups, blend.probabilities(by_learner))
    return measure_held_out(len(rows), scored, Decision.of(cohort.schema))
