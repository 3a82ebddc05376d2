"""Which patients are shown, and which count as the latest. Tallies are (those waiting and then each lot, counts)."""

import numpy as np

from ml.types import Integers

_FEWEST_SHOWN = 10
_LOT = 40
LATEST = 120


def advance(tallies: Integers, new: Integers) -> tuple[Integers, Integers | None]:
    """And what is now released, if enough have gathered."""
    waiting, lots = tallies[0] + new, list(tallies[1:])
    if waiting[0] < _FEWEST_SHOWN:
        return np.array([waiting, *lots]), None
    if lots and lots[-1][0] < _LOT and waiting[0] < _LOT:
        lots[-1] = lots[-1] + waiting
    else:
        lots.append(waiting)
    while sum(lot[0] for lot in lots[1:]) >= LATEST:
        del lots[0]
    return np.array([0 * waiting, *lots]), waiting


def latest(tallies: Integers) -> Integers:
    return np.asarray(tallies[1:].sum(axis=0))
