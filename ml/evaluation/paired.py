"""Two sets of predictions for the same patients, side by side."""

from dataclasses import dataclass

import numpy as np
from pydantic import ConfigDict, Field

from ml.metrics.bootstrap import Estimate, estimate, resamples_for
from ml.metrics.intervals import widened
from ml.outcomes.base import Outcome
from ml.outcomes.performance import Curve, Performance
from ml.outcomes.scored import Scored
from ml.types import Floats, Frozen

_OF_LABELS_CALLED = ("accuracy", "macro_f1")  # They depend on a threshold, which a score does not have.
_RESAMPLES_OF_A_CURVE = 200


@dataclass(frozen=True)
class Side:
    outcome: Outcome
    scored: Scored


class Panel(Frozen):
    calibration: Curve
    roc: Curve | None = None
    net_benefit: Curve | None = None
    net_benefit_of_treating_all: list[float] = []


class Overlay(Frozen):
    name: str
    """The class, cut, label or horizon."""
    model: Panel
    other: Panel


class Differences(Frozen):
    rows: int
    """Those that both have a prediction for."""
    metrics: dict[str, Estimate]
    """The other's."""
    model_metrics: dict[str, Estimate]
    """This model's, on the same rows."""
    difference: dict[str, Estimate]
    """This model's figure minus the other's, with a paired interval."""


class Paired(Differences):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    other: str = Field(alias="with")
    reading: str
    """How the other's predictions were obtained."""
    auroc_difference: Estimate | None
    """For a time, that of the AUC at the last horizon. A number has none."""
    curves: list[Overlay]
    caveats: list[str] = []


def differences(own: Side, other: Side) -> Differences:
    """The two hold the same rows, in the same order."""
    ranking, loss, compared = own.outcome.figures
    names = [name for name in dict.fromkeys((ranking, loss, *compared)) if name not in _OF_LABELS_CALLED]
    ours, theirs = (each.outcome.headline(each.scored) for each in (own, other))

    def figures(weights: Floats) -> dict[tuple[str, str], Floats]:
        first, second, result = ours(weights), theirs(weights), dict[tuple[str, str], Floats]()
        for name in filter(first.__contains__, names):
            result |= {("own", name): first[name], ("other", name): second[name]}
            result["difference", name] = first[name] - second[name]
        return result

    rows = len(own.scored.labels)
    estimates = estimate(figures, own.scored.groups, resamples_for(rows, min(own.outcome.width, 8)))
    defined, widening = [name for name in names if ("difference", name) in estimates], own.scored.widening
    if np.array_equal(own.scored.probabilities, other.scored.probabilities):  # Such as under two thresholds.
        estimates |= {("difference", name): Estimate(value=0, low=0, high=0) for name in defined}
    return Differences(
        rows=rows,
        metrics={name: theirs.mended(name, estimates["other", name]) for name in defined},
        model_metrics={name: ours.mended(name, estimates["own", name]) for name in defined},
        difference={
            name: widened(estimates["difference", name], max(widening, other.scored.widening), least=-float("inf"))
            for name in defined
        },
    )


def pair(own: Side, other: Side, name: str, reading: str) -> Paired:
    found = differences(own, other)
    ours, theirs = (
        _panels(each.outcome.measure(each.scored, resamples=_RESAMPLES_OF_A_CURVE)) for each in (own, other)
    )
    return Paired(
        **dict(found),
        other=name,
        reading=reading,
        auroc_difference=found.difference.get("auroc") or found.difference.get("auc"),
        curves=[Overlay(name=part, model=ours[part], other=theirs[part]) for part in ours if part in theirs],
    )


def _panels(performance: Performance) -> dict[str, Panel]:
    panels = {}
    for each in performance.by_cut or performance.by_class:
        if curves := each.curves:
            smooth = curves.smooth_calibration
            shared = curves.model_dump(include={"roc", "net_benefit", "net_benefit_of_treating_all"})
            panels[each.name] = Panel(calibration=smooth if smooth and smooth.x else curves.calibration, **shared)
    for last in performance.by_horizon[-1:]:
        if last.curves:
            panels[f"by {last.name}"] = Panel(**last.curves.model_dump(include=set(Panel.model_fields)))
    if errors := performance.errors:
        smooth = errors.smooth_calibration
        panels[""] = Panel(calibration=smooth if smooth and smooth.x else errors.calibration)
    return panels
