"""Intervals that resampling alone gets wrong.

Resampling 12 hits of 12 gives 12 hits every time, so a share takes Wilson's interval, and a figure near its bound
is never surer than a score interval allows. Resampling also holds the model still, where the folds' models vary.
"""

import numpy as np

from ml.metrics.bootstrap import Estimate, wilson
from ml.metrics.intervals import newcombe, share, spanning, widened
from ml.outcomes.classes.figures import Key, Scorer
from ml.outcomes.scored import Scored
from ml.types import Floats

_ENOUGH_OUT_OF_ORDER = 10


class Intervals:
    """Mends the resampled intervals of one scorer's figures."""

    def __init__(self, scorer: Scorer, scored: Scored) -> None:
        self.scorer, self.scored = scorer, scored

    def __call__(self, weights: Floats) -> dict[str, Floats]:
        return self.scorer.headline(weights)

    def mended(self, key: Key, resampled: Estimate) -> Estimate:
        name, label = (key, self.scorer.decision.positive) if isinstance(key, str) else key
        if (counted := self._counted(name, label)) is not None:
            return counted
        if name in ("log_loss", "brier"):
            return self._widened(resampled)
        if name == "macro_f1":
            return spanning(resampled, wilson(resampled.value, self._patients()))
        if name == "auroc":
            return spanning(self._widened(resampled), self._score_interval(resampled.value, key))
        if name == "average_precision":
            return spanning(self._widened(resampled), wilson(resampled.value, self._patients(label)))
        if name == "observed_over_expected" and label is not None and np.ptp(self.scored.labels) == 0:
            observed = wilson(float(self.scored.labels[0] == label), self._patients())
            expected = self.scored.probabilities[:, label].mean()
            return Estimate(value=resampled.value, low=observed.low / expected, high=observed.high / expected)
        return resampled

    def _counted(self, name: str, label: int | None) -> Estimate | None:
        """The figures that are a share of some rows."""
        labels, groups, called = self.scored.labels, self.scored.groups, self.scorer.called
        if name == "accuracy":
            return share(called == labels, np.ones(len(labels), bool), groups)
        if name == "diagnostic_rate":
            return share(called != self.scorer.decision.healthy, labels != self.scorer.decision.healthy, groups)
        if label is None:
            return None
        is_own, is_called = labels == label, self.scorer.calls[:, label] > 0
        if name in ("f1", "positive_f1"):  # F1 rises with the share of hits among the rows that are either.
            hits = dict(share(is_own & is_called, is_own | is_called, groups))
            return Estimate(**{part: 2 * value / (1 + value) for part, value in hits.items()})
        among = {"sensitivity": is_own, "specificity": ~is_own, "ppv": is_called, "npv": ~is_called}
        return share(is_own == is_called, among[name], groups) if name in among else None

    def _widened(self, estimate: Estimate) -> Estimate:
        return widened(estimate, self.scored.widening)

    def _score_interval(self, auroc: float, key: Key) -> Estimate:
        """Only where so few patients are out of order that resampling them says little."""
        present = np.unique(self.scored.labels).tolist()
        if isinstance(key, str) and len(present) > 2:  # A mean over the classes rests on all patients.
            cases = controls = self._patients()
        else:
            label = present[0] if isinstance(key, str) else key[1]
            cases, controls = self._patients(label), len(np.unique(self.scored.groups[self.scored.labels != label]))
        if min(cases, controls) * min(auroc, 1 - auroc) >= _ENOUGH_OUT_OF_ORDER:
            return Estimate(value=auroc, low=auroc, high=auroc)
        return newcombe(auroc, cases, controls)

    def _patients(self, label: int | None = None) -> int:
        groups = self.scored.groups
        return len(np.unique(groups if label is None else groups[self.scored.labels == label]))
