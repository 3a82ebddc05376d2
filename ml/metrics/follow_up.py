"""What happened to patients who were followed for different times, without any model."""

import numpy as np

from ml.types import Flags, Floats, Integers

CENSORED, EVENT, COMPETING = 0, 1, 2


class FollowUp:
    """In a tie, events come before censorings. So a patient last seen on a day is known to be well through it."""

    def __init__(self, times: Floats, status: Integers) -> None:
        self.times, self.status = times, status
        self._steps, self._place = np.unique(times, return_inverse=True)
        leaving = np.bincount(self._place)
        self._later = len(times) - leaving.cumsum()
        censored = np.bincount(self._place, status == CENSORED)
        self._censoring_hazard = censored / np.maximum(self._later + censored, 1)
        # Kaplan and Meier's chance of still being followed: before each step, and last after them all.
        self._followed = np.append(1, np.cumprod(1 - self._censoring_hazard))
        events = np.bincount(self._place, status == EVENT)
        self._incidence = np.cumsum(events / self._followed[:-1]) / len(times)

    def risk_by(self, horizon: float) -> float:
        """Aalen and Johansen's estimate, which without competing events is one less Kaplan and Meier's."""
        passed = int(np.searchsorted(self._steps, horizon, "right"))
        return float(self._incidence[passed - 1]) if passed else 0.0

    def cases(self, horizon: float) -> Flags:
        return np.asarray((self.status == EVENT) & (self.times <= horizon))

    def at_risk(self, time: float) -> int:
        return int((self.times >= time).sum())

    def chance_of_being_followed(self, times: Floats | float) -> Floats:
        return np.asarray(self._followed[np.searchsorted(self._steps, times)])

    def weights(self, horizon: float) -> Floats:
        """For how many patients each row stands, given that those censored before the horizon count for none."""
        is_known = (self.status != CENSORED) | (self.times >= horizon)
        return np.asarray(is_known / self.chance_of_being_followed(np.minimum(self.times, horizon)))

    def pseudo_values(self, horizon: float) -> Floats:
        """Each row's part in `risk_by`, by the infinitesimal jackknife. Without censoring it is 1 or 0."""
        yet_to_come = len(self.times) * (self.risk_by(horizon) - self._incidence) / np.maximum(self._later, 1)
        yet_to_come[self._steps >= horizon] = 0
        expected = np.append(0, np.cumsum(yet_to_come * self._censoring_hazard))
        is_censored = self.status == CENSORED
        surprise = is_censored * yet_to_come[self._place] - expected[self._place + is_censored]
        return np.asarray(self.weights(horizon) * self.cases(horizon) + surprise)

    @property
    def median(self) -> float | None:
        """By the reverse Kaplan-Meier method. None if over half would have been followed past the last time."""
        reached = np.flatnonzero(self._followed[1:] <= 0.5)
        return float(self._steps[reached[0]]) if len(reached) else None
