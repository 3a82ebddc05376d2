"""A regression on its own. It is served in double precision, so that its printed equation gives the same numbers."""

import numpy as np
import onnx
from onnx import parser

from ml.equation.fitted import MOST_PARAMETERS
from ml.equation.points import fit_scores
from ml.equation.printed import Regression
from ml.equation.terms import spans_of
from ml.learners import problems
from ml.learners.base import Learner
from ml.learners.estimation import UNPENALISED, Estimation, Settings
from ml.learners.fold import Fold, Member
from ml.outcomes.families.normal import Normal
from ml.pace import Pace
from ml.preprocessing.encoding import Channel, encoder_of
from ml.types import Floats

_GRAPH = parser.parse_graph("""
equation (double[rows, channels] x) => (double[rows, classes] logits) {
    raised = Pow (x, power)
    logits = Gemm (raised, weight, bias)
}""")


class EquationLearner(Learner):
    cost = 0.1

    def fit(self, fold: Fold, queries: Floats, pace: Pace) -> Member:
        penalty = None if self.options.shrinkage else UNPENALISED
        estimation = Estimation(fold, Settings(penalty, self.options.splines, self.rows, fold.is_final), pace)
        fitted, scores = estimation.fit()
        weight, bias = fitted.weights @ fitted.form.spread, np.array(fitted.bias) - fold.prior_shift
        if isinstance(fold.schema.outcome.family, Normal):  # A second model, for the width of the intervals.
            sizes = problems.least_squares(Normal.spread_targets(fold.targets(fold.rows) - scores[:, 0]))
            spread = estimation.in_own_units(estimation.ridge.tuned(sizes))
            weight[:, 1:], bias[1:] = spread

        variables, filled = fold.schema.variables, fold.imputer.fill(queries, float)
        channels, powers, weights = [Channel(0)], [1], [np.zeros((1, len(bias)))]  # A graph needs one at least.
        logits = np.tile(bias, (len(queries), 1))
        for treatment, span in zip(fitted.treatments, spans_of(fitted.treatments), strict=True):
            own, own_powers, sums = treatment.channels(len(variables))
            channels, powers = channels + own, powers + own_powers
            weights.append(sums @ weight[span])
            logits += treatment.of_rows(filled) @ weight[span]
        by_points = fit_scores(fitted, variables, fold.rows.values) if fitted.weights.size <= MOST_PARAMETERS else []
        return Member(
            encoder_of(channels, float),
            {"power": np.array(powers, float), "weight": np.vstack(weights), "bias": bias},
            logits,
            estimation.ridge.history,
            regression=Regression(fitted=fitted, scores=by_points),
        )

    def graph(self) -> onnx.GraphProto:
        return _GRAPH
