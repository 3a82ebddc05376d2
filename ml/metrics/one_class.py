"""One class's risks against the rest: discrimination, calibration and net benefit, under row weights.

Weights are (rows,), or (rows, resamples) for many at once. A figure then has that last axis too.
"""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from ml.metrics.bootstrap import ratio, summing
from ml.metrics.recalibration import Recalibration
from ml.types import Flags, Floats, Integers

GRID = np.linspace(0, 1, 51)
THRESHOLDS = np.array([0.01, 0.02, 0.03, *np.round(np.arange(0.05, 0.951, 0.025), 3)])
RISK_BINS = 20


def equal_bins(values: Floats) -> Integers:
    """Up to ten groups of similar size, with no fewer than about twenty rows in each."""
    count = min(max(len(values) // 20, 1), 10)
    edges = np.quantile(values, np.linspace(0, 1, count + 1)[1:-1])
    return np.unique(np.searchsorted(edges, values), return_inverse=True)[1]


class _Ladder:
    """The events' distinct risks, falling, and where every other row stands among them."""

    def __init__(self, events: Flags, risks: Floats, among: Flags) -> None:
        rungs = np.unique(-risks[events & among])
        above, at_or_above = (np.searchsorted(rungs, -risks, side) for side in ("left", "right"))
        self._events = summing(np.where(events & among, above, -1), len(rungs))
        # Even places lie between rungs, and odd ones on them.
        self._others = summing(np.where(~events & among, above + at_or_above, -1), 2 * len(rungs) + 1)

    def counts(self, weights: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """For each rung: its events, the other rows above it, and those above or on it. Then all other rows."""
        others = (self._others @ weights).cumsum(axis=0)
        return self._events @ weights, others[:-1:2], others[1::2], others[-1]


class OneClass:
    def __init__(
        self, events: Flags, risks: Floats, ranking: Floats | None = None, folds: Integers | None = None
    ) -> None:
        self.is_event, self.events, self.risks = events, events.astype(float), risks
        self._ranking = risks if ranking is None else ranking
        self._folds = np.zeros(len(risks), int) if folds is None else folds

    @cached_property
    def _ladder(self) -> _Ladder:
        return _Ladder(self.is_event, self._ranking, np.ones(len(self.risks), bool))

    @cached_property
    def _ladders_by_fold(self) -> list[_Ladder]:
        return [_Ladder(self.is_event, self._ranking, self._folds == fold) for fold in np.unique(self._folds)]

    def auroc(self, weights: Floats) -> Floats:
        """Over the pairs of rows that one model scored.

        A fold that holds out more events has trained on fewer, and gives all its rows lower risks. Pairs from two
        folds would so be ranked the wrong way round, which can take a weak model far below 0.5.
        """
        discordant, pairs = np.zeros((2, *weights.shape[1:]))
        for ladder in self._ladders_by_fold:
            own, above, not_below, others = ladder.counts(weights)
            discordant = discordant + (own * (above + not_below)).sum(axis=0) / 2
            pairs = pairs + own.sum(axis=0) * others
        return ratio(pairs - discordant, pairs)

    def delong_variance(self) -> float:
        """The variance of the AUROC where rows are independent (DeLong, DeLong and Clarke-Pearson, 1988)."""
        variance = pairs = 0.0
        for fold in np.unique(self._folds):
            cases, controls = (
                np.sort(self._ranking[(self._folds == fold) & own]) for own in (self.is_event, ~self.is_event)
            )
            if min(len(cases), len(controls)) < 2:
                return np.nan
            own_pairs = len(cases) * len(controls)
            for these, those in ((cases, controls), (controls, cases)):
                below = np.searchsorted(those, these, "left") + np.searchsorted(those, these, "right")
                variance += own_pairs**2 * float(np.var(below / (2 * len(those)), ddof=1)) / len(these)
            pairs += own_pairs
        return variance / pairs**2

    def figures(self, weights: Floats) -> dict[str, Floats]:
        own, _, not_below, others = self._ladder.counts(weights)
        true, cases = own.cumsum(axis=0), own.sum(axis=0)
        precision = true / np.maximum(true + not_below, 1e-12)
        has_both = (cases > 0) & (others > 0)
        return {
            "average_precision": ratio((own * precision).sum(axis=0), cases * has_both),
            "calibration_slope": self._slope.fit(weights, has_both),
            "calibration_intercept": self._intercept.fit(weights, has_both),
            "observed_over_expected": ratio(cases, self.risks @ weights),
        }

    @cached_property
    def _slope(self) -> Recalibration:
        return Recalibration(self.events, self.risks, free_slope=True)

    @cached_property
    def _intercept(self) -> Recalibration:
        return Recalibration(self.events, self.risks, free_slope=False)

    def roc_and_precision(self, weights: Floats) -> tuple[Floats, Floats]:
        """Sensitivity at each false positive rate of GRID, and precision at each sensitivity of it."""
        own, above, not_below, others = self._ladder.counts(weights.reshape(len(weights), -1))
        true = own.cumsum(axis=0)
        # The curve runs flat up to each rung, and then rises across the rows that tie with it.
        false_steps = np.stack([above, not_below], axis=1).reshape(-1, len(others)).T.copy()
        true_steps = np.stack([true - own, true], axis=1).reshape(-1, len(others)).T.copy()
        roc, precision = np.full((2, len(others), len(GRID)), np.nan)
        inside = GRID.clip(1e-9, 1 - 1e-9)
        for draw in np.flatnonzero((others > 0) & (own.sum(axis=0) > 0)):
            hits, false = true_steps[draw], false_steps[draw]
            roc[draw] = np.interp(GRID * others[draw], false, hits) / hits[-1]
            reached = 2 * np.searchsorted(hits[1::2], inside * hits[-1]) + 1
            precision[draw] = hits[reached] / (hits[reached] + false[reached])
        shape = (len(GRID), *weights.shape[1:])
        return roc.T.reshape(shape), precision.T.reshape(shape)

    @cached_property
    def bins(self) -> Integers:
        return equal_bins(self.risks)

    @cached_property
    def _by_thresholds_passed(self) -> csr_array:
        passed = np.searchsorted(THRESHOLDS, self.risks, side="right")
        return summing(2 * passed + self.is_event, 2 * len(THRESHOLDS) + 2)

    def net_benefit(self, weights: Floats) -> Floats:
        """At each of THRESHOLDS, of treating those whose risk reaches it (Vickers and Elkin, 2006)."""
        by_step = self._by_thresholds_passed @ weights
        false, true = (by_step[side::2][::-1].cumsum(axis=0)[::-1][1:] for side in (0, 1))
        harm = (false.T * THRESHOLDS / (1 - THRESHOLDS)).T
        return np.asarray((true - harm) / by_step.sum(axis=0))

    def net_benefit_of_treating_all(self) -> Floats:
        prevalence = self.events.mean()
        return np.asarray(prevalence - (1 - prevalence) * THRESHOLDS / (1 - THRESHOLDS))
