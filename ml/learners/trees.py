"""Boosted trees, by CatBoost."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import onnx
from catboost import Pool

from ml.learners import forests
from ml.learners.base import Learner
from ml.learners.fold import Fold, Member
from ml.learners.forests import Forest
from ml.learners.history import History
from ml.outcomes.families.chances import Chances
from ml.outcomes.families.hazards import Hazards
from ml.outcomes.families.normal import Normal
from ml.pace import Pace
from ml.preprocessing.encoding import fit_encoder
from ml.types import Floats, Integers, Labels

_MOST_COPIES = 3_300
_HIDDEN_SHARE = 0.3
_COPIED_SHARE = 1 / 3
_HIDDEN_WEIGHT = 0.3
_VARIETY = {"random_strength": 5, "rsm": 0.5}  # Noisier splits than CatBoost's own overfit less.
_TRIAL_RATE = 0.25
_MOST_TRIAL_ROWS = 20_000
_PERIODS = 3  # Of follow-up, between which a feature's effect may change.


class Schedule(NamedTuple):
    """A fixed number of rounds leaves every row to train on."""

    rounds: int
    depth: int
    distance: float  # The learning rate times the rounds.


class Grown(NamedTuple):
    forest: Forest
    outputs: Callable[[Floats], Floats]  # By CatBoost itself, which the graph is checked against.


class Scoring(NamedTuple):
    """The scores are the forests' outputs, side by side, @ spread + bias."""

    parts: list[Grown]
    spread: Floats
    bias: Floats


class TreesLearner(Learner):
    cost = 0.5

    def fit(self, fold: Fold, queries: Floats, pace: Pace) -> Member:
        rows, family = fold.rows, fold.schema.outcome.family
        encoder = fit_encoder(fold.schema.variables, rows.values, fold.kept, scaled=False)
        # Light copies with cells hidden teach the trees what to do with a gap where training had none.
        random = np.random.default_rng(fold.seed)
        copies = rows[random.permutation(len(rows))[: min(math.ceil(_COPIED_SHARE * len(rows)), _MOST_COPIES)]]
        hidden = np.where(random.random(copies.values.shape) < _HIDDEN_SHARE, np.nan, copies.values)
        x = encoder(fold.imputer.fill(np.vstack([rows.values, hidden])))
        targets = np.concatenate([fold.targets(rows), fold.targets(copies)])
        grower = _Grower(x, np.repeat([1, _HIDDEN_WEIGHT], [len(rows), len(copies)]), rows.groups, fold.seed, pace)
        match family:
            case _ if not np.ptp(x, axis=0).any():  # CatBoost would refuse to start.
                scoring = Scoring(
                    [_nothing(1)], np.zeros((1, family.width)), family.starting_scores(fold.targets(rows))
                )
            case Chances():
                scoring = _of_chances(grower, family, targets)
            case Hazards():
                scoring = _of_hazards(grower, family, targets)
            case Normal():
                scoring = _of_a_number(grower, targets)
            case _:
                scoring = _of_classes(grower, family.width, targets)
        asked = encoder(fold.imputer.fill(queries))
        scores = np.hstack([part.outputs(asked) for part in scoring.parts]) @ scoring.spread + scoring.bias
        tensors = Forest.side_by_side([part.forest for part in scoring.parts]).tensors(scoring.spread, scoring.bias)
        return Member(encoder, tensors, scores, grower.history)

    def graph(self) -> onnx.GraphProto:
        return forests.GRAPH


@dataclass
class _Grower:
    x: Floats
    weights: Floats
    groups: Integers  # Of the fold's own rows, which come first.
    seed: int
    pace: Pace
    history: History = field(default_factory=History)

    @property
    def rows(self) -> int:
        return len(self.groups)

    def pool(self, targets: Labels, baseline: Floats | None = None) -> Pool:
        return Pool(self.x, targets, weight=self.weights, baseline=baseline)

    def grow(self, loss: str, pool: Pool, schedule: Schedule, **settings: float | str) -> Grown:
        rounds, depth, distance = schedule
        self.history.settings.setdefault("learning_rate", distance / rounds)

        def after_iteration(info: Any) -> bool:
            self.pace.report(info.iteration / rounds)
            self.history.hit_time_limit = self.pace.is_overdue
            return not self.history.hit_time_limit

        own = {"iterations": rounds, "depth": depth, "learning_rate": distance / rounds, "border_count": 254}
        model = forests.booster(self.seed, loss, **own | _VARIETY | settings)
        model.fit(pool, callbacks=[SimpleNamespace(after_iteration=after_iteration)])
        return Grown(Forest.of(model), lambda x: model.predict(x, "RawFormulaVal", thread_count=1).reshape(len(x), -1))


def _nothing(outputs: int) -> Grown:
    return Grown(Forest.empty(outputs), lambda x: np.zeros((len(x), outputs)))


def _schedule(rows: int, classes: int, first_distance: float) -> Schedule:
    is_small = rows < 1_000
    rounds = 250 if classes <= 3 or is_small else 150  # A round costs more with each class.
    # CatBoost's own default rate also rises with the rows.
    distance = first_distance * (rows / 500) ** 0.4 * (0.92 if is_small else 1)
    return Schedule(rounds, 5 if is_small or classes > 3 else 6, min(distance, 50 if rows > 10_000 else 100))


