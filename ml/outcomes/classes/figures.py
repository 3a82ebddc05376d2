"""A model's figures as functions of row weights, which may hold many resamples: (rows, resamples).

scikit-learn has most of them, and the tests compare with it, but it takes milliseconds a call to check its input.
"""

import numpy as np

from ml.metrics.bootstrap import ratio, summing
from ml.metrics.one_class import OneClass
from ml.outcomes.classes.decision import Decision
from ml.outcomes.scored import Scored
from ml.types import Floats

Key = str | tuple[str, int]  # A figure's name, with the class if it is about one.


class Scorer:
    def __init__(self, scored: Scored, decision: Decision) -> None:
        labels, probabilities = scored.labels, scored.probabilities
        self.decision, self.classes = decision, probabilities.shape[1]
        rankings = probabilities if scored.rankings is None else scored.rankings
        self.one_class = [
            OneClass(labels == at, probabilities[:, at], rankings[:, at], scored.folds) for at in range(self.classes)
        ]
        self.log_losses = -np.log(probabilities[np.arange(len(labels)), labels].clip(min=1e-15))
        # With two classes both columns hold the same error, and the Brier score counts it once.
        errors = np.square(probabilities - np.eye(self.classes)[labels]).sum(axis=1)
        self.squared_errors = errors / (2 if self.classes == 2 else 1)
        self.called = called = decision.call(probabilities)
        self._by_cell = summing(labels * self.classes + called, self.classes**2)
        # With many classes a threshold cannot pick one label, so it is applied to each class against the rest.
        by_threshold = decision.threshold is not None and decision.positive is None
        calls = probabilities >= (decision.threshold or 0) if by_threshold else np.eye(self.classes)[called]
        self.calls = calls.astype(float)
        self.hits = self.calls * np.eye(self.classes)[labels]

    def confusion(self, weights: Floats) -> Floats:
        """Observed classes down, predicted classes across."""
        return np.asarray((self._by_cell @ weights).reshape(self.classes, self.classes, *weights.shape[1:]))

    def headline(self, weights: Floats) -> dict[str, Floats]:
        return self._headline(weights, self._aurocs(weights))

    def _aurocs(self, weights: Floats) -> dict[int, Floats]:
        return {label: self.one_class[label].auroc(weights) for label in self.decision.reported}

    def _headline(self, weights: Floats, aurocs: dict[int, Floats]) -> dict[str, Floats]:
        confusion, every = self.confusion(weights), np.arange(self.classes)
        total, right = confusion.sum(axis=(0, 1)), confusion[every, every]
        f1 = ratio(2 * right, confusion.sum(axis=0) + confusion.sum(axis=1))
        figures = {
            "auroc": mean_of_defined(np.array(list(aurocs.values()))),
            "log_loss": self.log_losses @ weights / total,
            "brier": self.squared_errors @ weights / total,
            "accuracy": right.sum(axis=0) / total,
            "macro_f1": mean_of_defined(f1),
        }
        if self.decision.positive is not None:
            figures["positive_f1"] = f1[self.decision.positive]
        if self.decision.healthy is not None:
            ill = np.delete(confusion, self.decision.healthy, axis=0)
            figures["diagnostic_rate"] = 1 - ratio(ill[:, self.decision.healthy].sum(axis=0), ill.sum(axis=(0, 1)))
        return figures

    def __call__(self, weights: Floats) -> dict[Key, Floats]:
        """Every figure, NaN where it is undefined."""
        observed, aurocs = self.confusion(weights).sum(axis=1), self._aurocs(weights)
        total, hits, called = observed.sum(axis=0), self.hits.T @ weights, self.calls.T @ weights
        true_negatives = total - observed - called + hits
        by_class = {
            "sensitivity": ratio(hits, observed),
            "specificity": ratio(true_negatives, total - observed),
            "ppv": ratio(hits, called),
            "npv": ratio(true_negatives, total - called),
            "f1": ratio(2 * hits, observed + called),
        }
        figures: dict[Key, Floats] = {}
        figures.update(self._headline(weights, aurocs))
        for name, values in by_class.items():
            figures |= {(name, label): value for label, value in enumerate(values)}
        for label in self.decision.reported:
            figures["auroc", label] = aurocs[label]
            figures |= {(name, label): value for name, value in self.one_class[label].figures(weights).items()}
        return figures


def mean_of_defined(by_class: Floats) -> Floats:
    return ratio(np.nansum(by_class, axis=0), np.isfinite(by_class).sum(axis=0))
