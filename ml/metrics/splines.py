"""Restricted cubic splines, as in Harrell's rms: cubic between the knots and straight beyond them."""

from collections.abc import Sequence

import numpy as np

from ml.types import Floats

_QUANTILES = {3: (0.1, 0.5, 0.9), 4: (0.05, 0.35, 0.65, 0.95)}


def knots_for(values: Floats, count: int = 3) -> list[float]:
    """Fewer where values tie, and none where even three would."""
    for fewer in range(count, 2, -1):
        knots = np.quantile(values, _QUANTILES[fewer])
        if np.diff(knots).min() > 1e-4 * (knots[-1] - knots[0]):
            return [float(f"{knot:.10g}") for knot in knots]
    return []


def cube_weights(knots: Sequence[float]) -> Floats:
    """(knots, bends): each bend as a sum over the knots of the cube of how far a value is past that knot."""
    *inner, second_last, last = knots
    shares = (last - np.array(inner)) / (last - second_last)
    return np.vstack([np.eye(len(inner)), -shares, shares - 1]) / (last - knots[0]) ** 2


def with_bends(values: Floats, knots: Sequence[float]) -> Floats:
    """(rows, terms): the values themselves, then two bends fewer than there are knots."""
    if not knots:
        return values[:, None]
    return np.column_stack([values, (values[:, None] - knots).clip(min=0) ** 3 @ cube_weights(knots)])
