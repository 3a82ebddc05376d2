"""Penalised regression under any likelihood, and the search for its penalty."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

from ml.cohort.splits import assign_parts
from ml.learners.fold import Fold
from ml.learners.history import History
from ml.pace import Pace
from ml.types import Flags, Floats

FOR_CLASSES = np.geomspace(0.003, 100, 10)  # Inverse penalties.
FOR_OTHERS = np.geomspace(1e-4, 100, 19)
_MANY_ROWS = 10_000  # From here on one split chooses as well as five.

Loss = Callable[[Floats], tuple[Floats, Floats]]  # From some rows' scores to their losses and the gradient.


class Line(NamedTuple):
    weight: Floats  # (channels, scores)
    bias: Floats

    def __call__(self, x: Floats) -> Floats:
        return np.asarray(x @ self.weight + self.bias)

    def spread(self, parallel: Floats) -> "Line":
        return Line(self.weight @ parallel, self.bias)


class Problem(NamedTuple):
    loss_of: Callable[[Flags], Loss]
    parallel: Floats = np.eye(1)  # (effects, scores): how each effect of a feature is spread over the scores.
    penalties: Floats = FOR_OTHERS
    first_bias: Floats | None = None


class Ridge:
    """Its lines have a weight for each effect, and are yet to be spread."""

    def __init__(self, fold: Fold, x: Floats, pace: Pace) -> None:
        self._means, self._variances = x.mean(axis=0, dtype=float), x.var(axis=0)
        # Categories make a row mostly zeros, which a large table is faster without.
        is_sparse = len(x) > _MANY_ROWS and np.count_nonzero(x) < x.size / 4
        self.x, self._fold, self._pace, self.history = csr_array(x) if is_sparse else x, fold, pace, History()

    @cached_property
    def _splits(self) -> list[Flags]:
        rows = self._fold.rows
        parts = assign_parts(rows.strata, rows.groups, 5, self._fold.seed)
        splits = [parts == part for part in np.unique(parts)[: 1 if len(rows) > _MANY_ROWS else None]]
        return [held for held in splits if len(np.unique(rows.strata[~held])) == len(np.unique(rows.strata))]

    def tuned(self, problem: Problem) -> Line:
        """Under the penalty that cross-validation prefers."""
        loss_of, parallel, penalties, _ = problem
        fit, start = partial(self._fit, parallel), self._start(problem)
        splits = [(self.x[~held], loss_of(~held), self.x[held], loss_of(held)) for held in self._splits]
        latest, best_loss, best = [start] * len(splits), np.inf, 1.0
        for step, penalty in enumerate(penalties.tolist() if splits else ()):
            latest = [fit(x, loss, penalty, line) for (x, loss, *_), line in zip(splits, latest, strict=True)]
            held_out = sum(
                loss(line.spread(parallel)(x))[0].sum() for (*_, x, loss), line in zip(splits, latest, strict=True)
            )
            self._pace.report(step / len(penalties))
            self.history.hit_time_limit = self._pace.is_overdue
            if held_out < best_loss:
                best_loss, best, start = held_out, penalty, latest[0]
            if held_out > best_loss or self.history.hit_time_limit:  # The loss has one trough.
                break
        self.history.settings.setdefault("inverse_penalty", best)
        return self.fixed(problem, best, start)

    def fixed(self, problem: Problem, inverse_penalty: float, start: Line | None = None) -> Line:
        loss = problem.loss_of(np.ones(self.x.shape[0], bool))
        return self._fit(problem.parallel, self.x, loss, inverse_penalty, start or self._start(problem))

    def _start(self, problem: Problem) -> Line:
        effects, scores = problem.parallel.shape
        bias = np.zeros(scores) if problem.first_bias is None else problem.first_bias
        return Line(np.zeros((len(self._means), effects)), bias)

    def _fit(self, parallel: Floats, x: Floats, loss: Loss, inverse_penalty: float, start: Line) -> Line:
        """The solver sees the channels centred, and scaled by their curvature, which saves most of its steps."""
        rows, weights = x.shape[0], start.weight.size
        scale = (self._variances[:, None] + 4 / (inverse_penalty * rows)) ** -0.5

        def line_of(parameters: Floats) -> Line:
            effects = parameters[:weights].reshape(start.weight.shape) * scale
            return Line(effects, parameters[weights:] - self._means @ effects @ parallel)

        def objective(parameters: Floats) -> tuple[float, Floats]:
            effects, bias = line_of(parameters)
            losses, gradient = loss((x @ effects.astype(np.float32)) @ parallel + bias)
            by_output, by_bias = gradient @ parallel.T, gradient.sum(axis=0)
            by_effect = x.T @ by_output.astype(np.float32) - np.outer(self._means, by_output.sum(axis=0))
            whole = losses.sum() + np.square(effects).sum() / inverse_penalty / 2
            return whole / rows, np.append((by_effect + effects / inverse_penalty) * scale, by_bias) / rows

        first = np.append(start.weight / scale, start.bias + self._means @ start.weight @ parallel)
        settings = {"maxiter": 300, "gtol": 1e-4, "ftol": 1e-8}
        return line_of(minimize(objective, first, jac=True, method="L-BFGS-B", options=settings).x)
