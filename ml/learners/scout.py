"""A small boosted model's first look at a fold, for a network: which features matter, and where they turn."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from ml.cohort.cohort import Rows
from ml.learners.fold import Fold
from ml.learners.forests import booster, saved_form
from ml.outcomes.families.base import Linked
from ml.outcomes.families.softmax import Softmax
from ml.preprocessing.encoding import fit_encoder
from ml.types import Floats, Labels

_MOST_ROWS = 10_000


@dataclass(frozen=True)
class Lookout:
    relevance: Floats  # For each variable, with a mean of 1.
    cuts: list[tuple[int, float]]  # A number's position and a value that the trees split it at, the most useful first.


def scout(fold: Fold, rows: Rows) -> Lookout:
    variables = fold.schema.variables
    rows = rows[np.random.default_rng(fold.seed).permutation(len(rows))[:_MOST_ROWS]]
    encoder = fit_encoder(variables, rows.values, fold.kept, scaled=False)
    x, relevance = encoder(fold.imputer.fill(rows.values)), np.full(len(variables), 1e-3)
    gains = defaultdict[tuple[int, float], float](float)
    loss, targets = _signal(fold, rows)
    if np.ptp(x, axis=0).any() and np.ptp(targets, axis=0).any():
        model = booster(fold.seed, loss, iterations=100, depth=4, learning_rate=0.12, border_count=128, rsm=0.5)
        importances = np.nan_to_num(model.fit(x, targets).feature_importances_)
        relevance += np.bincount(encoder.source % len(variables), importances, len(variables))
        for tree in saved_form(model)["oblivious_trees"]:
            for level, split in enumerate(tree["splits"] or ()):
                source = int(encoder.source[split["float_feature_index"]])
                if source < len(variables) and not variables[source].levels:
                    gains[source, split["border"]] += _gain(tree, level)
    return Lookout(relevance / relevance.mean(), sorted(gains, key=gains.__getitem__, reverse=True))


def _signal(fold: Fold, rows: Rows) -> tuple[str, Labels]:
    """CatBoost's name for a loss, and the targets: the classes, or how far each row is from the best blind guess."""
    family, targets = fold.schema.outcome.family, fold.targets(rows)
    if isinstance(family, Softmax):
        return "Logloss" if family.width == 2 else "MultiClass", targets
    if isinstance(family, Linked):
        _, surprises = family.losses(np.tile(family.starting_scores(targets), (len(rows), 1)), targets)
        targets = surprises if family.basis is None else surprises @ family.basis.T
    return "RMSE" if targets.ndim == 1 else "MultiRMSE", targets


def _gain(tree: dict[str, Any], level: int) -> float:
    """How far apart the leaves on either side of that level's question are, by their rows."""
    rows = np.array(tree["leaf_weights"])
    values = np.reshape(tree["leaf_values"], (len(rows), -1))
    below = np.flatnonzero(np.arange(len(rows)) & (1 << level) == 0)
    above = below + (1 << level)
    weights = rows[below] * rows[above] / np.maximum(rows[below] + rows[above], 1)
    return float(weights @ np.square(values[below] - values[above]).sum(axis=1))
