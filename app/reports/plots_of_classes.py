"""The plots of risks: each class's own, and a model's over a rival's."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from app.reports import canvas
from app.reports.canvas import AMBER, GREY, QUARTERS, TEAL, Plot, band, finish, lines_of, new_axes, points_of, wrapped
from ml.evaluation.paired import Overlay
from ml.outcomes.performance import ClassPerformance, Curve, Curves


def of_classes(classes: Sequence[ClassPerformance], rows: int) -> dict[str, list[Plot]]:
    panels = _ClassPanels()
    return {each.name: panels.draw(each.curves, each.rows / rows) for each in classes if each.curves}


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

        self.calibration.plot([0, 1], [0, 1], ":", color=GREY)
        calibrated = canvas.calibration(self.calibration, curves.calibration, curves.smooth_calibration)

        benefits = decision_curve(self.decision, curves.net_benefit, curves.net_benefit_of_treating_all)
        self.decision.set_ylim(-0.15 * prevalence, 1.45 * prevalence)

        others, own = (np.divide(each, sum(each)) for each in (curves.risks_without_outcome, curves.risks_with_outcome))
        edges, spread = np.linspace(0, 1, len(own) + 1), []
        for shares, colour, label in ((others, GREY, "Others"), (own, TEAL, "Those who have it")):
            self.risks.stairs(shares, edges, fill=True, color=colour, alpha=0.55, label=label)
            spread += points_of(edges.round(2), shares, label)
        self.risks.set_ylim(0, 1.05 * max(*others, *own))

        if self.decision.get_legend() is None:
            self.decision.legend(loc="upper right")
            self.risks.legend(loc="upper center")
        panels = (self.roc, self.precision, self.calibration, self.decision, self.risks)
        numbers = (lines_of(curves.roc), lines_of(curves.precision_recall), calibrated, benefits, spread)
        plots = list(map(finish, panels, numbers))
        for axes in panels:
            for artist in (*axes.lines, *axes.collections, *axes.patches):
                artist.remove()
        return plots


def decision_curve(axes: Axes, benefit: Curve, of_treating_all: list[float]) -> list[canvas.Line]:
    """Returns its numbers."""
    band(axes, benefit, "Model")
    axes.plot(benefit.x, of_treating_all, "--", color=GREY, label="Treat all")
    axes.plot([0, 1], [0, 0], ":", color=GREY, label="Treat none")
    return [*lines_of(benefit), *points_of(benefit.x, of_treating_all, "treat all")]


def overlaid(overlay: Overlay, other: str) -> list[Plot]:
    own, theirs, label = overlay.model, overlay.other, " " + wrapped(other, 22)  # A legend skips a leading underscore.

    def both(axes: Axes, first: Curve, second: Curve, corner: Literal["upper left", "lower right"]) -> Plot:
        band(axes, first, "Model")
        band(axes, second, label, AMBER)
        axes.legend(loc=corner)
        return finish(axes, [*lines_of(first), *lines_of(second, other)])

    noun = "risk" if own.roc else "value"
    calibration = new_axes("Calibration", f"Predicted {noun}", f"Observed {noun}", left=0.8)
    predicted = [*own.calibration.x, *theirs.calibration.x] or [0, 1]
    ends = [0 if own.roc else min(predicted), max(predicted)]
    calibration.plot(ends, ends, ":", color=GREY)
    calibration.locator_params(nbins=4)
    calibrated = both(calibration, own.calibration, theirs.calibration, "upper left")
    if not (own.roc and theirs.roc and own.net_benefit and theirs.net_benefit):
        return [calibrated]

    roc = new_axes("ROC curve", "1 − specificity", "Sensitivity", unit=True)
    roc.plot([0, 1], [0, 1], ":", color=GREY)
    decision = new_axes("Decision curve", "Risk threshold", "Net benefit", left=0.72)
    benefits = decision_curve(decision, own.net_benefit, own.net_benefit_of_treating_all)
    band(decision, theirs.net_benefit, label, AMBER)
    most = max(*own.net_benefit.y, *theirs.net_benefit.y, 0.01)
    decision.set(xlim=(0, min(max(1.15 * ends[1], 0.2), 1)), ylim=(-0.15 * most, 1.6 * most))
    decision.locator_params(nbins=4)
    decision.legend(loc="upper right")
    decided = finish(decision, [*benefits, *lines_of(theirs.net_benefit, other)])
    return [both(roc, own.roc, theirs.roc, "lower right"), calibrated, decided]
