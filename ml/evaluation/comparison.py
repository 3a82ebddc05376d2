"""Each member of a blend beside the blend itself, on the same rows."""

from collections.abc import Sequence
from dataclasses import replace

from ml.evaluation.blend import Blend, cross_fitted
from ml.evaluation.bootstrap import Estimate, estimate
from ml.evaluation.figures import Scorer
from ml.evaluation.intervals import Intervals
from ml.evaluation.scored import Decision, Scored
from ml.options import Learner
from ml.types import Floats, Frozen, Integers

_FIGURES = ("auroc", "log_loss", "brier", "accuracy", "macro_f1")


class MemberPerformance(Frozen):
    learner: Learner
    weight: float
    """Its share of the blend."""
    metrics: dict[str, Estimate]
    """Calibrated alone."""
    difference: dict[str, Estimate]
    """The blend's figure minus this member's, with a paired interval."""


class Comparison(Frozen):
    members: list[MemberPerformance]
    simple_model_is_as_good: bool
    verdict: str


def compare(
    decision: Decision, blended: Scored, learners: Sequence[Learner], by_learner: Floats, parts: Integers, blend: Blend
) -> Comparison:
    whole = Scorer(blended, decision).headline
    rows = {
        learner: replace(blended, probabilities=cross_fitted(own[None], blended.labels, parts))
        for learner, own in zip(learners, by_learner, strict=True)
    }
    alone = {learner: Scorer(rows[learner], decision) for learner in learners}
    intervals = {learner: Intervals(alone[learner], rows[learner]) for learner in learners}

    def figures(weights: Floats) -> dict[tuple[str, str, bool], float]:
        together = whole(weights)
        result: dict[tuple[str, str, bool], float] = {}
        for learner, scorer in alone.items():
            own = scorer.headline(weights)
            result |= {(learner, name, False): own[name] for name in _FIGURES}
            result |= {(learner, name, True): together[name] - own[name] for name in _FIGURES}
        return result

    estimates = estimate(figures, blended.groups, len(decision.classes))
    members = [
        MemberPerformance(
            learner=learner,
            weight=weight,
            metrics={name: intervals[learner].mended(name, estimates[learner, name, False]) for name in _FIGURES},
            difference={name: estimates[learner, name, True] for name in _FIGURES},
        )
        for learner, weight in zip(learners, blend.weights, strict=True)
    ]
    gain = estimates["logistic", "log_loss", True]
    return Comparison(members=members, simple_model_is_as_good=gain.high >= 0, verdict=_verdict(gain))


def _verdict(gain: Estimate) -> str:
    figure = (
        f"The blend's log loss minus its own is {gain.value:+.3f} (95% interval {gain.low:+.3f} to {gain.high:+.3f})."
    )
    if gain.high < 0:
        return f"The blend does better than logistic regression on this table. {figure}"
    if gain.low > 0:
        return f"Logistic regression does better on this table, so prefer it (`model: logistic`). {figure}"
    return f"Logistic regression is as good as the blend, as far as this table can tell. {figure}"
