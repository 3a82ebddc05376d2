"""A model's figures over time."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from app.core.templating import METRIC_NAMES
from app.reports.canvas import GREY, TEAL, Plot, finish, new_axes
from ml.metrics.bootstrap import Estimate
from ml.monitoring.late_outcomes import Month

_IDEAL = {"observed_over_expected": 1, "observed_expected": 1, "calibration_slope": 1, "mean_error": 0}


def by_month(months: Sequence[Month], names: Sequence[str], in_development: dict[str, Estimate]) -> list[Plot]:
    plots = []
    for name in names:
        axes = new_axes(METRIC_NAMES[name], "Month of prediction", "", size=(3.6, 2.6))
        if name in _IDEAL or name in in_development:
            axes.axhline(_IDEAL[name] if name in _IDEAL else in_development[name].value, linestyle=":", color=GREY)
        known = [(at, *dict(each.metrics[name]).values()) for at, each in enumerate(months) if name in each.metrics]
        if known:
            places, values, lows, highs = zip(*known, strict=True)
            axes.vlines(places, lows, highs, color=TEAL, alpha=0.5)
            axes.plot(places, values, "o-", color=TEAL, markersize=3.5, linewidth=1)
            _label(axes, [each.month for each in months])
            plots.append(finish(axes))
    return plots


def _label(axes: Axes, months: list[str]) -> None:
    shown = sorted({0, (len(months) - 1) // 2, len(months) - 1})
    axes.set_xticks(shown, [months[at] for at in shown])
    axes.set_xlim(-0.5 - len(months) / 10, len(months) * 1.1 - 0.5)
