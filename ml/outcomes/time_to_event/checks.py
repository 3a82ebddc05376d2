"""Follow-up that would give plausible risks, and wrong ones."""

import numpy as np
import scipy

from ml.messages import InputError, Notice, listing, quote
from ml.metrics.follow_up import CENSORED, COMPETING, EVENT
from ml.types import Floats, Integers, Labels

_ENDS = {EVENT: "who had the event", COMPETING: "who had a competing event", CENSORED: "who were censored"}
_NOTABLE_GAP = 0.05  # Between the shares of two sorts of patient that lack a time.


def check_missing_times(times: Floats, status: Integers, column: str, *, is_confirmed: bool) -> list[Notice]:
    """Those rows are set aside, which is safe only if lacking a time says nothing of how follow-up ended."""
    lacks, ends = np.isnan(times), [end for end in _ENDS if (status == end).any()]
    if not lacks[status >= 0].any():
        return []
    counts = np.array([[lacks[status == end].sum(), (~lacks[status == end]).sum()] for end in ends])
    shares = counts[:, 0] / counts.sum(axis=1)
    found = listing(f"{own[0]:,} of the {own.sum():,} {_ENDS[end]}" for end, own in zip(ends, counts, strict=True))
    if np.ptp(shares) > _NOTABLE_GAP and not is_confirmed and scipy.stats.chi2_contingency(counts).pvalue < 0.01:
        raise InputError(
            "missing_time",
            f"There is no follow-up time for {found}. Setting those rows aside would bias every risk. Fill in "
            f"{quote(column)}, with the last contact for a patient who had no event. To go on as it is, set "
            '{"confirmed": true} for it under `columns`.',
        )
    return [Notice(code="missing_time", column=column, message=f"Set aside for lacking a time: {found}.")]


def check_repeats(labels: Labels, groups: Integers, values: Floats, column: str) -> None:
    """Visits that all carry the time from the first would count a patient once for each, and so favour survivors."""
    ended = labels[:, 1] != CENSORED
    ends = np.column_stack([groups, labels])[ended]
    visits = np.unique(np.column_stack([ends, np.nan_to_num(values[ended], nan=np.inf)]), axis=0)
    if len(np.unique(ends, axis=0)) < 2 / 3 * len(visits):
        raise InputError(
            "repeated_follow_up",
            f"A patient's rows share one time in {quote(column)} while their features change, as visits do that all "
            "carry the follow-up from the first. Later visits would then tell the outcome, and survivors count many "
            "times. Keep each patient's first row, or count each row's time from its own visit. If the rows are of one "
            'moment, set {"confirmed": true} for that column under `columns`.',
        )
