"""A version's plots, and a table's map of gaps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator

from app.core.templating import METRIC_NAMES
from app.reports import plots_of_numbers, plots_of_times
from app.reports.canvas import AMBER, GREY, QUARTERS, TEAL, Plot, band, finish, new_axes, short
from app.reports.evidence import Evidence
from ml.evaluation.importance import Importance
from ml.outcomes.performance import ClassPerformance, Curves
from ml.types import Floats


@dataclass(frozen=True)
class Plots:
    by_class: dict[str, list[Plot]]
    importance: Plot
    learning: Plot | None
    forest: Plot | None
    by_horizon: dict[str, list[Plot]]
    by_risk_group: Plot | None
    errors: list[Plot]


def plot_classes(classes: Sequence[ClassPerformance], rows: int) -> dict[str, list[Plot]]:
    panels = _ClassPanels()
    return {each.name: panels.draw(each.curves, each.rows / rows) for each in classes if each.curves}


def plot_evidence(evidence: Evidence, classes: Sequence[ClassPerformance]) -> Plots:
    by_class = plot_classes(classes, evidence.performance.rows)
    histories = [each for each in evidence.record.learning_curves if each.training_loss]
    learning = learning_curves([each.validation_loss for each in histories], [each.training_loss for each in histories])
    importance = _importance(evidence.record.importance[:15])
    performance, unit = evidence.performance, evidence.record.table.outcome.definition.get("unit") or "time"
    return Plots(
        by_class=by_class,
        importance=importance,
        learning=learning if histories else None,
        forest=_forest(evidence) if evidence.held_out else None,
        by_horizon={
            each.name: plots_of_times.at_horizon(each.curves) for each in performance.by_horizon if each.curves
        },
        by_risk_group=plots_of_times.by_risk_group(performance.survival, unit) if performance.survival else None,
        errors=plots_of_numbers.of_errors(performance.errors) if performance.errors else [],
    )


def learning_curves(validation: Sequence[Sequence[float]], training: Sequence[Sequence[float]] = ()) -> Plot:
    axes = new_axes("Learning curves, one for each fold", "Epoch", "Loss", size=(5.4, 3.2))
    for curves, colour, label in ((training, GREY, "Training rows"), (validation, TEAL, "Inner split")):
        for fold, curve in enumerate(filter(None, curves)):
            axes.plot(range(1, len(curve) + 1), curve, color=colour, linewidth=1.1, label=None if fold else label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if any(validation) and training:
        axes.legend()
    return finish(axes)


def missing_map(names: Sequence[str], shares: Floats, rows: int) -> Plot:
    """`shares` is (columns, bands of rows)."""
    axes = new_axes("Where values are missing", "Row", "", size=(10, 1.1 + 0.2 * len(names)), left=1.9)
    extent = (1, rows + 1, len(names) - 0.5, -0.5)
    axes.imshow(shares, cmap="Oranges", vmin=0, vmax=1.3, aspect="auto", interpolation="none", extent=extent)
    axes.set_yticks(range(len(names)), list(map(short, names)))
    return finish(axes)


class _ClassPanels:
    """One set of axes serves every class, since making axes takes longer than drawing on them."""

    def __init__(self) -> None:
        self.roc = new_axes("ROC curve", "1 − specificity", "Sensitivity", unit=True)
        self.precision = new_axes("Precision and recall", "Sensitivity", "Positive predictive value", unit=True)
        self.calibration = new_axes("Calibration", "Predicted risk", "Observed share", unit=True)
        self.decision = new_axes("Decision curve", "Risk threshold", "Net benefit")
        self.risks = new_axes("Risks by outcome", "Predicted risk", "Share of rows")
        for axes in (self.decision, self.risks):
            axes.set(xlim=(0, 1), xticks=QUARTERS)
            axes.yaxis.set_major_locator(MaxNLocator(4))

    def draw(self, curves: Curves, prevalence: float) -> list[Plot]:
        self.roc.plot([0, 1], [0, 1], ":", color=GREY)
        band(self.roc, curves.roc)

        self.precision.plot([0, 1], [prevalence] * 2, ":", color=GREY)
        band(self.precision, curves.precision_recall)

        points = curves.calibration
        self.calibration.plot([0, 1], [0, 1], ":", color=GREY)
        self.calibration.vlines(points.x, points.low, points.high, color=TEAL, alpha=0.5)
        self.calibration.plot(points.x, points.y, "o-", color=TEAL, markersize=3.5, linewidth=1)

        benefit = curves.net_benefit
        band(self.decision, benefit, "Model")
        self.decision.plot(benefit.x, curves.net_benefit_of_treating_all, "--", color=AMBER, label="Treat all")
        self.decision.plot([0, 1], [0, 0], ":", color=GREY, label="Treat none")
        self.decision.set_ylim(-0.15 * prevalence, 1.45 * prevalence)

        others, own = (np.divide(each, sum(each)) for each in (curves.risks_without_outcome, curves.risks_with_outcome))
        edges = np.linspace(0, 1, len(own) + 1)
        for shares, colour, label in ((others, GREY, "Others"), (own, TEAL, "Those who have it")):
            self.risks.stairs(shares, edges, fill=True, color=colour, alpha=0.55, label=label)
        self.risks.set_ylim(0, 1.05 * max(*others, *own))

        if self.decision.get_legend() is None:
            self.decision.legend(loc="upper right")
            self.risks.legend(loc="upper center")
        panels = (self.roc, self.precision, self.calibration, self.decision, self.risks)
        plots = list(map(finish, panels))
        for axes in panels:
            for artist in (*axes.lines, *axes.collections, *axes.patches):
                artist.remove()
        return plots


def _forest(evidence: Evidence) -> Plot:
    """Each site's AUROC beside that of all rows mixed, and its calibration intercept if there is an event."""
    names, lines = zip(*evidence.held_out, strict=True)
    chief = evidence.record.table.outcome.figures.ranking
    height = 1.1 + 0.26 * len(names)
    ranking = new_axes("With each left out of training", "", "", size=(9, height), left=1.9)
    ranking.set_position((1.9 / 9, 0.5 / height, 3.2 / 9, 1 - 0.85 / height))
    mixed = evidence.performance.metrics[chief]
    ranking.axvspan(mixed.low, mixed.high, color=GREY, alpha=0.2, linewidth=0)
    ranking.axvline(mixed.value, linestyle=":", color=GREY)
    ranking.set_xlabel(f"{METRIC_NAMES[chief]} (grey: all rows mixed)")
    panels = {chief: ranking}
    if any("calibration_intercept" in each.metrics for each in lines):
        level = ranking.figure.add_axes((5.6 / 9, 0.5 / height, 3.2 / 9, 1 - 0.85 / height))
        level.axvline(0, linestyle=":", color=GREY)
        level.set(xlabel="Calibration intercept", yticks=[])
        panels["calibration_intercept"] = level
    for name, axes in panels.items():
        for place, each in enumerate(lines):
            if figure := each.metrics.get(name):
                axes.hlines(place, figure.low, figure.high, color=TEAL)
                axes.plot(figure.value, place, "s", color=TEAL, markersize=5)
        axes.set_ylim(len(names) - 0.5, -0.5)
    ranking.set_yticks(range(len(names)), list(map(short, names)))
    return finish(ranking)


def _importance(ranked: Sequence[Importance]) -> Plot:
    size = (5.4, max(1.1 + 0.2 * len(ranked), 2))
    axes = new_axes("What the model relies on", "Rise in log loss when shuffled", "", size=size, left=1.9)
    rises, places = [each.log_loss_rise for each in ranked], range(len(ranked))
    axes.barh(places, [rise.value for rise in rises], color=TEAL, alpha=0.75)
    axes.hlines(places, [rise.low for rise in rises], [rise.high for rise in rises], color="#22303a", linewidth=1)
    axes.set_yticks(places, [short(each.feature) for each in ranked])
    axes.invert_yaxis()
    return finish(axes)
