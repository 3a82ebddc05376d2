"""Values that may be codes or slips, such as 999, a glucose of 0 or an age of 455.

They are pointed out and kept, since one may be the sickest patient. But they do not set a column's
imputed value or its scale.
"""

import re

import numpy as np

from ml.types import Floats

_CODE = re.compile(r"-?(9+|88+|777+|99+[78]|9+\.9+)|0|-1")
_MOST_CODES = 6  # At one end.
_MOST_SLIPS = 3


def suspect_values(values: Floats) -> list[float]:
    """The distinct values that stand apart from the rest, in rising order. `values` has no NaN."""
    distinct, rows = np.unique(values, return_counts=True)
    high = _apart_at_top(distinct, sign=1)
    low = _apart_at_top(-distinct[: len(distinct) - high][::-1], sign=-1)
    ends = [*range(low), *range(len(distinct) - high, len(distinct))]
    # What nearly every patient has, such as no packs a year, is a value however far it lies from the rest.
    return [float(distinct[at]) for at in ends if rows[at] <= 0.7 * len(values)]


def without_suspects(values: Floats) -> Floats:
    return values[~np.isin(values, suspect_values(values))]


def _apart_at_top(rising: Floats, sign: int) -> int:
    for count in range(min(_MOST_CODES, len(rising) - 2), 0, -1):
        rest, top = rising[:-count], rising[-count:]
        gap, spread = top[0] - rest[-1], rest[-1] - rest[0]
        if all(_CODE.fullmatch(f"{sign * value + 0:g}") for value in top):
            spacing = np.median(np.diff(rest[-10:]))
            negative_among_positives = sign < 0 and top[0] > 0 >= rest[-1] and len(rest) > 3
            if gap > spread or gap > 5 * spacing or negative_among_positives:
                return count
        elif count <= _MOST_SLIPS and len(rest) >= 5 and gap > 2 * spread:
            return count
    return 0
