"""A regression's exact optimum and its covariance, from near it."""

import numpy as np

from ml.learners.ridge import Line, Problem
from ml.types import Floats

_NUDGE = 1e-4
_CLOSE = 1e-6
_MOST_STEPS = 30


def refine(x: Floats, problem: Problem, shifts: Floats, inverse_penalty: float, start: Line) -> tuple[Line, Floats]:
    """And the covariance of its weights, flattened. `shifts` are the ways in which its bias matters: (ways, scores)."""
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
    return line_of(parameters), covariance[:weights, :weights]
