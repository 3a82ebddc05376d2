"""Ridge logistic regression, with its penalty chosen by cross-validation inside the fold."""

import warnings

import numpy as np
import onnx
from onnx import parser
from scipy.special import log_softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from ml.cohort.splits import assign_parts
from ml.learners.base import Learner
from ml.learners.fold import Fold, Member
from ml.learners.history import History
from ml.pace import Pace
from ml.preprocessing.encoding import fit_encoder
from ml.types import Floats, Integers

INVERSE_PENALTIES = np.geomspace(0.003, 100, 10)
_MANY_ROWS = 10_000  # From here on one split chooses as well as five.


_GRAPH = parser.parse_graph("""
logistic (float[rows, channels] x) => (float[rows, classes] logits) {
    logits = Gemm (x, weight, bias)
}""")


class LogisticLearner(Learner):
    cost = 0.1

    def fit(self, fold: Fold, queries: Floats, pace: Pace) -> Member:
        rows, classes = fold.rows, fold.schema.outcome.width
        encoder = fit_encoder(fold.schema.variables, rows.values, fold.kept)
        x = encoder(fold.imputer.fill(rows.values))
        parts = assign_parts(rows.strata, rows.groups, 5, fold.seed)
        splits = [parts == part for part in np.unique(parts)[: 1 if len(rows) > _MANY_ROWS else None]]
        splits = [held for held in splits if len(np.unique(rows.labels[~held])) == classes]
        models = [LogisticRegression(warm_start=True, max_iter=300) for _ in splits]

        best_loss, best_c, history = np.inf, 1.0, History()
        for step, c in enumerate(INVERSE_PENALTIES if splits else ()):
            loss = 0.0
            for model, held in zip(models, splits, strict=True):
                weight, bias = _fit(model.set_params(C=c), x[~held], rows.labels[~held])
                loss -= log_softmax(x[held] @ weight + bias, axis=1)[np.arange(held.sum()), rows.labels[held]].sum()
            pace.report(step / len(INVERSE_PENALTIES))
            history.hit_time_limit = pace.is_overdue
            if loss < best_loss:
                best_loss, best_c = loss, float(c)
            if loss > best_loss or history.hit_time_limit:  # The loss has one trough.
                break
        weight, bias = _fit(LogisticRegression(C=best_c, max_iter=300), x, rows.labels)
        history.settings = {"inverse_penalty": best_c}
        logits = encoder(fold.imputer.fill(queries)) @ weight + bias
        return Member(encoder, {"weight": weight, "bias": bias}, logits, history)

    def graph(self) -> onnx.GraphProto:
        return _GRAPH


def _fit(model: LogisticRegression, x: Floats, labels: Integers) -> tuple[Floats, Floats]:
    """Weights of shape (channels, classes), and biases."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # The model is judged on held-out rows as it stands.
        model.fit(x, labels)
    weight, bias = model.coef_.T, model.intercept_
    if weight.shape[1] == 1:  # Two classes have one column, the second's odds.
        weight, bias = np.hstack([np.zeros_like(weight), weight]), np.append(0, bias)
    return weight.astype(np.float32), bias.astype(np.float32)
