"""The plots of a model of a number."""

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from app.reports import canvas
from app.reports.canvas import GREY, TEAL, Plot, band, finish, lines_of, new_axes, points_of
from ml.outcomes.performance import ErrorCurves


def of_errors(curves: ErrorCurves) -> list[Plot]:
    calibration = _panel("Calibration", "Predicted", "Mean observed")
    ends = [min(curves.calibration.x), max(curves.calibration.x)]
    calibration.plot(ends, ends, ":", color=GREY)
    numbers = [canvas.calibration(calibration, curves.calibration, curves.smooth_calibration)]

    residuals = _panel("Errors: median and middle 90%", "Predicted", "Observed − predicted")
    residuals.axhline(0, linestyle=":", color=GREY)
    band(residuals, curves.residuals)

    spread = _panel("How the errors are spread", "Observed − predicted", "Rows")
    spread.stairs(curves.residual_counts, curves.residual_edges, fill=True, color=TEAL, alpha=0.55)

    panels = [calibration, residuals, spread]
    numbers += [lines_of(curves.residuals), points_of(curves.residual_edges, curves.residual_counts, "rows")]
    if curves.coverage:
        panels.append(coverage := _panel("Intervals that held the value", "Width of the interval", "Share"))
        coverage.axhline(0.9, linestyle=":", color=GREY)
        numbers.append(canvas.calibration(coverage, curves.coverage, None))
        coverage.set_ylim(min(0.5, *curves.coverage.low), 1)
    for axes in panels:
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.yaxis.set_major_locator(MaxNLocator(5))
    return list(map(finish, panels, numbers))


def _panel(title: str, x: str, y: str) -> Axes:
    return new_axes(title, x, y, size=(3.4, 2.9), left=0.85)  # Its ticks may have many digits.
