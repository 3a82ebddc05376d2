"""A regression's forest plot and nomogram."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from app.core.templating import significant
from app.reports.canvas import AMBER, GREY, INK, TEAL, Line, Plot, add_axes, finish, inches_of, named_rows, wrapped
from ml.equation.nomogram import Nomogram, Scale, Tick, round_values
from ml.equation.printed import PrintedContrast

_MOST_CONTRASTS = 60
_RATIO_TICKS = ((0.01, 0.1, 1, 10, 100), (0.05, 0.2, 1, 5, 20), (0.1, 0.25, 0.5, 1, 2, 4, 10), (0.5, 0.7, 1, 1.4, 2))
_RULER = 6.0  # Inches.
_LINE = 0.14


def forest(contrasts: Sequence[PrintedContrast], ratio: str | None) -> Plot:
    """Of very many, the largest."""
    sizes = [abs(np.log(each.value or 1e-300)) if ratio else abs(each.value) for each in contrasts]
    shown = [contrasts[at] for at in sorted(np.argsort(sizes)[-_MOST_CONTRASTS:])]
    measure = (ratio or "difference").capitalize()
    title = f"{measure}s" + (f": the {len(shown)} largest of {len(contrasts)}" if len(shown) < len(contrasts) else "")
    names = [f"{each.variable}: {each.of} vs {each.against}" for each in shown]
    axes, places = named_rows(title, f"{measure}, with its 95% interval", names, 3.4, right=2.1)
    bounded = [(place, each.value, *each.interval) for place, each in zip(places, shown, strict=True) if each.interval]
    heights, values, lows, highs = np.reshape(bounded, (-1, 4)).T
    axes.axvline(1 if ratio else 0, linestyle=":", color=GREY)
    axes.hlines(heights, lows, highs, color=TEAL)
    axes.plot(values, heights, "s", color=TEAL, markersize=4.5)
    if ratio:
        low, high = max(min(*lows, 0.7, 1) / 1.1, 0.005), min(max(*highs, 1.4, 1) * 1.1, 200)
        ticks = _RATIO_TICKS[sum(high / low < span for span in (2000, 100, 6))]
        axes.set_xscale("log")
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.set_xlim(low, high)
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.locator_params("x", nbins=5)
    numbers: list[Line] = []
    for place, each in zip(places, shown, strict=True):
        spelt = (
            "{} ({} to {})".format(*map(significant, (each.value, *each.interval))) if each.interval else "no interval"
        )
        axes.text(1.04, place, spelt, transform=axes.get_yaxis_transform(), va="center")
    for each in contrasts:
        ends = dict(zip(("low", "high"), each.interval or (None, None), strict=True))
        numbers.append(each.model_dump(exclude={"interval"}) | ends)
    return finish(axes, numbers)


@dataclass
class _Sheet:
    """What is to be drawn, in inches from the rulers' left and from the top."""

    depth: float = 0.1
    strokes: list[tuple[tuple[float, float], tuple[float, float]]] = field(default_factory=list)
    labels: list[tuple[float, float, str, str]] = field(default_factory=list)
    names: list[tuple[float, str]] = field(default_factory=list)

    def add(self, scale: Scale, low: float, high: float) -> None:
        def place(points: float) -> float:
            return _RULER * (points - low) / (high - low)

        top, name = self.depth, wrapped(scale.name, 30)
        runs = _runs(scale.ticks) if scale.is_continuous else [sorted(scale.ticks, key=lambda tick: tick.points)]
        for at, run in enumerate(runs):
            marks = [(place(tick.points), wrapped(tick.label, 22), INK) for tick in run]
            gap = [] if at or scale.when_missing is None else [(place(scale.when_missing), "?", AMBER)]
            self._ruler(marks, gap, may_skip=scale.is_continuous)
        self.names.append((top, name))
        self.depth = max(self.depth, top + _LINE * (name.count("\n") + 1)) + 0.16

    def _ruler(self, marks: list[tuple[float, str, str]], gap: list[tuple[float, str, str]], *, may_skip: bool) -> None:
        """Labels that would collide go a line lower, unless they are a number's, whose neighbours say enough."""
        line, taken = self.depth + _LINE / 2, list[tuple[int, float, float]]()
        height = _LINE * max((label.count("\n") + 1 for _, label, _ in marks), default=1)
        self.strokes += [((marks[0][0], line), (marks[-1][0], line))] if marks else []
        for x, label, colour in [*marks[:1], *marks[:0:-1], *gap]:
            left, right = x - inches_of([label]) / 2 - 0.03, x + inches_of([label]) / 2 + 0.03
            blocked = {row for row, start, end in taken if start < right and left < end}
            row = min(set(range(len(blocked) + 1)) - blocked)
            is_shown = not (row and may_skip and colour == INK and (x, label) != marks[-1][:2])
            self.strokes.append(((x, line), (x, line + 0.04 + is_shown * row * height)))
            if is_shown:
                taken.append((row, left, right))
                self.labels.append((x, line + 0.06 + row * height, label, colour))
        self.depth = line + 0.06 + height * (1 + max((row for row, *_ in taken), default=0))


def _runs(ticks: list[Tick]) -> list[list[Tick]]:
    """Each goes one way. A bend that turns back gets a ruler of its own."""
    rises = np.sign(np.diff([tick.points for tick in ticks]).round(6))
    turns = [0, *(np.flatnonzero(rises[1:] * rises[:-1] < 0) + 1).tolist(), len(ticks)]
    return [ticks[start : end + 1] for start, end in pairwise(turns)]


def nomogram(given: Nomogram) -> Plot:
    def ruler(name: str, low: float, high: float) -> Scale:
        marks = [each for each in round_values(low, high, most=12) if low <= each <= high]
        return Scale(name=name, ticks=[Tick(label=f"{each:g}", points=each) for each in marks])

    sheet = _Sheet()
    for scale in (ruler("Points", 0, 100), *given.features):
        sheet.add(scale, 0, 100)
    sheet.depth += 0.15
    for scale in (ruler("Total points", *given.totals), *given.predictions):
        sheet.add(scale, *given.totals)
    axes = _drawn(sheet)
    numbers: list[Line] = []
    for scale in (*given.features, *given.predictions):
        numbers += [{"scale": scale.name, "value": tick.label, "points": tick.points} for tick in scale.ticks]
        if scale.when_missing is not None:
            numbers.append({"scale": scale.name, "value": "?", "points": scale.when_missing})
    return finish(axes, numbers, "Nomogram")


def _drawn(sheet: _Sheet) -> Axes:
    overhang = max(inches_of(label for _, _, label, _ in sheet.labels) / 2, 0.2)
    left = 0.3 + inches_of(name for _, name in sheet.names) + overhang
    size = (left + _RULER + overhang + 0.1, sheet.depth + 0.1)
    axes = add_axes(Figure(size), (0, 0, *size))
    axes.set(xlim=(-left, size[0] - left), ylim=(size[1], 0))
    axes.set_axis_off()
    axes.add_collection(LineCollection(sheet.strokes, color=TEAL, linewidth=0.9))
    for x, y, label, colour in sheet.labels:
        axes.text(x, y, label, ha="center", va="top", fontsize=8, color=colour)
    for y, name in sheet.names:
        axes.text(0.1 - left, y, name, va="top")
    return axes
