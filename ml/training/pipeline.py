"""From a cohort to a checked bundle and the account of it."""

import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import version

import numpy as np

from ml.bundle.format import Bundle, Manifest
from ml.bundle.parity import check_parity
from ml.bundle.predictor import Predictor
from ml.cohort.cohort import Cohort
from ml.cohort.splits import FOLDS, assign_parts
from ml.evaluation import importance
from ml.evaluation.blend import cross_fitted, fit_blend
from ml.evaluation.comparison import compare
from ml.evaluation.label_review import review_labels
from ml.evaluation.performance import measure
from ml.evaluation.population import describe
from ml.evaluation.sample_size import judge_sample_size
from ml.evaluation.scored import Decision, Scored
from ml.messages import Notice
from ml.options import TrainingOptions
from ml.prediction.abstention import fit_envelope
from ml.prediction.conformal import fit_cutoffs
from ml.preprocessing.imputation import fit_imputer
from ml.training.crossing import SHARE_OF_JOB, Crossing, cross_train
from ml.training.gpu import choose_device
from ml.training.pace import Pace, Progress
from ml.training.parallel import Task, run_tasks, usable_cores
from ml.training.recipe import HEAVY_NETWORKS
from ml.training.result import LearningCurve, Provenance, Record, Trained
from ml.types import Floats, Integers

_LIBRARIES = ("maxminus", "torch", "timm", "catboost", "scikit-learn", "numpy", "onnxruntime")
_ALL_FOLDS = "Five-fold cross-validation, stratified by class, with each patient's rows in one fold."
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
    scored = Scored(unseen.numbers, unseen.labels, unseen.groups, cross_fitted(by_learner, unseen.labels, parts))
    manifest = Manifest(
        table=schema,
        imputers=[fold.imputer for fold in crossing.folds],
        learners=list(crossing.teams),
        blend=fit_blend(by_learner, unseen.labels),
        set_cutoffs=fit_cutoffs(scored),
        envelope=fit_envelope(schema, cohort.rows.values),
        typical=fit_imputer(schema.features, cohort.rows.values).fills,
    )

    decision, is_blend = Decision.of(schema), len(crossing.teams) > 1
    tasks = [
        Task(lambda pace: measure(scored, decision), cost=3),
        Task(lambda pace: _checked_bundle(crossing, manifest), cost=2),
        Task(
            lambda pace: (
                compare(decision, scored, manifest.learners, by_learner, parts, manifest.blend) if is_blend else None
            )
        ),
        *(Task(partial(_loss_rises, crossing, manifest, fold)) for fold in range(len(crossing.folds))),
    ]
    performance, bundle, comparison, *rises = run_tasks(
        tasks, processes, lambda done, _: report(Progress(stage="evaluating", fraction=SHARE_OF_JOB + done * 0.13))
    )

    first = crossing.teams[options.learners[0]]
    cleanings = (fold.cleaning or member.cleaning for fold, member in zip(crossing.folds, first.members, strict=True))
    review = review_labels(cohort, list(filter(None, cleanings)))
    curves = [
        LearningCurve(learner=learner, fold=fold, **member.history.model_dump())
        for learner, team in crossing.teams.items()
        for fold, member in enumerate(team.members, start=1)
    ]
    kept = zip(schema.features, np.sum([fold.kept for fold in crossing.folds], axis=0).tolist(), strict=True)
    record = Record(
        table=schema,
        method=_ONE_SPLIT if is_heavy else _ALL_FOLDS,
        rows=cohort.flow,
        performance=performance,
        comparison=comparison,
        sample_size=judge_sample_size(schema, scored, cohort.flow.groups),
        population=describe(schema, cohort.rows),
        importance=importance.rank_features(schema, *zip(*rises, strict=True)),
        learning_curves=curves,
        selected_features=None if options.feature_selection == "none" else {each.name: count for each, count in kept},
        rows_removed=None if options.cleaning == "none" else sum(row.removed for row in review.rows),
        notices=[*cohort.notices, *_time_limit_notices(crossing, curves)],
        provenance=Provenance(
            options=options,
            recipe=first.recipe,
            device=choose_device() if first.recipe else "cpu",
            libraries={name: version(name) for name in _LIBRARIES},
            seconds=round(time.monotonic() - started, 1),
        ),
    )
    return Trained(bundle, record, scored, review)


def _time_limit_notices(crossing: Crossing, curves: list[LearningCurve]) -> list[Notice]:
    message = "The time limit cut training short. This is the best model so far, and a rerun may differ."
    if sampled := [len(fold.rows) for fold in crossing.folds if fold.is_sample]:
        message += f" Each fold trained on a sample of about {sampled[0]:,} rows."
    return [Notice(code="time_limit", message=message)] if sampled or any(c.hit_time_limit for c in curves) else []


def _checked_bundle(crossing: Crossing, manifest: Manifest) -> bytes:
    bundle = Bundle(manifest, crossing.graph()).to_bytes()
    check_parity(bundle, crossing.probe, crossing.probe_answers)
    return bundle


def _loss_rises(crossing: Crossing, manifest: Manifest, fold: int, pace: Pace) -> tuple[Floats, Integers]:
    """By one fold's members alone, since the other folds have seen the rows that it held out."""
    others = crossing.fold_of_row != fold
    blend = fit_blend(crossing.log_probabilities[:, others], crossing.unseen.labels[others])
    alone = manifest.model_copy(update={"imputers": [manifest.imputers[fold]], "blend": blend})
    rows = importance.sample_rows(crossing.unseen[~others], 300 if manifest.learners[0] in HEAVY_NETWORKS else 4_000)
    return importance.loss_rises(Predictor(Bundle(alone, crossing.graph([fold]))).probabilities, rows), rows.groups
