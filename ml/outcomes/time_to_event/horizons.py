"""The times at which risks are given, and the grid of intervals that the learners work on."""

import numpy as np

from ml.messages import InputError
from ml.metrics.follow_up import CENSORED, EVENT, FollowUp
from ml.outcomes.spec import TimeUnit

FEWEST_FOLLOWED = 10  # Patients still at risk at a horizon.
FEWEST_EVENTS = 10  # By the last horizon.
_FEWEST_EARLY_EVENTS = 5
_INTERVALS = 8
_EVENTS_TO_AN_INTERVAL = 12
_ROUND: dict[TimeUnit | None, list[float]] = {
    "hours": [1, 2, 6, 12, 24, 48, 72, 168, 720],
    "days": [1, 3, 7, 14, 30, 90, 180, 365, 730, 1096, 1826, 3652, 5479, 7305],
    "weeks": [1, 2, 4, 12, 26, 52, 104, 156, 260, 520],
    "months": [1, 3, 6, 12, 24, 36, 60, 120, 180, 240],
    "years": [0.25, 0.5, 1, 2, 3, 5, 10, 15, 20, 30],
}
_ANY_ROUND = [float(f"{digit}e{power}") for power in range(-3, 10) for digit in (1, 2, 5)]


def spelt(time: float, unit: TimeUnit | None) -> str:
    if unit is None:
        return f"time {time:,g}"
    return f"{time:,g} {unit.removesuffix('s') if time == 1 else unit}"


def usual_horizons(follow_up: FollowUp, unit: TimeUnit | None) -> list[float]:
    """The last round time that is well followed, and those by which about a third and two thirds of its events came."""
    at_least = max(FEWEST_FOLLOWED, len(follow_up.times) / 10)
    events = {
        time: int(follow_up.cases(time).sum())
        for time in _ROUND.get(unit, _ANY_ROUND)
        if follow_up.at_risk(time) >= at_least and follow_up.chance_of_being_followed(time) >= 0.3
    }
    usable = [time for time in events if events[time] >= FEWEST_EVENTS]
    if not usable:
        raise InputError(
            "too_few_events",
            f"It takes {FEWEST_EVENTS} events by a time to which enough patients are still followed. There are "
            f"{(follow_up.status == EVENT).sum():,} in all. Check `event`, or set `horizons`.",
        )
    wanted = (share * events[usable[-1]] for share in (1 / 3, 2 / 3))
    return sorted({usable[-1], *(min(usable, key=lambda time: abs(events[time] - count)) for count in wanted)})


def check_horizons(follow_up: FollowUp, horizons: list[float], unit: TimeUnit | None) -> None:
    if (followed := follow_up.at_risk(horizons[-1])) < FEWEST_FOLLOWED:
        longest = np.sort(follow_up.times)[-FEWEST_FOLLOWED:][0]
        raise InputError(
            "horizon_past_follow_up",
            f"{followed} patients were followed to {spelt(horizons[-1], unit)}, and a horizon needs {FEWEST_FOLLOWED}. "
            f"The latest that has them is {spelt(longest, unit)}. Check the horizons, and that they are in the "
            "unit of the times.",
        )
    for horizon, fewest in ((horizons[-1], FEWEST_EVENTS), (horizons[0], _FEWEST_EARLY_EVENTS)):
        if (events := int(follow_up.cases(horizon).sum())) < fewest:
            raise InputError(
                "too_few_events",
                f"{events} patients had the event by {spelt(horizon, unit)}, and that horizon needs {fewest}. Choose "
                "a later one, and check that it is in the unit of the times.",
            )


def grid_for(follow_up: FollowUp, horizons: list[float]) -> list[float]:
    """The horizons, and round times that share the events out evenly. Those past the last horizon also teach."""
    ended = np.sort(follow_up.times[follow_up.status != CENSORED])
    ended = ended[ended <= np.sort(follow_up.times)[-FEWEST_FOLLOWED]]
    count = int(np.clip(len(ended) // _EVENTS_TO_AN_INTERVAL, 2, _INTERVALS))
    edges = list(horizons)
    for time in np.quantile(ended, np.arange(1, count + 1) / count, method="lower").tolist():
        edge = float(f"{time:.2g}")
        between = np.searchsorted(ended, [-1, *edges], "right") - np.searchsorted(ended, edge, "right")
        if np.abs(between).min() > len(ended) / count / 3:
            edges.append(edge)
    return sorted(edges)
