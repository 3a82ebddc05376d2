"""Plots, as SVG images that can be put inside a page. Text stays text, so a browser sets it in any script."""

import base64
import io
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from app.reports.evidence import Evidence
from ml.evaluation.importance import Importance
from ml.outcomes.performance import ClassPerformance, Curve, Curves
from ml.types import Floats

TEAL, AMBER, GREY = "#0f6b72", "#b8651b", "#8a949a"
_QUARTERS = (0, 0.25, 0.5, 0.75, 1)

matplotlib.rcParams.update(
    {
        "svg.fonttype": "none",
        "svg.hashsalt": "maxminus",
        "text.parse_math": False,  # A column may be named $x$.
        "font.size": 9,
        "axes.titlesize": 10,
        "axes.titlelocation": "left",
        "axes.titleweight": "bold",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": GREY,
        "legend.frameon": False,
        "legend.fontsize": 8,
    }
)


@dataclass(frozen=True)
class Plot:
    title: str
    source: str  # A data address.


@dataclass(frozen=True)
class Plots:
    by_class: dict[str, list[Plot]]
    importance: Plot
    learning: Plot | None
    forest: Plot | None


def plot_classes(classes: Sequence[ClassPerformance], rows: int) -> dict[str, list[Plot]]:
    panels = _ClassPanels()
    return {each.name: panels.draw(each.curves, each.rows / rows) for each in classes if each.curves}


def plot_evidence(evidence: Evidence, classes: Sequence[ClassPerformance]) -> Plots:
    by_class = plot_classes(classes, evidence.performance.rows)
    histories = [each for each in evidence.record.learning_curves if each.training_loss]
    learning = learning_curves([each.validation_loss for each in histories], [each.training_loss for each in histories])
    importance = _importance(evidence.record.importance[:15])
    return Plots(
        by_class, importance, learning if histories else None, _forest(evidence) if evidence.held_out else None
    )


