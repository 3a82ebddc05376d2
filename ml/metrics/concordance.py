"""The share of pairs of patients that a model puts in the right order, without visiting every pair."""

import numpy as np

from ml.metrics.bootstrap import ratio
from ml.types import Floats, Integers


class Concordance:
    """A row is compared with each that has a later `order`, and should have the higher `ranking`.

    A pair counts as much as its earlier row `leads`. As for the AUROC, both must be of one fold.
    """

    def __init__(self, order: Floats, leads: Floats, ranking: Floats, folds: Integers | None = None) -> None:
        self._pairs, self._net = np.zeros((2, len(order)))  # Those that each row is in, and right less wrong.
        folds = np.zeros(len(order), int) if folds is None else folds
        for fold in np.unique(folds):
            own = folds == fold
            as_earlier = _later_rows(order[own], ranking[own], np.ones(own.sum()))
            as_later = _later_rows(-order[own], -ranking[own], leads[own])
            self._pairs[own], self._net[own] = leads[own] * as_earlier + as_later

    def __call__(self, weights: Floats) -> Floats:
        """Weights are (rows,) or (rows, resamples). A pair moves with both its rows, hence twice the change."""
        plain = ratio(self._net.sum(), self._pairs.sum())
        weighted = ratio(self._net @ weights, self._pairs @ weights)
        return np.asarray(((1 + plain + 2 * (weighted - plain)) / 2).clip(0, 1))


def _later_rows(order: Floats, ranking: Floats, weights: Floats) -> Floats:
    """(2, rows): the weight of the rows after each, and that of those ranked lower less those ranked higher."""
    places, ranks = (np.unique(each, return_inverse=True)[1] for each in (order, ranking))
    by_place = np.bincount(places, weights)
    net, span = np.zeros(len(order)), places.max() + 1
    # Two ranks first differ at one bit, so each pair is met once: among the rows that share all higher bits.
    for bit in range(int(ranks.max()).bit_length()):
        block, is_high = ranks >> (bit + 1), (ranks >> bit) & 1 == 1
        keys = block * span + places
        rising = np.argsort(keys)
        first, last = (np.searchsorted(keys[rising], each) for each in (keys + 1, (block + 1) * span))
        low, high = (np.append(0, np.cumsum((weights * side)[rising])) for side in (~is_high, is_high))
        net += np.where(is_high, low[last] - low[first], high[first] - high[last])
    return np.array([(by_place.sum() - by_place.cumsum())[places], net])
