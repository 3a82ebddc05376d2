"""What all plots share. Each becomes an SVG image whose text stays text, so a browser sets it in any script."""

import base64
import io
import warnings
from dataclasses import dataclass

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from ml.outcomes.performance import Curve

TEAL, AMBER, GREY = "#0f6b72", "#b8651b", "#8a949a"
QUARTERS = (0, 0.25, 0.5, 0.75, 1)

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


def new_axes(
    title: str, x: str, y: str, *, size: tuple[float, float] = (3.1, 2.9), left: float = 0.62, unit: bool = False
) -> Axes:
    # Margins in inches. An automatic layout would take longer than the drawing.
    width, height = size
    axes = Figure(size).add_axes((left / width, 0.5 / height, 1 - (left + 0.15) / width, 1 - 0.85 / height))
    axes.set_title(title, y=1)
    axes.set(xlabel=x, ylabel=y)
    # Placed by hand, or matplotlib would measure every tick's label to place them.
    axes.xaxis.set_label_coords(0.5, -0.3 / (height - 0.85))
    axes.yaxis.set_label_coords((0.19 - left) / (width - left - 0.15), 0.5)
    if unit:
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xticks=QUARTERS, yticks=QUARTERS)
    return axes


def band(axes: Axes, curve: Curve, label: str | None = None) -> None:
    axes.fill_between(curve.x, curve.low, curve.high, color=TEAL, alpha=0.18, linewidth=0)
    axes.plot(curve.x, curve.y, color=TEAL, label=label)


def short(name: str) -> str:
    printable = "".join(character if character.isprintable() else " " for character in name)
    most = 26 if printable.isascii() else 14
    return printable if len(printable) <= most else printable[: most - 1] + "…"


def finish(axes: Axes) -> Plot:
    image = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The reader's browser has the fonts that this machine lacks.
        FigureCanvasSVG(axes.figure).print_svg(  # type: ignore[no-untyped-call]
            image, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    return Plot(axes.get_title("left"), "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode())
