"""Harder tests than a random fold: each site left out in turn, and the latest patients."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from ml.cells import words
from ml.columns import freezing
from ml.columns.kinds import infer_kind
from ml.columns.survey import Survey, commonest, in_natural_order
from ml.columns.withheld import FEWEST_PATIENTS
from ml.messages import InputError, quote
from ml.types import Flags, Floats, Integers

MOST_SITES = 100
MOST_SITE_FITS = 10  # With more sites than this, several are left out at a time.
LATEST_SHARE = 0.25
_FEWEST_LATEST = 20
_EPOCH = date(1970, 1, 1)
_EXCEL_DAYS_TO_EPOCH = 25_569


@dataclass(frozen=True, eq=False)
class Holdout:
    """One more set of members to train. They are tested, and never served."""

    training: Flags
    tested: dict[str, Flags]  # Each site's rows by its name, or the latest patients' by their first day.

    @property
    def held(self) -> Flags:
        return np.asarray(np.any(list(self.tested.values()), axis=0))


def leave_sites_out(survey: Survey, used: Integers, groups: Integers) -> list[Holdout]:
    """A patient who was seen at a site that is left out is not trained on anywhere else either."""
    keys = np.array([survey.key(text) if text in survey.texts else "" for text in survey.cells.distinct])
    levels, by_text = np.unique(keys, return_inverse=True)
    by_row = by_text[survey.cells.codes[used]]
    present = {commonest(survey.spellings[levels[at]]): at for at in np.unique(by_row) if levels[at]}
    if not 2 <= len(present) <= MOST_SITES:
        raise InputError(
            "wrong_site", f"`site` needs 2 to {MOST_SITES} sites, and {quote(survey.name)} has {len(present):,}."
        )
    sites = {}
    for place, name in enumerate(in_natural_order(present), start=1):
        rows = by_row == present[name]
        sites[name if len(np.unique(groups[rows])) >= FEWEST_PATIENTS else f"(small site {place})"] = rows
    batches: list[dict[str, Flags]] = [{} for _ in range(min(len(sites), MOST_SITE_FITS))]
    for name in sorted(sites, key=lambda name: -sites[name].sum()):
        smallest = min(batches, key=lambda batch: sum(rows.sum() for rows in batch.values()))
        smallest[name] = sites[name]
    return [Holdout(~np.isin(groups, groups[np.any(list(batch.values()), axis=0)]), batch) for batch in batches]


def leave_latest_out(survey: Survey, used: Integers, groups: Integers) -> Holdout:
    """Tested on patients first seen from some day on, and trained only on rows from before it."""
    days = _days(survey)[used]
    first_days = np.full(groups.max() + 1, np.nan)
    np.fmin.at(first_days, groups, days)
    first_seen = np.where(np.isnan(days), np.nan, first_days[groups])
    starts, rows = np.unique(first_seen[~np.isnan(first_seen)], return_counts=True)
    from_each_on = rows[::-1].cumsum()[::-1]
    possible = np.flatnonzero((from_each_on >= _FEWEST_LATEST) & (rows.sum() - from_each_on >= _FEWEST_LATEST))
    if not len(possible):
        raise InputError(
            "wrong_date",
            f"No day in {quote(survey.name)} has {_FEWEST_LATEST} rows before it and {_FEWEST_LATEST} of new patients "
            "from it on, so `date` cannot set the latest patients apart.",
        )
    start = starts[possible[np.abs(from_each_on[possible] - LATEST_SHARE * rows.sum()).argmin()]]
    return Holdout(days < start, {(_EPOCH + timedelta(days=int(start))).isoformat(): first_seen >= start})


def _days(survey: Survey) -> Floats:
    """Since 1970, from dates, years or a spreadsheet's count of days."""
    numbers = {text: scan.under(".") for text, scan in survey.scans.items()}
    are_numbers = bool(numbers) and not survey.other_words
    if are_numbers and survey.are_whole and all(1850 <= year <= 2200 for year in numbers.values()):
        days = {text: float((date(int(year), 1, 1) - _EPOCH).days) for text, year in numbers.items()}
    elif are_numbers and all(10_000 < count < 80_000 for count in numbers.values()):
        days = {text: count // 1 - _EXCEL_DAYS_TO_EPOCH for text, count in numbers.items()}
    elif infer_kind(survey)[0] == "date":
        return freezing.freeze_date(survey, freezing.Notes(survey.name), are_recent=True).read_column(survey.cells)[
            :, 0
        ]
    else:
        raise InputError("wrong_date", f"`date` needs dates or years, and {quote(survey.name)} holds neither.")
    return np.array([days.get(words.fold(text), np.nan) for text in survey.cells.distinct])[survey.cells.codes]
