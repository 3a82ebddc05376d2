"""Permutation importance: how much log loss rises when a feature is shuffled among held-out rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ml.cohort.cohort import Rows
from ml.cohort.schema import Schema
from ml.metrics.bootstrap import Estimate, resample
from ml.outcomes.base import Outcome
from ml.types import Floats, Frozen, Integers


class Importance(Frozen):
    feature: str
    log_loss_rise: Estimate


def sample_rows(rows: Rows, predictions: int) -> Rows:
    """As many rows as can be scored once for each feature within that many predictions."""
    count = min(max(predictions // rows.values.shape[1], 8), 1000)
    return rows[np.random.default_rng(0).permutation(len(rows))[:count]]


@dataclass(frozen=True)
class Shuffled:
    loss_rises: Floats  # (rows, features)
    movements: Floats  # For each feature, the sum over the rows of the squared change in their probabilities.
    groups: Integers


def shuffle_each(outcome: Outcome, probabilities: Callable[[Rows], Floats], rows: Rows) -> Shuffled:
    """The rows are in random order, so each can take its neighbour's value."""
    plain = probabilities(rows)
    rises, movements = np.empty(rows.values.shape), np.empty(rows.values.shape[1])
    for feature in range(rows.values.shape[1]):
        values = rows.values.copy()
        values[:, feature] = np.roll(values[:, feature], 1)
        shuffled = probabilities(rows.with_values(values))
        rises[:, feature] = outcome.losses(shuffled, rows.labels) - outcome.losses(plain, rows.labels)
        movements[feature] = np.square(outcome.of_interest(shuffled - plain)).sum()
    return Shuffled(rises, movements, rows.groups)


def rank_features(schema: Schema, by_fold: Sequence[Shuffled]) -> list[Importance]:
    stacked, groups = np.vstack([each.loss_rises for each in by_fold]), [each.groups for each in by_fold]
    estimates = resample(
        lambda weights: stacked.T @ weights / weights.sum(axis=0), np.concatenate(groups), resamples=1000
    )
    ranked = [
        Importance(feature=feature.name, log_loss_rise=rise)
        for feature, rise in zip(schema.variables, estimates, strict=True)
        if rise
    ]
    return sorted(ranked, key=lambda each: -each.log_loss_rise.value)
