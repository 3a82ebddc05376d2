"""Measuring what gaps cost, by blanking cells of held-out rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.optimize import isotonic_regression

from ml.cohort.cohort import Rows
from ml.model.gaps import GapBand, Gaps
from ml.outcomes.base import Outcome
from ml.outcomes.scored import Scored
from ml.types import Flags, Floats, Integers

BAND_EDGES = (0.0, 0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 1.0)
_MOST_COPIES = 50  # Of one row.
_FEWEST_TRIALS = 30
# Shares of the AUROC's lead over chance that a band must keep.
_WITHOUT_WARNING = 0.85
_WITHOUT_ABSTAINING = 0.5
_NEARLY_ALL = 0.75
_CLEAR_LEAD = 0.1  # A smaller lead is too unsteady to take shares of.


@dataclass(frozen=True)
class Trial:
    scored: Scored
    missing: Flags  # (rows, features)
    ways: Integers  # How each row lost its features: at random, the best first, or the best last.


def try_gaps(
    probabilities: Callable[[Rows], Floats], rows: Rows, movements: Floats, predictions: int, seed: int = 0
) -> Trial:
    """Each class gets as many trials as another, since a set must hold the rarest too."""
    random = np.random.default_rng(seed)
    by_class = [np.flatnonzero(rows.strata == stratum) for stratum in np.unique(rows.strata)]
    each = max(predictions // len(by_class), 1)
    chosen = [np.resize(random.permutation(own), min(each, _MOST_COPIES * len(own))) for own in by_class]
    tried = rows[np.concatenate(chosen)]
    shares = random.random((len(tried), 1))
    at_random = random.random(tried.values.shape) < shares

    # The best features often stand in for each other, so losing them together costs more than their worth adds up to.
    # Knowing only them, as in an interview, makes a model surer than it should be.
    worth = _as_shares(movements)
    order = np.argsort(-worth * random.lognormal(sigma=0.5, size=tried.values.shape), axis=1)
    best_first, best_last = _lost_in(order, worth, shares), _lost_in(order[:, ::-1], worth, shares)

    ways = random.integers(3, size=len(tried))
    values = np.where(np.choose(ways[:, None], [at_random, best_first, best_last]), np.nan, tried.values)
    scored = Scored(tried.numbers, tried.labels, tried.groups, probabilities(tried.with_values(values)))
    return Trial(scored, np.isnan(values), ways)


def _lost_in(order: Integers, worth: Floats, shares: Floats) -> Flags:
    """Each row's features in its own order, until it lacks its share of their worth."""
    lost = np.empty(order.shape, bool)
    np.put_along_axis(lost, order, worth[order].cumsum(axis=1) - worth[order] < shares, axis=1)
    return lost


def _as_shares(movements: Floats) -> Floats:
    return np.asarray(movements / movements.sum()) if movements.any() else np.full(len(movements), 1 / len(movements))


def _bands(outcome: Outcome, trials: Sequence[Trial], worth: Floats, complete_cutoffs: list[float]) -> list[GapBand]:
    """Those with enough trials to judge. A patient who falls between two takes the one that lacks more."""
    scored = Scored.joined([trial.scored for trial in trials])
    scored = replace(scored, folds=np.repeat(range(len(trials)), [len(trial.missing) for trial in trials]))
    ways = np.concatenate([trial.ways for trial in trials])
    band_of_row = np.searchsorted(BAND_EDGES[1:-1], np.vstack([trial.missing for trial in trials]) @ worth)
    bands, sizes, cutoffs = [], [], np.array(complete_cutoffs)
    for at, (low, high) in enumerate(pairwise(BAND_EDGES)):
        own = band_of_row == at
        if own.sum() < _FEWEST_TRIALS or not np.isfinite(auroc := outcome.discrimination(scored[own])):
            continue
        # Lacking more never makes a class harder to include, however the gaps came about.
        cutoffs = np.minimum(cutoffs, outcome.fit_cutoffs(scored[own], has_repeats=True))
        for way in np.unique(ways[own]):
            of_way = np.array(outcome.fit_cutoffs(scored[own & (ways == way)], has_repeats=True))
            cutoffs = np.where(of_way > 0, np.minimum(cutoffs, of_way), cutoffs)
        bands.append(GapBand(above=low, up_to=high, auroc=auroc, set_cutoffs=cutoffs.tolist()))
        sizes.append(own.sum())
    if not bands:
        return []
    falling = isotonic_regression([band.auroc for band in bands], weights=sizes, increasing=False).x
    return [band.model_copy(update={"auroc": float(auroc)}) for band, auroc in zip(bands, falling, strict=True)]


def fit_gaps(
    outcome: Outcome,
    trials: Sequence[Trial],
    movements: Floats,
    values: Floats,
    auroc: float,
    complete_cutoffs: list[float],
) -> Gaps:
    """`trials` has one for each fold's model, `movements` is by feature, and `values` are the rows as they were."""
    worth = _as_shares(movements)
    bands = _bands(outcome, trials, worth, complete_cutoffs)
    # Gaps that were common in training are part of the model's figures, and no cause for alarm.
    ordinary, usual = np.quantile(np.isnan(values) @ worth, [0.8, 0.99]) + 1e-6
    return Gaps(
        worth=worth.tolist(),
        auroc=auroc,
        bands=bands,
        widen_above=min(ordinary, BAND_EDGES[2]),
        warn_above=max(_most_lost(bands, auroc, _WITHOUT_WARNING, otherwise=0.4), ordinary),
        abstain_above=max(_most_lost(bands, auroc, _WITHOUT_ABSTAINING, otherwise=0.7), usual),
        most_missing=max(math.ceil(_NEARLY_ALL * len(worth)) - 1, int(np.isnan(values).sum(axis=1).max())),
    )


def _most_lost(bands: list[GapBand], auroc: float, kept: float, otherwise: float) -> float:
    """The edge from which on no band keeps this share of the model's lead over chance."""
    if auroc - 0.5 < _CLEAR_LEAD:
        return otherwise
    keeping = [band.up_to for band in bands if band.auroc - 0.5 >= kept * (auroc - 0.5)]
    return min(max(keeping, default=BAND_EDGES[1]), BAND_EDGES[-2])
