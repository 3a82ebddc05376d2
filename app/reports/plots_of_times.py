"""The plots of a model of the time to an event."""

import numpy as np
from matplotlib.ticker import MaxNLocator, PercentFormatter

from app.reports.canvas import AMBER, GREY, TEAL, Plot, band, finish, lines_of, new_axes, points_of
from app.reports.plots_of_classes import decision_curve
from ml.outcomes.performance import HorizonCurves, Survival

_COLOURS = ("#3b7dbf", TEAL, AMBER, "#9c2f3f")


def at_horizon(curves: HorizonCurves, horizon: str) -> list[Plot]:
    roc = new_axes("ROC curve", f"1 − specificity, by {horizon}", "Sensitivity", unit=True)
    roc.plot([0, 1], [0, 1], ":", color=GREY)
    band(roc, curves.roc)

    calibration = new_axes("Calibration", f"Predicted risk by {horizon}", "Observed risk", left=0.72)
    top = min(1.15 * max([0.02, *curves.calibration.x, *curves.calibration.y]), 1)
    calibration.plot([0, 1], [0, 1], ":", color=GREY)
    heights = 0.12 * top * np.divide(curves.risks, max(curves.risks))
    calibration.stairs(heights, np.linspace(0, 1, len(heights) + 1), fill=True, color=GREY, alpha=0.35)
    band(calibration, curves.calibration)
    calibration.set(xlim=(0, top), ylim=(0, top))

    decision, benefit = (
        new_axes("Decision curve", f"Threshold of risk by {horizon}", "Net benefit", left=0.72),
        curves.net_benefit,
    )
    benefits = decision_curve(decision, benefit, curves.net_benefit_of_treating_all)
    most = max(*benefit.y, 0.01)
    decision.set(xlim=(0, max(top, 0.2)), ylim=(-0.15 * most, 1.45 * most))
    decision.legend(loc="upper right")
    for axis in (calibration.xaxis, calibration.yaxis, decision.xaxis, decision.yaxis):
        axis.set_major_locator(MaxNLocator(4))
    return [
        finish(roc, lines_of(curves.roc)),
        finish(calibration, lines_of(curves.calibration)),
        finish(decision, benefits),
    ]


def by_risk_group(survival: Survival, unit: str) -> Plot:
    """With the numbers at risk beneath."""
    width, table = 8.0, 0.35 + 0.2 * len(survival.groups)
    height = 3.6 + table
    axes = new_axes("Observed (solid) and predicted (dashed), by risk group", "", "", size=(width, height))
    axes.set_position((1.5 / width, (0.5 + table) / height, 1 - 1.85 / width, 2.75 / height))
    axes.set_ylabel("Had the event")
    axes.yaxis.set_label_coords(-0.1, 0.5)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xticks(survival.ticks, [f"{tick:,.0f}" if tick >= 100 else f"{tick:.3g}" for tick in survival.ticks])
    axes.set_xlim(0, survival.ticks[-1])
    beneath = axes.get_xaxis_transform()
    axes.text(0.5, -0.14, unit.capitalize(), transform=axes.transAxes, ha="center")
    axes.text(-0.23, -0.22, "At risk", transform=axes.transAxes, weight="bold")
    numbers = []
    for line, (group, colour) in enumerate(zip(survival.groups, _COLOURS, strict=False)):
        observed, place = group.observed, -0.295 - 0.073 * line
        axes.fill_between(observed.x, observed.low, observed.high, color=colour, alpha=0.12, linewidth=0, step="post")
        axes.step(observed.x, observed.y, color=colour, where="post")
        axes.plot(*zip((0, 0), *group.predicted, strict=True), "--", color=colour, linewidth=1)
        numbers += lines_of(observed, f"{group.name}, observed")
        numbers += [{"series": f"{group.name}, predicted", "x": x, "y": y} for x, y in group.predicted]
        numbers += points_of(survival.ticks, group.at_risk, f"{group.name}, at risk")
        axes.text(-0.23, place, group.name, transform=axes.transAxes, color=colour)
        for tick, count in zip(survival.ticks, group.at_risk, strict=True):
            axes.text(tick, place, f"{count:,}", transform=beneath, ha="center")
    axes.set_ylim(bottom=0)
    return finish(axes, numbers)
