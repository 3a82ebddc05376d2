"""What all plots share. Each becomes an SVG image whose text stays text, so a browser sets it in any script."""

import base64
import io
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from PIL import Image
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from ml.outcomes.performance import Curve

TEAL, AMBER, GREY, INK = "#0f6b72", "#b8651b", "#8a949a", "#22303a"
COLOURS = (TEAL, AMBER, "#3b7dbf", "#9c2f3f", "#6b4fa1", "#5b8a2b", GREY, INK)
QUARTERS = (0, 0.25, 0.5, 0.75, 1)
CHARACTER_INCHES = 0.072

_MOST_LINES = 4
_WIDE_FONTS = re.compile(
    r"NotoSansCJK-Regular|wqy-|SourceHanSans.*Regular|DroidSansFallback|Arial Unicode|Hiragino Sans GB"
)
_CONSOLE = Console()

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


class Medium(NamedTuple):
    has_svg: bool
    dots_an_inch: int | None = None  # Of a PNG.


SCREEN, WORD, FILES = Medium(True), Medium(False, 200), Medium(True, 300)
_medium = ContextVar("medium", default=SCREEN)

Line = Mapping[str, str | float | None]  # Of a plot's numbers.


@dataclass(frozen=True)
class Plot:
    title: str
    svg: bytes
    numbers: Sequence[Line]
    inches: float  # Its width.
    png: bytes | None = None
    lacks_glyphs: bool = False  # In the PNG, for want of a font.

    @property
    def source(self) -> str:
        kind, image = ("png", self.png) if self.png else ("svg+xml", self.svg)
        return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def draw_for(medium: Medium) -> None:
    """From here on. Pixels need a font for Chinese, which matplotlib's own list misses if it was installed later."""
    _medium.set(medium)
    if not medium.dots_an_inch:
        return
    for path in sorted(filter(_WIDE_FONTS.search, font_manager.findSystemFonts()))[:1]:
        font_manager.fontManager.addfont(path)
        matplotlib.rcParams["font.family"] = ["sans-serif", font_manager.get_font(path).family_name]


def new_axes(
    title: str, x: str, y: str, *, size: tuple[float, float] = (3.1, 2.9), left: float = 0.62, unit: bool = False
) -> Axes:
    axes = add_axes(Figure(size), (left, 0.5, size[0] - left - 0.15, size[1] - 0.85))
    axes.set_title(title, y=1)
    axes.set(xlabel=x, ylabel=y)
    axes.yaxis.set_label_coords((0.19 - left) / (size[0] - left - 0.15), 0.5)
    if unit:
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xticks=QUARTERS, yticks=QUARTERS)
    return axes


def add_axes(figure: Figure, box: tuple[float, float, float, float]) -> Axes:
    """Left, bottom, width and height, in inches. An automatic layout would take longer than the drawing."""
    (left, bottom, width, height), (across, up) = box, figure.get_size_inches()
    axes = figure.add_axes((left / across, bottom / up, width / across, height / up))
    # Placed by hand, or matplotlib would measure every tick's label to place them.
    axes.xaxis.set_label_coords(0.5, -0.3 / height)
    axes.yaxis.set_label_coords(-0.45 / width, 0.5)
    return axes


def named_rows(title: str, x: str, names: Sequence[str], width: float, right: float = 0.15) -> tuple[Axes, list[float]]:
    """Axes so wide, with a row for each name from the top down and room for the longest. And the rows' places."""
    labels = list(map(wrapped, names))
    heights = [0.08 + 0.14 * (label.count("\n") + 1) for label in labels]
    places = [sum(heights[:at]) + own / 2 for at, own in enumerate(heights)]
    left, height = 0.3 + inches_of(labels), max(sum(heights), 0.8)
    heading = wrapped(title, int((left + width + right) / 0.095))
    top = 0.2 + 0.17 * (heading.count("\n") + 1)
    axes = add_axes(Figure((left + width + right, height + 0.5 + top)), (left, 0.5, width, height))
    axes.set_title(heading, x=(0.15 - left) / width, y=1)
    axes.set(xlabel=x, ylim=(sum(heights), 0))
    axes.set_yticks(places, labels)
    return axes, places


def wrapped(name: str, width: int = 36) -> str:
    """Past four lines it loses its middle, since long names most often differ at their ends."""
    printable = "".join(character if character.isprintable() else " " for character in name)
    lines = [line.plain.rstrip() for line in Text(printable).wrap(_CONSOLE, width)]
    return "\n".join(lines if len(lines) <= _MOST_LINES else [*lines[:2], "…", lines[-1]])


def inches_of(labels: Iterable[str]) -> float:
    """A capital is wider than the rest."""
    lines = [line for label in labels for line in label.split("\n")]
    return CHARACTER_INCHES * max((cell_len(line) + 0.3 * sum(map(str.isupper, line)) for line in lines), default=0)


def band(axes: Axes, curve: Curve, label: str | None = None, colour: str = TEAL) -> None:
    axes.fill_between(curve.x, curve.low, curve.high, color=colour, alpha=0.18, linewidth=0)
    axes.plot(curve.x, curve.y, color=colour, label=label)


def calibration(axes: Axes, grouped: Curve, smooth: Curve | None) -> list[Line]:
    """Returns its numbers."""
    axes.vlines(grouped.x, grouped.low, grouped.high, color=GREY, linewidth=0.8)
    axes.plot(grouped.x, grouped.y, "o", color=INK, markersize=3)
    if smooth:
        band(axes, smooth)
    return [*lines_of(grouped, "groups"), *(lines_of(smooth, "smooth") if smooth else ())]


def lines_of(curve: Curve, series: str = "model") -> list[Line]:
    points = zip(curve.x, curve.y, curve.low, curve.high, strict=True)
    return [{"series": series, "x": x, "y": y, "low": low, "high": high} for x, y, low, high in points]


def points_of(xs: Iterable[float], ys: Iterable[float], series: str) -> list[Line]:
    return [{"series": series, "x": x, "y": y} for x, y in zip(xs, ys, strict=False)]


def finish(axes: Axes, numbers: Sequence[Line] = (), title: str | None = None) -> Plot:
    figure, svg, png = axes.figure, io.BytesIO(), io.BytesIO()
    assert isinstance(figure, Figure)
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph")  # A reader's browser has the fonts that this machine lacks.
        has_svg, dots = _medium.get()
        if has_svg:
            FigureCanvasSVG(figure).print_svg(  # type: ignore[no-untyped-call]
                svg, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
            )
        if dots:
            figure.set_dpi(dots)
            pixels, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
            image = Image.frombuffer("RGBA", size, pixels).convert("RGB")  # Journals refuse transparency.
            image.save(png, "PNG", dpi=(dots, dots), compress_level=1)
    lacks_glyphs = bool(dots) and any("Glyph" in str(each.message) for each in caught)
    title = title or axes.get_title("left").replace("\n", " ")
    return Plot(title, svg.getvalue(), numbers, figure.get_figwidth(), png.getvalue() or None, lacks_glyphs)
