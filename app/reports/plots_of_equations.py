"""A regression's forest plot and nomogram."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, starmap
from typing import NamedTuple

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


def forest(contrasts: Sequence[PrintedContrast], ratio: str | None, of: str) -> Plot:
    """Of very many, the largest."""
    sizes = [abs(np.log(each.value or 1e-300)) if ratio else abs(each.value) for each in contrasts]
    shown = [contrasts[at] for at in sorted(np.argsort(sizes)[-_MOST_CONTRASTS:])]
    measure = (ratio or "difference").capitalize()
    title = f"{measure}s for {of}" + (
        f": the {len(shown)} largest of {len(contrasts)}" if len(shown) < len(contrasts) else ""
    )
    names = [f"{each.variable}: {each.of} vs {each.against}" for each in shown]
    figures = [_spelt(each, _as_ratio if ratio else significant) for each in shown]
    axes, places = named_rows(title, f"{measure}, with its 95% interval", names, 3.4, right=0.4 + inches_of(figures))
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
    for place, spelt in zip(places, figures, strict=True):
        axes.text(1.04, place, spelt, transform=axes.get_yaxis_transform(), va="center")
    for each in contrasts:
        ends = dict(zip(("low", "high"), each.interval or (None, None), strict=True))
        numbers.append(each.model_dump(exclude={"interval"}) | ends)
    return finish(axes, numbers, f"{measure}s")


def _spelt(contrast: PrintedContrast, spell: Callable[[float], str]) -> str:
    return (
        "{} ({} to {})".format(*map(spell, (contrast.value, *contrast.interval)))
        if contrast.interval
        else "no interval"
    )


def _as_ratio(value: float) -> str:
    return f"{value:.2f}" if 0.1 <= value < 100 else significant(value)


class _Label(NamedTuple):
    x: float
    y: float
    text: str
    side: str = "center"
    colour: str = INK


@dataclass
class _Sheet:
    """What is to be drawn, in inches from the rulers' left and from the top."""

    depth: float = 0.2
    strokes: list[tuple[tuple[float, float], tuple[float, float]]] = field(default_factory=list)
    labels: list[_Label] = field(default_factory=list)
    names: list[tuple[float, str]] = field(default_factory=list)

    def add(self, scale: Scale, low: float, high: float) -> None:
        def place(points: float) -> float:
            return _RULER * (points - low) / (high - low)

        self.depth += _LINE * (scale.when_missing is not None)
        top, name = self.depth, wrapped(scale.name, 30)
        if scale.when_missing is not None:
            self.strokes.append(((place(scale.when_missing), top), (place(scale.when_missing), top - 0.04)))
            self.labels.append(_Label(place(scale.when_missing), top - 0.17, "?", colour=AMBER))
        for run in _runs(scale.ticks) if scale.is_continuous else [scale.ticks]:
            marks = sorted((place(tick.points), wrapped(tick.label, 30)) for tick in run)
            if marks:
                self.strokes.append(((marks[0][0], self.depth), (marks[-1][0], self.depth)))
                if scale.is_continuous:
                    self._numbers(marks)
                else:
                    self._levels(marks)
        self.names.append((top - _LINE / 2, name))
        self.depth = max(self.depth, top + _LINE * (name.count("\n") + 1)) + 0.06

    def _numbers(self, marks: list[tuple[float, str]]) -> None:
        """Both ends are labelled, and between them as many as there is room for."""
        self.strokes += [((x, self.depth), (x, self.depth + 0.04)) for x, _ in marks]
        shown = [marks[0]]
        for mark in marks[1:-1]:
            shown += [mark] * (_have_room(shown[-1], mark) and _have_room(mark, marks[-1]))
        first, last = ("center", "center") if _have_room(marks[0], marks[-1]) else ("right", "left")
        sides = [first, *["center"] * (len(shown) - 1), last]
        for (x, text), side in zip([*shown, *marks[1:][-1:]], sides, strict=False):
            self.labels.append(_Label(x + {"right": -0.03, "left": 0.03}.get(side, 0), self.depth + 0.06, text, side))
        self.depth += 0.1 + _LINE

    def _levels(self, marks: list[tuple[float, str]]) -> None:
        """Where crowded they go down in steps, so that no line crosses a label."""
        is_crowded, line, bottom = not all(starmap(_have_room, pairwise(marks))), self.depth, self.depth
        for x, text in reversed(marks):
            y = bottom if is_crowded else line
            self.strokes.append(((x, line), (x, y + (0.14 if is_crowded else 0.04))))
            self.labels.append(_Label(x + 0.04 * is_crowded, y + 0.06, text, "left" if is_crowded else "center"))
            bottom = max(bottom, y + _LINE * (text.count("\n") + 1))
        self.depth = bottom + 0.1


def _have_room(first: tuple[float, str], second: tuple[float, str]) -> bool:
    return second[0] - first[0] > (inches_of([first[1]]) + inches_of([second[1]])) / 2 + 0.05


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
    reaches = [
        (each.x, inches_of([each.text]), {"left": 0, "center": 0.5, "right": 1}[each.side]) for each in sheet.labels
    ]
    left = 0.3 + inches_of(name for _, name in sheet.names) - min(x - width * share for x, width, share in reaches)
    size = (left + max(_RULER, *(x + width * (1 - share) for x, width, share in reaches)) + 0.1, sheet.depth + 0.1)
    axes = add_axes(Figure(size), (0, 0, *size))
    axes.set(xlim=(-left, size[0] - left), ylim=(size[1], 0))
    axes.set_axis_off()
    axes.add_collection(LineCollection(sheet.strokes, color=TEAL, linewidth=0.9))
    for x, y, label, side, colour in sheet.labels:
        axes.text(x, y, label, ha=side, va="top", fontsize=8, color=colour)
    for y, name in sheet.names:
        axes.text(0.1 - left, y, name, va="top")
    return axes
