"""Times to an event. A score is the log of one cause's hazard, summed over one interval of a grid.

The scores run through the intervals of the first cause, and then of the second. Targets are (rows, 1 + causes,
intervals): the share of each interval that a row came through, and then a 1 where it had each cause's event.
"""

import numpy as np

from ml.outcomes.families.base import Linked
from ml.types import Floats, Labels

LEAST, MOST = -16.0, 3.0
_TREND, _BEND = 0.5, 0.25  # How readily an effect changes over time, beside 1 for its mean.
_FARTHEST = 30.0  # For a prediction, which an equation must match even for an extreme patient.
_LEAST_STEP = 1e-5
_STRAY_EVENTS = 0.1  # So that an interval in which none was seen is not ruled out.


class Hazards(Linked):
    basis: Floats

    def __init__(self, edges: Floats, causes: int) -> None:
        """`edges` are the intervals' ends. The first includes zero, and may be that alone."""
        self.edges, self.causes, self.intervals = edges, causes, len(edges)
        self.width = causes * self.intervals
        place = np.linspace(-1, 1, self.intervals)
        shapes = [np.ones(self.intervals), _TREND * place, _BEND * (2 * place**2 - 1)]
        self.basis = np.kron(np.eye(causes), shapes)

    @property
    def shifts(self) -> Floats:
        return self.basis

    def targets(self, times: Floats, causes: Labels) -> Floats:
        """A cause of 0, or one that is not modelled, is a censoring."""
        starts = np.append(0, self.edges[:-1])
        ends_here = np.searchsorted(self.edges, times)[:, None] == np.arange(self.intervals)
        events = ends_here[:, None] & (causes[:, None, None] == np.arange(1, self.causes + 1)[:, None])
        unseen = ((self.edges - times[:, None]) / np.maximum(self.edges - starts, 1e-12)).clip(0, 1)
        survived = (1 - unseen) * ~events.any(axis=1)
        return np.concatenate([survived[:, None], events], axis=1, dtype=np.float32)

    def starting_scores(self, targets: Labels) -> Floats:
        return self.baseline(np.zeros((len(targets), self.width)), targets)

    def baseline(self, effects: Floats, targets: Labels) -> Floats:
        """(width,): what to add to these scores, for each interval to expect the events that it had."""
        events = targets[:, 1:].sum(axis=0).ravel()
        baseline = np.full(self.width, -3.0) - effects.mean(axis=0)
        is_reached = np.tile(targets.any(axis=(0, 1)), self.causes)
        for _ in range(25):
            expected = events + self.losses(effects + baseline, targets)[1].sum(axis=0)
            step = np.log((events + _STRAY_EVENTS) / (expected.clip(min=0) + 1e-3))
            step *= is_reached
            baseline += step.clip(-2, 2)
            if np.abs(step).max() < 1e-3:
                break
        return np.asarray(baseline)

    def efron(self, effects: Floats, times: Floats, causes: Labels) -> Floats:
        """(width,): the same on the times as they are. Tied events leave the risk set a share at a time."""
        distinct, place = np.unique(times, return_inverse=True)
        has_ended = causes > 0
        ties = np.bincount(place, has_ended).astype(int)
        step = np.repeat(np.arange(len(distinct)), ties)  # One for each event, of any cause.
        gone = (np.arange(len(step)) - (ties.cumsum() - ties)[step]) / ties[step]
        baseline = []
        for cause, own in enumerate(effects[:, :: self.intervals].T, start=1):
            relative = np.exp((own - own.mean()).clip(-50, 50))
            at_risk, ending = (
                np.bincount(place, relative)[::-1].cumsum()[::-1],
                np.bincount(place, relative * has_ended),
            )
            rises = np.bincount(place, causes == cause)[step] / ties[step] / (at_risk[step] - gone * ending[step])
            by_interval = np.bincount(np.searchsorted(self.edges, distinct[step]), rises, self.intervals)
            baseline.append(np.log(by_interval[: self.intervals].clip(min=_LEAST_STEP)) - own.mean())
        return np.concatenate(baseline)

    def natural(self, scores: Floats) -> Floats:
        return np.asarray(np.exp(scores.clip(LEAST, MOST)))

    def link(self, natural: Floats) -> tuple[Floats, Floats]:
        return np.log(natural), 1 / natural

    def losses(self, scores: Floats, targets: Labels) -> tuple[Floats, Floats]:
        hazards = self._by_cause(self.natural(scores))
        whole, survived, events = hazards.sum(axis=1), targets[:, 0], targets[:, 1:]
        losses, by_hazard = (survived * whole).sum(axis=1), survived.astype(float)
        rows, causes, intervals = np.nonzero(events)
        ending = whole[rows, intervals]
        losses[rows] -= np.log(-np.expm1(-ending) * hazards[rows, causes, intervals] / ending)
        by_hazard[rows, intervals] += 1 / ending - 1 / np.expm1(ending)
        return losses, (hazards * by_hazard[:, None] - events).reshape(-1, self.width)

    def incidence(self, scores: Floats) -> Floats:
        """Each cause's risk by the end of each interval, laid out as the scores are."""
        hazards = self._by_cause(np.exp(scores.clip(-_FARTHEST, _FARTHEST)))
        whole = hazards.sum(axis=1, keepdims=True)
        entering = np.exp(-np.insert(whole[..., :-1], 0, 0, axis=2).cumsum(axis=2))
        steps = entering * -np.expm1(-whole) * hazards / whole
        return np.asarray(steps.cumsum(axis=2) * (1 - 1e-12)).reshape(-1, self.width)  # Rounding may not pass 1.

    def scores_of(self, incidence: Floats) -> Floats:
        steps = np.diff(self._by_cause(incidence), axis=2, prepend=0).clip(min=1e-15)
        ending = steps.sum(axis=1, keepdims=True)
        entering = (1 - ending.cumsum(axis=2) + ending).clip(min=1e-15)
        whole = -np.log1p(-(ending / entering).clip(max=1 - 1e-9))
        return np.asarray(np.log(whole * steps / ending)).reshape(-1, self.width)

    def _by_cause(self, values: Floats) -> Floats:
        return values.reshape(-1, self.causes, self.intervals)
