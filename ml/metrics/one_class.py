"""One class's risks against the rest: discrimination, calibration and net benefit, under row weights."""

from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from ml.metrics.bootstrap import ratio
from ml.types import Flags, Floats, Integers

GRID = np.linspace(0, 1, 51)
THRESHOLDS = np.array([0.01, 0.02, 0.03, *np.round(np.arange(0.05, 0.951, 0.025), 3)])
_SEPARATED = 25.0  # A slope this steep means that the classes do not overlap, and there is none to estimate.


def _ranks_with_events(risks: Floats, events: Floats) -> Integers:
    """Twice a row's rank among the distinct risks, plus one for an event."""
    return np.asarray(2 * np.unique(risks, return_inverse=True)[1] + events, int)


def _by_rank(ranks: Integers, weights: Floats) -> tuple[Floats, Floats]:
    """The weight of non-events and of events at each distinct risk, rising."""
    others, own = np.asarray(np.bincount(ranks, weights, 2 * len(weights)), float).reshape(-1, 2).T
    return others, own


class OneClass:
    def __init__(
        self, events: Flags, risks: Floats, ranking: Floats | None = None, folds: Integers | None = None
    ) -> None:
        self.events, self.risks = events.astype(float), risks
        self._ranking = risks if ranking is None else ranking
        self._folds = np.zeros(len(risks), int) if folds is None else folds
        self._starts: dict[bool, Floats] = {}

    @cached_property
    def _ranks(self) -> Integers:
        return _ranks_with_events(self._ranking, self.events)

    @cached_property
    def _ranks_by_fold(self) -> list[tuple[Integers, Integers]]:
        """Each fold's rows, and their ranks among themselves."""
        by_fold = (np.flatnonzero(self._folds == fold) for fold in np.unique(self._folds))
        return [(rows, _ranks_with_events(self._ranking[rows], self.events[rows])) for rows in by_fold]

    def auroc(self, weights: Floats) -> float:
        """Over the pairs of rows that one model scored.

        A fold that holds out more events has trained on fewer, and gives all its rows lower risks. Pairs from two
        folds would so be ranked the wrong way round, which can take a weak model far below 0.5.
        """
        concordant = pairs = 0.0
        for rows, ranks in self._ranks_by_fold:
            others, own = _by_rank(ranks, weights[rows])
            concordant += own @ (others.cumsum() - others / 2)
            pairs += own.sum() * others.sum()
        return float(concordant / pairs) if pairs else np.nan

    def delong_variance(self) -> float:
        """The variance of the AUROC where rows are independent (DeLong, DeLong and Clarke-Pearson, 1988)."""
        variance = pairs = 0.0
        for rows, ranks in self._ranks_by_fold:
            others, own = _by_rank(ranks, np.ones(len(rows)))
            if min(others.sum(), own.sum()) < 2:
                return np.nan
            own_pairs = own.sum() * others.sum()
            for these, those in ((own, others), (others, own)):
                placements = (those.cumsum() - those / 2) / those.sum()
                variance += own_pairs**2 * float(np.cov(placements, fweights=these.astype(int))) / these.sum()
            pairs += own_pairs
        return variance / pairs**2

    def figures(self, weights: Floats) -> dict[str, float]:
        _, recall, precision = self._operating_points(weights)
        has_both = 0 < weights @ self.events < weights.sum()
        return {
            "auroc": self.auroc(weights),
            "average_precision": float(np.diff(recall, prepend=0) @ precision) if has_both else np.nan,
            "calibration_slope": self._recalibrate(weights, free_slope=True) if has_both else np.nan,
            "calibration_intercept": self._recalibrate(weights, free_slope=False) if has_both else np.nan,
            "observed_over_expected": float(ratio(weights @ self.events, weights @ self.risks)),
        }

    def _operating_points(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """The false positive rate, sensitivity and precision, as the threshold falls through each risk."""
        others, own = _by_rank(self._ranks, weights)
        held = (others + own > 0)[::-1]
        false, true = others[::-1][held].cumsum(), own[::-1][held].cumsum()
        return ratio(false, false[-1]), ratio(true, true[-1]), true / (true + false)

    def roc_and_precision(self, weights: Floats) -> tuple[Floats, Floats]:
        """Sensitivity at each false positive rate of GRID, and precision at each sensitivity of it."""
        false_rate, recall, precision = self._operating_points(weights)
        if np.isnan(false_rate[-1] + recall[-1]):
            return GRID * np.nan, GRID * np.nan
        roc = np.interp(GRID, np.append(0, false_rate), np.append(0, recall))
        return roc, precision[np.searchsorted(recall, GRID.clip(1e-9, 1 - 1e-9))]

    @cached_property
    def bins(self) -> Integers:
        """Up to ten groups of similar size, with no fewer than about twenty rows in each."""
        count = min(max(len(self.risks) // 20, 1), 10)
        edges = np.quantile(self.risks, np.linspace(0, 1, count + 1)[1:-1])
        return np.unique(np.searchsorted(edges, self.risks), return_inverse=True)[1]

    @cached_property
    def _thresholds_passed(self) -> Integers:
        return np.asarray(2 * np.searchsorted(THRESHOLDS, self.risks, side="right") + self.events, int)

    def net_benefit(self, weights: Floats) -> Floats:
        """At each of THRESHOLDS, of treating those whose risk reaches it (Vickers and Elkin, 2006)."""
        by_step = np.bincount(self._thresholds_passed, weights, 2 * len(THRESHOLDS) + 2).reshape(-1, 2)
        false, true = by_step[::-1].cumsum(axis=0)[::-1][1:].T
        return np.asarray((true - false * THRESHOLDS / (1 - THRESHOLDS)) / weights.sum())

    def net_benefit_of_treating_all(self) -> Floats:
        prevalence = self.events.mean()
        return np.asarray(prevalence - (1 - prevalence) * THRESHOLDS / (1 - THRESHOLDS))

    @cached_property
    def _design(self) -> Floats:
        return np.vstack([np.ones(len(self.risks)), logit(self.risks.clip(1e-12, 1 - 1e-12))])

    def _recalibrate(self, weights: Floats, free_slope: bool) -> float:
        """By Newton's method: the unpenalised slope on the logit, or the intercept with the logit as an offset."""
        design, offset = (self._design, 0) if free_slope else (self._design[:1], self._design[1])
        fitted = self._starts.get(free_slope, np.zeros(len(design)))
        for _ in range(50):
            risks = expit(fitted @ design + offset)
            curvature = (design * (weights * risks * (1 - risks))) @ design.T
            try:
                step = np.linalg.solve(curvature, design @ (weights * (self.events - risks)))
            except np.linalg.LinAlgError:
                break
            size = np.abs(step).max()
            fitted = fitted + step / max(size, 1)
            if size < 1e-3:  # The error that remains is about the square of this.
                self._starts.setdefault(free_slope, fitted)  # Resamples start from the first answer.
                return float(fitted[-1])
            if not abs(fitted[-1]) < _SEPARATED:
                break
        return np.nan
