"""Ridge regression of the family's own sort, with its penalty chosen by cross-validation inside the fold."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import onnx
from onnx import parser
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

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
                line = _multinomial(search, targets)
        line = Line(line.weight.astype(np.float32), line.bias.astype(np.float32))
        return Member(encoder, line._asdict(), line(encoder(fold.imputer.fill(queries))), search.history)

    def graph(self) -> onnx.GraphProto:
        return _GRAPH


class _Search:
    def __init__(self, fold: Fold, x: Floats, pace: Pace) -> None:
        self.x, self._pace, self.history = x, pace, History()
        parts = assign_parts(fold.rows.strata, fold.rows.groups, 5, fold.seed)
        splits = [parts == part for part in np.unique(parts)[: 1 if len(x) > _MANY_ROWS else None]]
        strata = fold.rows.strata
        self.splits = [held for held in splits if len(np.unique(strata[~held])) == len(np.unique(strata))]

    def choose(self, held_out_loss: Callable[[float], float], inverse_penalties: Floats) -> float:
        best_loss, best = np.inf, 1.0
        for step, each in enumerate(inverse_penalties.tolist() if self.splits else ()):
            loss = held_out_loss(each)
            self._pace.report(step / len(inverse_penalties))
            self.history.hit_time_limit = self._pace.is_overdue
            if loss < best_loss:
                best_loss, best = loss, each
            if loss > best_loss or self.history.hit_time_limit:  # The loss has one trough.
                break
        self.history.settings.setdefault("inverse_penalty", best)
        return best

    def ridge(self, loss_of: Callable[[Flags], Loss], parallel: Floats | None = None) -> Line:
        """`parallel` spreads each effect of a feature over the scores. By default there is one of each."""
        spread = np.eye(1) if parallel is None else parallel
        paths = [(_Path(self.x[~held], loss_of(~held), spread), self.x[held], loss_of(held)) for held in self.splits]
        best = self.choose(lambda each: sum(loss(path.at(each)(x))[0].sum() for path, x, loss in paths), _FOR_OTHERS)
        return _Path(self.x, loss_of(np.ones(len(self.x), bool)), spread).at(best)


class _Path:
    """Fits at one penalty after another, each starting from the last."""

    def __init__(self, x: Floats, loss: Loss, parallel: Floats) -> None:
        self._x, self._loss, self._parallel = x, loss, parallel
        self._weights = x.shape[1] * len(parallel)
        self._fitted = np.zeros(self._weights + parallel.shape[1])

    def at(self, inverse_penalty: float) -> Line:
        def objective(parameters: Floats) -> tuple[float, Floats]:
            effects, bias = self._unpacked(parameters)
            losses, gradient = self._loss((self._x @ effects.astype(np.float32)) @ self._parallel + bias)
            by_effect = self._x.T @ (gradient @ self._parallel.T).astype(np.float32) + effects / inverse_penalty
            penalty = np.square(effects).sum() / inverse_penalty / 2
            return (losses.sum() + penalty) / len(self._x), np.append(by_effect, gradient.sum(axis=0)) / len(self._x)

        settings = {"maxiter": 300, "gtol": 1e-4, "ftol": 1e-8}
        self._fitted = minimize(objective, self._fitted, jac=True, method="L-BFGS-B", options=settings).x
        effects, bias = self._unpacked(self._fitted)
        return Line(effects @ self._parallel, bias)

    def _unpacked(self, parameters: Floats) -> tuple[Floats, Floats]:
        return parameters[: self._weights].reshape(-1, len(self._parallel)), parameters[self._weights :]


def _multinomial(search: _Search, labels: Labels) -> Line:
    x, models = search.x, [LogisticRegression(warm_start=True, max_iter=300) for _ in search.splits]

    def held_out_loss(inverse_penalty: float) -> float:
        loss = 0.0
        for model, held in zip(models, search.splits, strict=True):
            line = _fitted(model.set_params(C=inverse_penalty), x[~held], labels[~held])
            loss -= log_softmax(line(x[held]), axis=1)[np.arange(held.sum()), labels[held]].sum()
        return loss

    return _fitted(LogisticRegression(C=search.choose(held_out_loss, _FOR_CLASSES), max_iter=300), x, labels)


def _fitted(model: LogisticRegression, x: Floats, labels: Labels) -> Line:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # The model is judged on held-out rows as it stands.
        model.fit(x, labels)
    weight, bias = model.coef_.T, model.intercept_
    if weight.shape[1] == 1:  # Two classes have one column, the second's odds.
        weight, bias = np.hstack([np.zeros_like(weight), weight]), np.append(0, bias)
    return Line(weight.astype(np.float32), bias.astype(np.float32))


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