def _of_classes(grower: _Grower, classes: int, labels: Labels) -> Scoring:
    if classes == 2:  # They come as one column, the second's odds.
        grown = grower.grow("Logloss", grower.pool(labels), _schedule(grower.rows, 2, 9))
        return Scoring([grown], np.array([[0.0, 1]]), np.zeros(2))
    grown = grower.grow("MultiClass", grower.pool(labels), _schedule(grower.rows, classes, 45))
    return Scoring([grown], np.eye(classes), np.zeros(classes))


def _of_chances(grower: _Grower, family: Chances, targets: Labels) -> Scoring:
    pool = grower.pool(targets.clip(1e-4, 1 - 1e-4))  # CatBoost refuses a rare label that these rows lack.
    schedule = _schedule(grower.rows, family.width, 18)._replace(depth=4 if family.width > 3 else 5)
    grown = grower.grow("MultiCrossEntropy", pool, schedule, leaf_estimation_iterations=1)
    return Scoring([grown], np.eye(family.width), np.zeros(family.width))


def _of_a_number(grower: _Grower, targets: Labels) -> Scoring:
    if not np.ptp(targets):
        return Scoring([_nothing(2)], np.eye(2), Normal().starting_scores(targets))
    distance = max(5 * (grower.rows / 500) ** 0.3, _distance_needed(grower, targets))
    mean = grower.grow("RMSE", grower.pool(targets), Schedule(250, 6, distance))
    sizes = Normal.spread_targets(targets - mean.outputs(grower.x)[:, 0])
    spread = grower.grow("RMSE", grower.pool(sizes), Schedule(40, 3, 3)) if np.ptp(sizes) else _nothing(1)
    return Scoring([mean, spread], np.eye(2), np.zeros(2))


def _distance_needed(grower: _Grower, targets: Labels) -> float:
    """By a quick trial. A number may be nearly all noise or nearly none, which its rows' count cannot tell."""
    random = np.random.default_rng(grower.seed)
    own = random.permutation(grower.rows)[:_MOST_TRIAL_ROWS]
    held = random.random(grower.groups.max() + 1)[grower.groups[own]] < 0.25
    if not held.any() or not np.ptp(targets[own[~held]]) or not np.ptp(grower.x[own[~held]], axis=0).any():
        return 0.0
    trial = forests.booster(grower.seed, "RMSE", iterations=200, depth=4, learning_rate=_TRIAL_RATE, **_VARIETY)
    trial.fit(grower.x[own[~held]], targets[own[~held]], eval_set=(grower.x[own[held]], targets[own[held]]))
    errors = np.array(trial.evals_result_["validation"]["RMSE"])
    return _TRIAL_RATE * float(np.argmax(errors <= errors.min() * (1 + 0.3 / np.sqrt(held.sum()))))


def _of_hazards(grower: _Grower, family: Hazards, targets: Labels) -> Scoring:
    """For each cause, a Poisson model of each patient's periods at risk, beside the events that all would expect."""
    own = targets[: grower.rows]
    usual = np.tile(family.starting_scores(own), (len(targets), 1))
    events = targets[:, 1:]
    expected = events + family.losses(usual, targets)[1].reshape(events.shape)
    parts, spreads = [], []
    for cause in range(family.causes):
        periods = _periods(own[:, 1 + cause].sum(axis=0), _PERIODS if cause == 0 else 1)
        spreads.append(np.kron(np.eye(family.causes)[cause], np.eye(periods.max() + 1)[periods].T))
        by_period = np.eye(periods.max() + 1)[periods]
        parts.append(_of_periods(grower, events[:, cause] @ by_period, expected[:, cause] @ by_period, cause))
    spread = np.vstack(spreads)
    effects = np.hstack([part.outputs(grower.x[: grower.rows]) for part in parts]) @ spread
    return Scoring(parts, spread, family.baseline(effects, own))


def _periods(events: Floats, most: int) -> Integers:
    """For each interval its period. Those have about as many events each."""
    middles = (events.cumsum() - events / 2) / max(events.sum(), 1)
    return np.unique(np.minimum(middles * most, most - 1).astype(int), return_inverse=True)[1]


def _of_periods(grower: _Grower, events: Floats, expected: Floats, cause: int) -> Grown:
    rows, periods = np.nonzero(expected > 1e-6)
    count, channel = events.shape[1], grower.x.shape[1]
    if not len(rows) or not np.ptp(events[rows, periods]):
        return _nothing(count)
    x = np.column_stack([grower.x[rows], periods]).astype(np.float32)
    pool = Pool(x, events[rows, periods], weight=grower.weights[rows], baseline=np.log(expected[rows, periods]))
    distance = min(9 * (events[: grower.rows].sum() / 200) ** 0.3, 30)
    schedule = Schedule(200 if cause == 0 else 100, 4, distance)
    forest, outputs = grower.grow("Poisson", pool, schedule, leaf_estimation_iterations=1, l2_leaf_reg=1)

    def by_period(x: Floats) -> Floats:
        return np.hstack([outputs(np.column_stack([x, np.full(len(x), at, np.float32)])) for at in range(count)])

    return Grown(forest.for_each(channel, range(count)), by_period)