def learning_curves(validation: Sequence[Sequence[float]], training: Sequence[Sequence[float]] = ()) -> Plot:
    axes = _axes("Learning curves, one for each fold", "Epoch", "Log loss", size=(5.4, 3.2))
    for curves, colour, label in ((training, GREY, "Training rows"), (validation, TEAL, "Inner split")):
        for fold, curve in enumerate(filter(None, curves)):
            axes.plot(range(1, len(curve) + 1), curve, color=colour, linewidth=1.1, label=None if fold else label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if any(validation) and training:
        axes.legend()
    return _finish(axes)


def missing_map(names: Sequence[str], shares: Floats, rows: int) -> Plot:
    """`shares` is (columns, bands of rows)."""
    axes = _axes("Where values are missing", "Row", "", size=(10, 1.1 + 0.2 * len(names)), left=1.9)
    extent = (1, rows + 1, len(names) - 0.5, -0.5)
    axes.imshow(shares, cmap="Oranges", vmin=0, vmax=1.3, aspect="auto", interpolation="none", extent=extent)
    axes.set_yticks(range(len(names)), list(map(_short, names)))
    return _finish(axes)


class _ClassPanels:
    """One set of axes serves every class, since making axes takes longer than drawing on them."""

    def __init__(self) -> None:
        self.roc = _axes("ROC curve", "1 − specificity", "Sensitivity", unit=True)
        self.precision = _axes("Precision and recall", "Sensitivity", "Positive predictive value", unit=True)
        self.calibration = _axes("Calibration", "Predicted risk", "Observed share", unit=True)
        self.decision = _axes("Decision curve", "Risk threshold", "Net benefit")
        self.risks = _axes("Risks by outcome", "Predicted risk", "Share of rows")
        for axes in (self.decision, self.risks):
            axes.set(xlim=(0, 1), xticks=_QUARTERS)
            axes.yaxis.set_major_locator(MaxNLocator(4))

    def draw(self, curves: Curves, prevalence: float) -> list[Plot]:
        self.roc.plot([0, 1], [0, 1], ":", color=GREY)
        _band(self.roc, curves.roc)

        self.precision.plot([0, 1], [prevalence] * 2, ":", color=GREY)
        _band(self.precision, curves.precision_recall)

        points = curves.calibration
        self.calibration.plot([0, 1], [0, 1], ":", color=GREY)
        self.calibration.vlines(points.x, points.low, points.high, color=TEAL, alpha=0.5)
        self.calibration.plot(points.x, points.y, "o-", color=TEAL, markersize=3.5, linewidth=1)

        benefit = curves.net_benefit
        _band(self.decision, benefit, "Model")
        self.decision.plot(benefit.x, curves.net_benefit_of_treating_all, "--", color=AMBER, label="Treat all")
        self.decision.plot([0, 1], [0, 0], ":", color=GREY, label="Treat none")
        self.decision.set_ylim(-0.15 * prevalence, 1.45 * prevalence)

        others, own = (np.divide(each, sum(each)) for each in (curves.risks_without_outcome, curves.risks_with_outcome))
        edges = np.linspace(0, 1, len(own) + 1)
        for shares, colour, label in ((others, GREY, "Others"), (own, TEAL, "This class")):
            self.risks.stairs(shares, edges, fill=True, color=colour, alpha=0.55, label=label)
        self.risks.set_ylim(0, 1.05 * max(*others, *own))

        if self.decision.get_legend() is None:
            self.decision.legend(loc="upper right")
            self.risks.legend(loc="upper center")
        panels = (self.roc, self.precision, self.calibration, self.decision, self.risks)
        plots = list(map(_finish, panels))
        for axes in panels:
            for artist in (*axes.lines, *axes.collections, *axes.patches):
                artist.remove()
        return plots


def _forest(evidence: Evidence) -> Plot:
    """Each site's AUROC beside that of all rows mixed, and its calibration intercept if there is an event."""
    names, lines = zip(*evidence.held_out, strict=True)
    height = 1.1 + 0.26 * len(names)
    ranking = _axes("With each left out of training", "AUROC", "", size=(9, height), left=1.9)
    ranking.set_position((1.9 / 9, 0.5 / height, 3.2 / 9, 1 - 0.85 / height))
    mixed = evidence.performance.metrics["auroc"]
    ranking.axvspan(mixed.low, mixed.high, color=GREY, alpha=0.2, linewidth=0)
    ranking.axvline(mixed.value, linestyle=":", color=GREY)
    ranking.set_xlabel("AUROC (grey: all rows mixed)")
    panels = {"auroc": ranking}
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
    ranking.set_yticks(range(len(names)), list(map(_short, names)))
    return _finish(ranking)


def _importance(ranked: Sequence[Importance]) -> Plot:
    size = (5.4, max(1.1 + 0.2 * len(ranked), 2))
    axes = _axes("What the model relies on", "Rise in log loss when shuffled", "", size=size, left=1.9)
    rises, places = [each.log_loss_rise for each in ranked], range(len(ranked))
    axes.barh(places, [rise.value for rise in rises], color=TEAL, alpha=0.75)
    axes.hlines(places, [rise.low for rise in rises], [rise.high for rise in rises], color="#22303a", linewidth=1)
    axes.set_yticks(places, [_short(each.feature) for each in ranked])
    axes.invert_yaxis()
    return _finish(axes)


def _axes(
    title: str, x: str, y: str, *, size: tuple[float, float] = (3.1, 2.9), left: float = 0.62, unit: bool = False
) -> Axes:
    # Margins in inches. An automatic layout would take longer than the drawing.
    width, height = size
    axes = Figure(size).add_axes((left / width, 0.5 / height, 1 - (left + 0.15) / width, 1 - 0.85 / height))
    axes.set_title(title, y=1)
    axes.set(xlabel=x, ylabel=y)
    # Placed by hand, or matplotlib would measure every tick's label to place them.
    axes.xaxis.set_label_coords(0.5, -0.3 / (height - 0.85))
    axes.yaxis.set_label_coords(-0.43 / (width - left - 0.15), 0.5)
    if unit:
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xticks=_QUARTERS, yticks=_QUARTERS)
    return axes


def _band(axes: Axes, curve: Curve, label: str | None = None) -> None:
    axes.fill_between(curve.x, curve.low, curve.high, color=TEAL, alpha=0.18, linewidth=0)
    axes.plot(curve.x, curve.y, color=TEAL, label=label)


def _short(name: str) -> str:
    printable = "".join(character if character.isprintable() else " " for character in name)
    most = 26 if printable.isascii() else 14
    return printable if len(printable) <= most else printable[: most - 1] + "…"


def _finish(axes: Axes) -> Plot:
    image = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The reader's browser has the fonts that this machine lacks.
        FigureCanvasSVG(axes.figure).print_svg(  # type: ignore[no-untyped-call]
            image, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    return Plot(axes.get_title("left"), "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode())
