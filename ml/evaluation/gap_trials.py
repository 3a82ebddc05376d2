"""Measuring what gaps cost, by blanking cells of held-out rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ml.cohort.cohort import Rows
from ml.evaluation.figures import Scorer
from ml.evaluation.scored import Decision, Scored
from ml.prediction.conformal import MISS_RATE
from ml.prediction.gaps import GapBand, Gaps
from ml.types import Flags, Floats, Integers

BAND_EDGES = (0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 1.0)
_MOST_COPIES = 30  # Of one row.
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


def try_gaps(probabilities: Callable[[Floats], Floats], rows: Rows, predictions: int, seed: int = 0) -> Trial:
    """Each class gets as many trials as another, since a set must hold the rarest too."""
    random = np.random.default_rng(seed)
    by_class = [np.flatnonzero(rows.labels == label) for label in np.unique(rows.labels)]
    each = max(predictions // len(by_class), 1)
    tried = rows[
        np.concatenate([np.resize(random.permutation(own), min(each, _MOST_COPIES * len(own))) for own in by_class])
    ]
    blanked = random.random(tried.values.shape) < random.random((len(tried), 1))
    values = np.where(blanked, np.nan, tried.values)
    return Trial(Scored(tried.numbers, tried.labels, tried.groups, probabilities(values)), np.isnan(values))


def fit_gaps(
    trials: Sequence[Trial], movements: Floats, values: Floats, auroc: float, complete_cutoffs: list[float]
) -> Gaps:
    """`trials` has one for each fold's model, `movements` is by feature, and `values` are the rows as they were."""
    worth = movements / movements.sum() if movements.any() else np.full(len(movements), 1 / len(movements))
    scored = Scored.joined([trial.scored for trial in trials])
    scored = replace(scored, folds=np.repeat(range(len(trials)), [len(trial.missing) for trial in trials]))
    band_of_row = np.searchsorted(BAND_EDGES[:-1], np.vstack([trial.missing for trial in trials]) @ worth)

    # A band with too few trials to judge takes those of the next that lacks more.
    bands: list[GapBand] = []
    for at, edge in reversed(list(enumerate(BAND_EDGES))):
        own = scored[band_of_row == at]
        own_auroc = _auroc(own) if len(own.labels) >= _FEWEST_TRIALS else np.nan
        if np.isfinite(own_auroc):
            bands.insert(0, GapBand(up_to=edge, auroc=own_auroc, set_cutoffs=_cutoffs(own)))
        elif bands:
            bands.insert(0, bands[0].model_copy(update={"up_to": edge}))
        else:
            bands.insert(0, GapBand(up_to=edge, auroc=0.5, set_cutoffs=[0.0] * len(complete_cutoffs)))
    # Lacking more never makes a class harder to include.
    lowest = np.minimum.accumulate([complete_cutoffs, *(band.set_cutoffs for band in bands)])[1:]
    bands = [band.model_copy(update={"set_cutoffs": own.tolist()}) for band, own in zip(bands, lowest, strict=True)]

    # Gaps that were common in training are part of the model's figures, and no reason to abstain.
    usual = float(np.quantile(np.isnan(values) @ worth, 0.95)) + 1e-6
    return Gaps(
        worth=worth.tolist(),
        auroc=auroc,
        bands=bands,
        warn_above=_most_lost(bands, auroc, _WITHOUT_WARNING, otherwise=0.4),
        abstain_above=max(_most_lost(bands, auroc, _WITHOUT_ABSTAINING, otherwise=0.7), usual),
        most_missing=max(math.ceil(_NEARLY_ALL * len(worth)) - 1, int(np.isnan(values).sum(axis=1).max())),
    )


def _most_lost(bands: list[GapBand], auroc: float, kept: float, otherwise: float) -> float:
    """The edge from which on no band keeps this share of the model's lead over chance."""
    if auroc - 0.5 < _CLEAR_LEAD:
        return otherwise
    keeping = [band.up_to for band in bands[:-1] if band.auroc - 0.5 >= kept * (auroc - 0.5)]
    return max(keeping, default=bands[0].up_to)


def _auroc(scored: Scored) -> float:
    decision = Decision([""] * scored.probabilities.shape[1])
    return Scorer(scored, decision).headline(np.ones(len(scored.labels)))["auroc"]


def _cutoffs(scored: Scored) -> list[float]:
    return [
        _cutoff(scored.probabilities[scored.labels == label, label], scored.groups[scored.labels == label])
        for label in range(scored.probabilities.shape[1])
    ]


def _cutoff(risks: Floats, groups: Integers) -> float:
    """As for complete rows, except that a patient's several trials share that patient's one vote."""
    _, own, trials = np.unique(groups, return_inverse=True, return_counts=True)
    allowed_misses = int(MISS_RATE * (len(trials) + 1))
    if not allowed_misses:
        return 0.0
    share = allowed_misses / (len(trials) + 1)
    return float(np.quantile(risks, share, weights=1 / trials[own], method="inverted_cdf"))
