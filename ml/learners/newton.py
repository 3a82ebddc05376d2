"""A regression's exact optimum and its covariance, from near it."""

import numpy as np
from scipy.sparse import csr_array

from ml.learners.ridge import Line, Problem
from ml.metrics.bootstrap import summing
from ml.types import Floats, Integers

_NUDGE = 1e-4
_CLOSE = 1e-6
_MOST_STEPS = 30


def refine(x: Floats, problem: Problem, shifts: Floats, inverse_penalty: float, start: Line) -> tuple[Line, Floats]:
    """And the covariance of its weights, and then of its `shifts`: the ways in which its bias matters."""
    x, weights, parallel = x.astype(float), start.weight.size, problem.parallel
    loss = problem.loss_of(np.ones(x.shape[0], bool))

    def line_of(parameters: Floats) -> Line:
        return Line(parameters[:weights].reshape(start.weight.shape), start.bias + parameters[weights:] @ shifts)

    def objective(parameters: Floats) -> tuple[float, Floats]:
        effects, bias = line_of(parameters)
        losses, by_score = loss(x @ effects @ parallel + bias)
        gradient = np.append(x.T @ (by_score @ parallel.T), shifts @ by_score.sum(axis=0))
        return losses.sum() + penalties @ parameters**2 / 2, gradient + penalties * parameters

    def inverse_curvature(parameters: Floats) -> Floats:
        nudges = _NUDGE * np.eye(len(parameters))
        slopes = np.array([objective(parameters + each)[1] - objective(parameters - each)[1] for each in nudges])
        sizes, directions = np.linalg.eigh((slopes + slopes.T) / (4 * _NUDGE))
        return np.asarray(directions / sizes.clip(min=penalties.min()) @ directions.T)

    penalties = np.append(np.full(weights, 1 / inverse_penalty), np.full(len(shifts), 1e-9))
    parameters, moved = np.append(start.weight, np.zeros(len(shifts))), np.inf
    for _ in range(_MOST_STEPS):
        if moved > 10 * _CLOSE:
            covariance, moved = inverse_curvature(parameters), 0.0
        before, gradient = objective(parameters)
        step = covariance @ gradient
        if np.abs(step).max() < _CLOSE:
            break
        while objective(parameters - step)[0] > before + 1e-9 * abs(before):
            step /= 2
        parameters, moved = parameters - step, moved + np.abs(step).max()
    return line_of(parameters), covariance


def by_patient(x: Floats, problem: Problem, shifts: Floats, line: Line, covariance: Floats, groups: Integers) -> Floats:
    """The sandwich covariance, for patients with several rows. For Cox's model, from the martingale residuals."""
    _, by_score = problem.loss_of(np.ones(x.shape[0], bool))(line.spread(problem.parallel)(x))
    adding, by_effect = (
        summing(np.unique(groups, return_inverse=True)[1], len(np.unique(groups))),
        by_score @ problem.parallel.T,
    )
    means = np.zeros(x.shape[1]) if len(shifts) else x.mean(axis=0)  # Without an intercept, only differences count.
    sums = [csr_array(adding.multiply(own) @ x).toarray() - np.outer(adding @ own, means) for own in by_effect.T]
    scores = np.hstack([np.stack(sums, axis=2).reshape(adding.shape[0], -1), adding @ by_score @ shifts.T])
    return np.asarray(covariance @ scores.T @ scores @ covariance * len(scores) / (len(scores) - 1))
