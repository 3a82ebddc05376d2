"""Simpler rivals of a model, judged on its own folds: fewer features, a points score, and an existing score."""

from dataclasses import replace

import numpy as np

from ml.cohort.cohort import Cohort, Rows
from ml.cohort.existing_scores import ExistingScore
from ml.cohort.schema import Schema
from ml.equation.points import ScoreFigures, sums_by_points
from ml.evaluation.paired import Paired, Side, differences, pair
from ml.learners.estimation import Estimation, Settings
from ml.learners.fold import Fold
from ml.metrics.bootstrap import estimate
from ml.outcomes.scored import Scored
from ml.pace import Pace
from ml.preprocessing.imputation import fit_imputer
from ml.training.crossing import Crossing
from ml.training.forward import variables_of
from ml.training.result import Size
from ml.types import Floats, Integers

_SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 50, 100)
_LEAST_CHANCE = 1e-4  # Or one patient whom a score ruled out would decide its log loss.


def sizes_to_try(crossing: Crossing, asked: int) -> list[int]:
    ranked = len(crossing.folds[0].ranking)
    return sorted(size for size in {*_SIZES, asked, ranked} if size <= ranked)


def with_fewer_features(crossing: Crossing, scored: Scored, size: int, pace: Pace) -> Size:
    """By a regression under a fixed penalty, whatever the model, since it takes a fit for each size and fold."""
    schema, probabilities = crossing.folds[0].schema, np.empty_like(scored.probabilities)
    for at, fold in enumerate(crossing.folds):
        narrow = replace(
            fold,
            kept=variables_of(schema, list(fold.ranking[:size])),
            imputer=fit_imputer(schema.variables, fold.rows.values),
        )
        held = crossing.fold_of_row == at
        probabilities[held] = _regressed(narrow, Settings(1.0), crossing.unseen.values[held])
    headline, (ranking, loss, _) = (
        schema.outcome.headline(replace(scored, probabilities=probabilities)),
        schema.outcome.figures,
    )
    estimates = estimate(headline, scored.groups, resamples=200)
    return Size(features=size, metrics={name: headline.mended(name, estimates[name]) for name in (ranking, loss)})


def by_points(crossing: Crossing, scored: Scored) -> ScoreFigures | None:
    outcome, probabilities = crossing.folds[0].schema.outcome, np.empty_like(scored.probabilities)
    for at, member in enumerate(next(iter(crossing.teams.values())).members):
        if member.regression is None or not member.regression.scores:
            return None
        held = crossing.fold_of_row == at
        sums = sums_by_points(member.regression.scores, crossing.unseen.values[held])
        probabilities[held] = member.regression.fitted.probabilities(outcome, sums)
    found = differences(Side(outcome, scored), Side(outcome, replace(scored, probabilities=probabilities)))
    return ScoreFigures(metrics=found.metrics, difference=found.difference)


def beside_score(cohort: Cohort, scored: Scored, parts: Integers, score: ExistingScore, pace: Pace) -> Paired:
    outcome, places = cohort.schema.outcome, np.searchsorted(cohort.rows.numbers, scored.numbers)
    is_known = ~np.isnan(score.values[places, 0])
    rows, own = cohort.rows.with_values(score.values)[places[is_known]], scored[is_known]
    schema = Schema(features=[score.feature], outcome=outcome, columns=[], identifiers=[], grouped_by=[])
    values = rows.values[:, 0] / (100 if getattr(score.feature, "unit", None) == "%" else 1)
    is_a_chance = (
        score.feature.kind == "number" and len(np.unique(values)) > 2 and 0 <= values.min() <= values.max() <= 1
    )
    other, reading = (is_a_chance and _as_it_stands(schema, rows, values)) or _calibrated(
        schema, rows, own, parts[is_known]
    )
    if missing := int((~is_known).sum()):
        reading += f" Rows without it are left out of both sides: {missing:,}."
    return pair(Side(outcome, own), Side(outcome, other), score.feature.name, reading)


def _as_it_stands(schema: Schema, rows: Rows, chances: Floats) -> tuple[Scored, str] | None:
    outcome = schema.outcome

    def scored(own: Floats) -> Scored | None:
        probabilities = outcome.from_chances(own.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE))
        if probabilities is None:
            return None
        return Scored(rows.numbers, rows.labels, rows.groups, probabilities, rankings=outcome.from_chances(own))

    direct, reverse = scored(chances), scored(1 - chances)
    if direct is None or reverse is None:
        return None
    (risk,) = outcome.predicted(direct.probabilities)
    risk = risk[0].lower() + risk[1:]
    if outcome.discrimination(direct) < 0.5:
        return reverse, f"It lies between 0 and 1 and falls with the {risk}, so 1 minus it is taken for that risk."
    return direct, f"It lies between 0 and 1, so it is taken as it stands for the {risk}."


def _calibrated(schema: Schema, rows: Rows, own: Scored, parts: Integers) -> tuple[Scored, str]:
    def regressed(training: Rows, values: Floats) -> Floats:
        imputer = fit_imputer(schema.variables, training.values)
        fold = Fold(schema, training, imputer, np.ones(1, bool), np.zeros(schema.outcome.width), seed=0)
        return _regressed(fold, Settings(25.0, splines=False), values)

    probabilities = np.empty_like(own.probabilities)
    for part in np.unique(parts):
        probabilities[parts == part] = regressed(rows[parts != part], rows.values[parts == part])
    other = Scored(rows.numbers, rows.labels, rows.groups, probabilities, folds=own.folds)
    if schema.variables[0].kind != "category":  # Its order is its own, and needs no folds.
        other = replace(other, rankings=regressed(rows, rows.values), folds=None)
    return other, "It is taken for points, and calibrated for each fold by a regression on the other folds."


def _regressed(fold: Fold, settings: Settings, values: Floats) -> Floats:
    fitted, _ = Estimation(fold, settings, Pace()).fit()
    return fitted.probabilities(fold.schema.outcome, fitted.sums(fold.imputer.fill(values, float)))
