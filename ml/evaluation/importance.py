"""Permutation importance: how much log loss rises when a feature is shuffled among held-out rows."""

from collections.abc import Callable, Sequence

import numpy as np

from ml.cohort.cohort import Rows, Schema
from ml.evaluation.bootstrap import Estimate, resample
from ml.types import Floats, Frozen, Integers


class Importance(Frozen):
    feature: str
    log_loss_rise: Estimate


def sample_rows(rows: Rows, predictions: int) -> Rows:
    """As many rows as can be scored once for each feature within that many predictions."""
    count = min(max(predictions // rows.values.shape[1], 8), 1000)
    return rows[np.random.default_rng(0).permutation(len(rows))[:count]]


def loss_rises(probabilities: Callable[[Floats], Floats], rows: Rows) -> Floats:
    """(rows, features). The rows are in random order, so each can take its neighbour's value."""

    def losses(values: Floats) -> Floats:
        return np.asarray(-np.log(probabilities(values)[np.arange(len(rows)), rows.labels]))

    plain, rises = losses(rows.values), np.empty(rows.values.shape)
    for feature in range(rows.values.shape[1]):
        shuffled = rows.values.copy()
        shuffled[:, feature] = np.roll(shuffled[:, feature], 1)
        rises[:, feature] = losses(shuffled) - plain
    return rises


def rank_features(schema: Schema, rises: Sequence[Floats], groups: Sequence[Integers]) -> list[Importance]:
    stacked = np.vstack(rises)
    estimates = resample(lambda weights: weights @ stacked / weights.sum(), np.concatenate(groups), classes=1)
    ranked = [
        Importance(feature=feature.name, log_loss_rise=rise)
        for feature, rise in zip(schema.features, estimates, strict=True)
        if rise
    ]
    return sorted(ranked, key=lambda each: -each.log_loss_rise.value)
