"""Filling gaps. An imputer is fitted on training rows, never sees the outcome, and is then frozen."""

import hashlib
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from ml.columns.outliers import without_suspects
from ml.columns.variable import Variable
from ml.options import Imputation
from ml.types import Floats, Frozen, Integers

_BAYES_NEIGHBOURS = 5
_BAYES_MOST_LEVELS = 20


class Evidence(Frozen):
    """What another feature says about a missing one."""

    feature: int
    cuts: list[float]
    """The bounds between that feature's bands."""
    log_likelihood: list[list[float]]
    """For each band, its log probability under each level of the missing feature."""


class Discrete(Frozen):
    """A boolean or category whose gaps depend on the patient."""

    feature: int
    shares: list[float]
    evidence: list[Evidence] = []


class Imputer(Frozen):
    method: Imputation
    fills: list[float]
    discrete: list[Discrete] = []
    seed: int = 0

    @cached_property
    def _fills(self) -> Floats:
        return np.array(self.fills)

    def guesses(self, values: Floats) -> Floats:
        """For every cell, what it would be filled with. A patient's guesses depend on that patient alone."""
        guesses = np.broadcast_to(self._fills, values.shape)
        if not self.discrete:
            return guesses
        guesses = guesses.copy()
        draws = _draws(values, len(self.discrete), self.seed) if self.method == "random" else None
        for position, column in enumerate(self.discrete):
            if draws is not None:
                guesses[:, column.feature] = np.searchsorted(np.cumsum(column.shares)[:-1], draws[:, position])
            else:
                guesses[:, column.feature] = _likeliest_level(column, values)
        return guesses

    def fill(self, values: Floats, precision: DTypeLike = np.float32) -> Floats:
        """(rows, 2 × features): the filled values, then a flag for each that was missing."""
        missing = np.isnan(values)
        return np.concatenate([np.where(missing, self.guesses(values), values), missing], axis=1, dtype=precision)


def fit_imputer(features: Sequence[Variable], values: Floats, method: Imputation = "mode", seed: int = 0) -> Imputer:
    fills, discrete = [], []
    bands = _bands(features, values) if method == "bayes" else {}
    for position, feature in enumerate(features):
        seen = values[~np.isnan(values[:, position]), position]
        levels = feature.levels
        if not levels or not len(seen):
            fills.append(float(without_suspects(seen).mean()) if len(seen) else 0.0)
            continue
        counts = np.bincount(seen.astype(int), minlength=levels)
        # The constant is "no" for a boolean, and for a category a level of its own.
        constant = 0 if feature.kind == "boolean" else -1
        fills.append(float(constant if method == "constant" else counts.argmax()))
        if method == "random" or position in bands:
            evidence = _fit_evidence(position, levels, bands) if bands else []
            discrete.append(Discrete(feature=position, shares=(counts / len(seen)).tolist(), evidence=evidence))
    return Imputer(method=method, fills=fills, discrete=discrete, seed=seed)


def _draws(values: Floats, count: int, seed: int) -> Floats:
    """Uniform draws seeded by each patient's own values, so that asking twice gives one answer."""
    rows = np.where(np.isnan(values), np.inf, values + 0.0).astype("<f4")  # Adding zero turns -0 into 0.
    salt = seed.to_bytes(8, "little")
    stream = b"".join(hashlib.shake_128(salt + row.tobytes()).digest(4 * count) for row in rows)
    return np.asarray((np.frombuffer(stream, "<u4").reshape(len(rows), count) + 0.5) / 2**32)


def _bands(features: Sequence[Variable], values: Floats) -> dict[int, tuple[list[float], Integers]]:
    """Each usable feature's cuts, and each row's band or -1. Numbers are cut at their quartiles."""
    bands = {}
    for position, (feature, column) in enumerate(zip(features, values.T, strict=True)):
        missing, levels = np.isnan(column), feature.levels
        if levels <= _BAYES_MOST_LEVELS and not missing.all():
            cuts = np.arange(levels - 1) if levels else np.unique(np.quantile(column[~missing], [0.25, 0.5, 0.75]))
            bands[position] = (list(map(float, cuts)), np.where(missing, -1, np.searchsorted(cuts, column)))
    return bands


def _fit_evidence(position: int, levels: int, bands: dict[int, tuple[list[float], Integers]]) -> list[Evidence]:
    """Naive Bayes on the few features that say most about this one. With all of them it overcounts."""
    own = bands[position][1]
    ranked = []
    for other, (cuts, theirs) in bands.items():
        if other != position:
            both = (own >= 0) & (theirs >= 0)
            cells = np.bincount(theirs[both] * levels + own[both], minlength=(len(cuts) + 1) * levels)
            counts = cells.reshape(-1, levels) + 1.0
            joint = counts / counts.sum()
            information = (joint * np.log(joint / np.outer(joint.sum(axis=1), joint.sum(axis=0)))).sum()
            ranked.append((information * both.mean(), other, np.log(counts / counts.sum(axis=0))))
    ranked.sort(key=lambda entry: -entry[0])
    return [
        Evidence(feature=other, cuts=bands[other][0], log_likelihood=table.tolist())
        for _, other, table in ranked[:_BAYES_NEIGHBOURS]
    ]


def _likeliest_level(column: Discrete, values: Floats) -> Integers:
    scores = np.tile(np.log(np.maximum(column.shares, 1e-12)), (len(values), 1))
    for evidence in column.evidence:
        known = ~np.isnan(values[:, evidence.feature])
        scores[known] += np.array(evidence.log_likelihood)[
            np.searchsorted(evidence.cuts, values[known, evidence.feature])
        ]
    return np.asarray(scores.argmax(axis=1))
