"""The one fit on all rows that an equation or a small model serves. The folds judge the way in which it is made."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ml.cohort.cohort import Cohort
from ml.cohort.schema import Schema
from ml.equation.printed import Regression
from ml.learners.base import load
from ml.learners.fold import Fold
from ml.model.parity import probe_rows
from ml.options import TrainingOptions
from ml.pace import Pace, Progress
from ml.preprocessing.imputation import Imputer, fit_imputer
from ml.training.crossing import (
    SHARE_BEFORE_FINAL_FIT,
    SHARE_OF_JOB,
    Crossing,
    answers_of,
    graph_of,
    selects_on_gpu,
    span,
)
from ml.training.preparation import prepare_fold
from ml.training.scheduling.budget import affordable, training_seconds
from ml.training.scheduling.parallel import Task, run_tasks
from ml.training.teams import train_teams
from ml.types import Flags, Floats


@dataclass(frozen=True)
class Served:
    """What goes into the bundle."""

    schema: Schema  # With its own features alone.
    kept: Flags  # Those features' variables, among the cohort's.
    imputers: list[Imputer]
    graph: Callable[[], bytes]
    probe: Floats
    probe_answers: Floats  # (learners, probe rows, width)
    regression: Regression | None = None
    was_cut_short: bool = False

    @classmethod
    def of_folds(cls, crossing: Crossing) -> "Served":
        schema, imputers = crossing.folds[0].schema, [fold.imputer for fold in crossing.folds]
        everything = np.ones(len(schema.variables), bool)
        return cls(schema, everything, imputers, crossing.graph, crossing.probe, crossing.probe_answers.mean(axis=0))


def fit_final(
    cohort: Cohort, options: TrainingOptions, processes: int, report: Callable[[Progress], None], started: float
) -> Served:
    budget = training_seconds(options.time_limit_seconds, len(cohort.rows))
    rows = affordable(cohort.rows, budget * (1 - SHARE_BEFORE_FINAL_FIT), options.seed)
    start = SHARE_OF_JOB * SHARE_BEFORE_FINAL_FIT

    def prepare(pace: Pace) -> Fold:
        return prepare_fold(cohort.schema, rows, options, options.seed, pace)

    preparing = span(report, "training on all rows", start, start)
    (whole,) = run_tasks([Task(prepare, in_parent=selects_on_gpu(options))], processes, preparing, started + budget)
    fold, kept = _narrowed(whole, options)

    probe = probe_rows(cohort.rows.values[:, kept], options.effort.probe_rows)
    learners = [
        load(name, options)(name, options, fold.schema, len(fold.rows)) for name in fold.schema.outcome.shares(options)
    ]
    training = span(report, "training on all rows", start, SHARE_OF_JOB)
    teams = {
        team.learner.name: team
        for team in train_teams(learners, [fold], [probe], processes, training, started + budget)
    }
    members = [team.members[0] for team in teams.values()]
    return Served(
        schema=fold.schema,
        kept=kept,
        imputers=[fold.imputer],
        graph=lambda: graph_of(teams, {0: fold}),
        probe=probe,
        probe_answers=answers_of(teams, 0, fold),
        regression=members[0].regression,
        was_cut_short=len(rows) < len(cohort.rows) or any(each.history.hit_time_limit for each in members),
    )


def _narrowed(fold: Fold, options: TrainingOptions) -> tuple[Fold, Flags]:
    """Without the features of which nothing was kept."""
    schema = fold.schema
    features = [feature for feature, own in zip(schema.features, schema.spans, strict=True) if fold.kept[own].any()]
    names = {feature.name for feature in features}
    kept = np.array([variable.column in names for variable in schema.variables])
    fields = {name: getattr(schema, name) for name in Schema.model_fields}
    narrow, rows = Schema(**fields | {"features": features}), fold.rows.with_values(fold.rows.values[:, kept])
    imputer = fold.imputer if kept.all() else fit_imputer(narrow.variables, rows.values, options.imputation, fold.seed)
    return replace(fold, schema=narrow, rows=rows, imputer=imputer, kept=fold.kept[kept], is_final=True), kept
