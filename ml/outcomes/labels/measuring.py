"""The figures of a model of labels: each label's, and their means."""

import numpy as np

from ml.metrics.bootstrap import Estimate, estimate, ratio, resamples_for
from ml.metrics.intervals import spanning, widened
from ml.metrics.one_class import OneClass
from ml.outcomes.classes.figures import mean_of_defined
from ml.outcomes.classes.questions import measure_questions
from ml.outcomes.performance import Performance
from ml.outcomes.scored import Scored
from ml.types import Floats, Labels


def log_losses(probabilities: Floats, labels: Labels) -> Floats:
    """Each row's mean over the labels."""
    return np.asarray(-np.log(np.where(labels, probabilities, 1 - probabilities).clip(min=1e-15)).mean(axis=1))


class Means:
    def __init__(self, scored: Scored, threshold: float) -> None:
        has, chances = scored.labels > 0, scored.probabilities
        rankings = chances if scored.rankings is None else scored.rankings
        self._each = [OneClass(*own, scored.folds) for own in zip(has.T, chances.T, rankings.T, strict=True)]
        self._by_row = {"log_loss": log_losses(chances, has), "brier": np.square(chances - has).mean(axis=1)}
        called = chances >= threshold
        self._hits, self._either = 2.0 * (called & has).T, 1.0 * called.T + has.T
        self._widening = scored.widening

    def __call__(self, weights: Floats) -> dict[str, Floats]:
        return {
            "auroc": mean_of_defined(np.array([each.auroc(weights) for each in self._each])),
            **{name: values @ weights / weights.sum(axis=0) for name, values in self._by_row.items()},
            "macro_f1": mean_of_defined(ratio(self._hits @ weights, self._either @ weights)),
        }

    def mended(self, key: str, resampled: Estimate) -> Estimate:
        wider = widened(resampled, self._widening)
        return wider if key == "log_loss" else spanning(wider, resampled)


def measure(
    scored: Scored, names: list[str], threshold: float, *, with_curves: bool, resamples: int | None
) -> Performance:
    resamples = resamples or resamples_for(len(scored.labels), 2 * len(names))
    means = Means(scored, threshold)
    return Performance(
        rows=len(scored.labels),
        threshold=threshold,
        metrics={name: means.mended(name, each) for name, each in estimate(means, scored.groups, resamples).items()},
        by_class=measure_questions(scored, names, threshold, with_curves=with_curves, resamples=resamples),
    )
