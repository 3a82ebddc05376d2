"""The regression in a blend: ridge on clipped standard scores, its penalty chosen inside the fold."""

import numpy as np
import onnx
from onnx import parser

from ml.learners import problems
from ml.learners.base import Learner
from ml.learners.fold import Fold, Member
from ml.learners.ridge import Line, Problem, Ridge
from ml.outcomes.families.chances import Chances
from ml.outcomes.families.hazards import Hazards
from ml.outcomes.families.normal import Normal
from ml.pace import Pace
from ml.preprocessing.encoding import fit_encoder
from ml.types import Floats

_GRAPH = parser.parse_graph("""
regression (float[rows, channels] x) => (float[rows, classes] logits) {
    logits = Gemm (x, weight, bias)
}""")


class RegressionLearner(Learner):
    cost = 0.1

    def fit(self, fold: Fold, queries: Floats, pace: Pace) -> Member:
        encoder = fit_encoder(fold.schema.variables, fold.rows.values, fold.kept)
        ridge = Ridge(fold, encoder(fold.imputer.fill(fold.rows.values)), pace)
        line = Line(*(each.astype(np.float32) for each in _line(fold, ridge)))
        return Member(encoder, line._asdict(), line(encoder(fold.imputer.fill(queries))), ridge.history)

    def graph(self) -> onnx.GraphProto:
        return _GRAPH


def _line(fold: Fold, ridge: Ridge) -> Line:
    def solved(problem: Problem) -> Line:
        return ridge.tuned(problem).spread(problem.parallel)

    family, targets = fold.schema.outcome.family, fold.targets(fold.rows)
    match family:
        case Chances():
            return solved(problems.yes_or_no(family, targets))
        case Hazards():
            by_cause = [solved(problems.cox(fold.rows.labels, cause + 1)).weight for cause in range(family.causes)]
            weight = np.repeat(np.hstack(by_cause), family.intervals, axis=1)
            return Line(weight, family.baseline(ridge.x @ weight, targets))
        case Normal():
            mean = solved(problems.least_squares(targets))
            spread = solved(problems.least_squares(Normal.spread_targets(targets - mean(ridge.x)[:, 0])))
            return Line(np.hstack([mean.weight, spread.weight]), np.append(mean.bias, spread.bias))
        case _:  # Two classes need one effect, on the second's odds.
            return solved(problems.multinomial(targets, np.eye(family.width)[int(family.width == 2) :]))
