"""Ridge regression of the family's own sort, with its penalty chosen by cross-validation inside the fold."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import onnx
from onnx import parser
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import log_softmax

from ml.cohort.splits import assign_parts
from ml.learners.base import Learner
from ml.learners.fold import Fold, Member
from ml.learners.history import History
from ml.metrics.cox import PartialLikelihood
from ml.outcomes.families.chances import Chances
from ml.outcomes.families.hazards import Hazards
from ml.outcomes.families.normal import Mean, Normal
from ml.pace import Pace
from ml.preprocessing.encoding import fit_encoder
from ml.types import Flags, Floats, Labels

_FOR_CLASSES = np.geomspace(0.003, 100, 10)  # Inverse penalties.
_FOR_OTHERS = np.geomspace(1e-4, 100, 19)
_ONE = np.eye(1)
_MANY_ROWS = 10_000  # From here on one split chooses as well as five.

_GRAPH = parser.parse_graph("""
regression (float[rows, channels] x) => (float[rows, classes] logits) {
    logits = Gemm (x, weight, bias)
}""")

Loss = Callable[[Floats], tuple[Floats, Floats]]  # From some rows' scores to their losses and the gradient.


class Line(NamedTuple):
    weight: Floats  # (channels, scores)
    bias: Floats

    def __call__(self, x: Floats) -> Floats:
        return np.asarray(x @ self.weight + self.bias)

    def spread(self, parallel: Floats) -> "Line":
        return Line(self.weight @ parallel, self.bias)


class RegressionLearner(Learner):
    cost = 0.1

    def fit(self, fold: Fold, queries: Floats, pace: Pace) -> Member:
        encoder = fit_encoder(fold.schema.variables, fold.rows.values, fold.kept)
        search = _Search(fold, encoder(fold.imputer.fill(fold.rows.values)), pace)
        family, targets = fold.schema.outcome.family, fold.targets(fold.rows)
        match family:
            case Chances():
                line = search.ridge(lambda rows: partial(family.losses, targets=targets[rows]), family.parallel)
            case Hazards():
                line = _cox(search, family, fold.rows.labels, targets)
            case Normal():
                line = _linear(search, targets)
            case _:
                line = _multinomial(search, targets, family.width)
        line = Line(line.weight.astype(np.float32), line.bias.astype(np.float32))
        return Member(encoder, line._asdict(), line(encoder(fold.imputer.fill(queries))), search.history)

    def graph(self) -> onnx.GraphProto:
        return _GRAPH


class _Search:
    def __init__(self, fold: Fold, x: Floats, pace: Pace) -> None:
        self._means, self._variances = x.mean(axis=0, dtype=float), x.var(axis=0)
        # Categories make a row mostly zeros, which a large table is faster without.
        is_sparse = len(x) > _MANY_ROWS and np.count_nonzero(x) < x.size / 4
        self.x, self._pace, self.history = csr_array(x) if is_sparse else x, pace, History()
        strata = fold.rows.strata
        parts = assign_parts(strata, fold.rows.groups, 5, fold.seed)
        splits = [parts == part for part in np.unique(parts)[: 1 if len(x) > _MANY_ROWS else None]]
        self._splits = [held for held in splits if len(np.unique(strata[~held])) == len(np.unique(strata))]

    def ridge(self, loss_of: Callable[[Flags], Loss], parallel: Floats = _ONE, penalties: Floats = _FOR_OTHERS) -> Line:
        """`parallel` spreads each effect of a feature over the scores."""
        fit = partial(self._fit, parallel)
        splits = [(self.x[~held], loss_of(~held), self.x[held], loss_of(held)) for held in self._splits]
        start = Line(np.zeros((len(self._means), len(parallel))), np.zeros(parallel.shape[1]))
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
        return fit(self.x, loss_of(np.ones(self.x.shape[0], bool)), best, start).spread(parallel)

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


def _multinomial(search: _Search, labels: Labels, classes: int) -> Line:
    def loss_of(rows: Flags) -> Loss:
        observed = np.eye(classes)[:, labels[rows]]

        def loss(scores: Floats) -> tuple[Floats, Floats]:
            logs = log_softmax(scores.T.copy(), axis=0)  # Sums along a short last axis are slow.
            return -(logs * observed).sum(axis=0), (np.exp(logs) - observed).T

        return loss

    # Two classes need one effect, on the second's odds.
    return search.ridge(loss_of, np.eye(classes)[int(classes == 2) :], _FOR_CLASSES)


def _cox(search: _Search, family: Hazards, labels: Labels, targets: Labels) -> Line:
    """One model for each cause, on the times as they are. Only the baseline is on the grid."""

    def loss_of(cause: int, rows: Flags) -> Loss:
        likelihood = PartialLikelihood(labels[rows, 0], labels[rows, 1] == cause)

        def loss(scores: Floats) -> tuple[Floats, Floats]:
            fit = likelihood(scores, np.ones_like(scores))
            return fit.loss, -fit.residuals

        return loss

    by_cause = [search.ridge(partial(loss_of, cause)).weight for cause in range(1, family.causes + 1)]
    weight = np.repeat(np.hstack(by_cause), family.intervals, axis=1)
    return Line(weight, family.baseline(search.x @ weight, targets))


def _linear(search: _Search, targets: Labels) -> Line:
    """One model for the mean, and another for the size of its errors."""

    def least_squares(values: Floats) -> Line:
        return search.ridge(lambda rows: partial(Mean().losses, targets=values[rows]))

    mean = least_squares(targets)
    spread = least_squares(Normal.spread_targets(targets - mean(search.x)[:, 0]))
    return Line(np.hstack([mean.weight, spread.weight]), np.append(mean.bias, spread.bias))
