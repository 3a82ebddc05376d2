"""Each member of a blend beside the blend itself, on the same rows."""

from collections.abc import Mapping
from dataclasses import replace

from ml.catalogue import LEARNERS, LearnerName
from ml.evaluation.calibration import cross_fitted
from ml.metrics.bootstrap import Estimate, estimate, resamples_for
from ml.outcomes.base import Outcome
from ml.outcomes.blend import Blend
from ml.outcomes.scored import Scored
from ml.types import Floats, Frozen, Integers

_LOSSES = {"log_loss": "log loss", "brier": "Brier score", "rmse": "RMSE"}


class MemberPerformance(Frozen):
    learner: LearnerName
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
    outcome: Outcome, blended: Scored, by_learner: Mapping[LearnerName, Floats], parts: Integers, blend: Blend
) -> Comparison:
    """`by_learner` has each one's scores, in the order of the blend's weights."""
    whole, names = outcome.headline(blended), outcome.figures.compared
    alone = {}
    for learner, own in by_learner.items():
        calibrated = cross_fitted(outcome, own[None], blended.labels, parts)
        alone[learner] = outcome.headline(replace(blended, probabilities=calibrated))

    def figures(weights: Floats) -> dict[tuple[str, str, bool], Floats]:
        together = whole(weights)
        result: dict[tuple[str, str, bool], Floats] = {}
        for learner, headline in alone.items():
            own = headline(weights)
            result |= {(learner, name, False): own[name] for name in names}
            result |= {(learner, name, True): together[name] - own[name] for name in names}
        return result

    estimates = estimate(figures, blended.groups, resamples_for(len(blended.labels), outcome.width))
    members = [
        MemberPerformance(
            learner=learner,
            weight=weight,
            metrics={name: alone[learner].mended(name, estimates[learner, name, False]) for name in names},
            difference={name: estimates[learner, name, True] for name in names},
        )
        for learner, weight in zip(by_learner, blend.weights, strict=True)
    ]
    gain = estimates[outcome.regression, outcome.figures.loss, True]
    return Comparison(members=members, simple_model_is_as_good=gain.high >= 0, verdict=_verdict(outcome, gain))


def _verdict(outcome: Outcome, gain: Estimate) -> str:
    value, low, high = (f"{each:+.3f}" if abs(each) >= 0.001 else f"{each:+.1g}" for each in dict(gain).values())
    figure = f"The blend's {_LOSSES[outcome.figures.loss]} minus its own is {value} (95% interval {low} to {high})."
    regression = LEARNERS[outcome.regression].title
    if gain.high < 0:
        within = regression if regression.startswith("Cox") else regression.lower()
        return f"The blend does better than {within} on this table. {figure}"
    if gain.low > 0:
        return f"{regression} does better on this table, so prefer it (`model: {outcome.regression}`). {figure}"
    return f"{regression} is as good as the blend, as far as this table can tell. {figure}"
