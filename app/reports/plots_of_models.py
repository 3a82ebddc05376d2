"""The plots that a model of any outcome has, and a table's map of gaps."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from app.core.templating import METRIC_NAMES
from app.reports.canvas import (
    COLOURS,
    GREY,
    INK,
    TEAL,
    Line,
    Plot,
    add_axes,
    band,
    finish,
    inches_of,
    lines_of,
    named_rows,
    new_axes,
    points_of,
    wrapped,
)
from ml.evaluation.effects import Effect
from ml.evaluation.importance import Importance
from ml.evaluation.stability import Stability
from ml.evaluation.travel import HeldOut
from ml.outcomes.performance import Curve, Performance
from ml.training.result import Size
from ml.types import Floats

_EFFECTS_ACROSS = 4


def learning_curves(validation: Sequence[Sequence[float]], training: Sequence[Sequence[float]] = ()) -> Plot:
    axes, numbers = new_axes("Learning curves, one for each fold", "Epoch", "Loss", size=(5.4, 3.2)), []
    for curves, colour, label in ((training, GREY, "Training rows"), (validation, TEAL, "Inner split")):
        for fold, curve in enumerate(filter(None, curves)):
            epochs = range(1, len(curve) + 1)
            axes.plot(epochs, curve, color=colour, linewidth=1.1, label=None if fold else label)
            numbers += points_of(epochs, curve, f"{label}, fold {fold + 1}")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if any(validation) and training:
        axes.legend()
    return finish(axes, numbers)


def missing_map(names: Sequence[str], shares: Floats, rows: int) -> Plot:
    """`shares` is (columns, bands of rows)."""
    axes, places = named_rows("Where values are missing", "Row", names, 8)
    for place, own in zip(places, shares, strict=True):
        extent = (1, rows + 1, place + 0.11, place - 0.11)
        axes.imshow(own[None], cmap="Oranges", vmin=0, vmax=1.3, aspect="auto", interpolation="none", extent=extent)
    return finish(axes)


def of_sites(held_out: Sequence[tuple[str, HeldOut]], mixed: Performance, chief: str) -> Plot:
    """Each site's AUROC beside that of all rows mixed, and its calibration intercept if there is an event."""
    names, lines = zip(*held_out, strict=True)
    has_levels = any("calibration_intercept" in each.metrics for each in lines)
    axis = f"{METRIC_NAMES[chief]} (grey: all rows mixed)"
    ranking, places = named_rows("With each left out of training", axis, names, 3.2, right=3.9 if has_levels else 0.2)
    ranking.axvspan(mixed.metrics[chief].low, mixed.metrics[chief].high, color=GREY, alpha=0.2, linewidth=0)
    ranking.axvline(mixed.metrics[chief].value, linestyle=":", color=GREY)
    panels, numbers = {chief: ranking}, list[Line]()
    if has_levels:
        level = ranking.inset_axes((1.15, 0, 1, 1), xlabel="Calibration intercept", yticks=[], ylim=ranking.get_ylim())
        level.axvline(0, linestyle=":", color=GREY)
        panels["calibration_intercept"] = level
    for metric, axes in panels.items():
        for name, place, each in zip(names, places, lines, strict=True):
            if figure := each.metrics.get(metric):
                axes.hlines(place, figure.low, figure.high, color=TEAL)
                axes.plot(figure.value, place, "s", color=TEAL, markersize=5)
                numbers.append({"left_out": name, "figure": metric, **dict(figure)})
    return finish(ranking, numbers)


def of_importance(ranked: Sequence[Importance]) -> Plot:
    names, rises = [each.feature for each in ranked], [each.log_loss_rise for each in ranked]
    axes, places = named_rows("What the model relies on", "Rise in loss when shuffled", names, 3.6)
    axes.barh(places, [rise.value for rise in rises], height=0.17, color=TEAL, alpha=0.75)
    axes.hlines(places, [rise.low for rise in rises], [rise.high for rise in rises], color=INK, linewidth=1)
    axes.locator_params("x", nbins=5)
    return finish(axes, [{"feature": name, **dict(rise)} for name, rise in zip(names, rises, strict=True)])


def of_effects(effects: Sequence[Effect]) -> Plot:
    """On one scale, so that a weak feature looks weak."""
    series = list(effects[0].predictions)[: len(COLOURS)]
    every = np.concatenate([each.predictions[name] for each in effects for name in series])
    margin = 0.08 * np.ptp(every) or 0.01
    titles, key = [wrapped(each.feature, 26) for each in effects], [" " + wrapped(name, 40) for name in series]
    levels = [[wrapped(level, 20) for level in each.levels] if each.values is None else [] for each in effects]
    are_crowded = [len(own) * inches_of(own) > 1.9 for own in levels]
    across = min(len(effects), _EFFECTS_ACROSS)
    bottoms, height = [0.0] * len(effects), 0.0
    for first in reversed(range(0, len(effects), across)):
        row = range(first, min(first + across, len(effects)))
        height += 0.5 + max(0.75 * inches_of(levels[at]) * are_crowded[at] for at in row)
        bottoms[row.start : row.stop] = [height] * len(row)
        height += 1.75 + 0.16 * max(titles[at].count("\n") + 1 for at in row)
    head = 0.15 + 0.17 * -(-len(key) // 3) * max(name.count("\n") + 1 for name in key)
    figure, numbers = Figure((max(0.75 + 2.3 * across, 3.2 * min(len(key), 3)), height + head)), list[Line]()
    for at, effect in enumerate(effects):
        axes = add_axes(figure, (0.8 + 2.3 * (at % across), bottoms[at], 2.0, 1.6))
        axes.set_title(titles[at], y=1, fontsize=9)
        places = effect.values or list(range(len(effect.levels)))
        for name, label, colour in zip(series, key, COLOURS, strict=False):
            axes.plot(places, effect.predictions[name], "-" if effect.values else "o:", color=colour, label=label)
        for name, own in effect.predictions.items():
            pairs = zip(effect.levels, own, strict=True)
            numbers += [{"feature": effect.feature, "series": name, "x": x, "y": y} for x, y in pairs]
        axes.set_ylim(every.min() - margin, every.max() + margin)
        axes.locator_params(nbins=4)
        if at % across:
            axes.set_yticks([])
        if effect.values is None:
            slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if are_crowded[at] else {}
            axes.set_xticks(places, levels[at], **slant)  # type: ignore[arg-type]
            axes.set_xlim(-0.5, len(places) - 0.5)
        elif effect.is_date:
            axes.set_xticks([places[1], places[-2]], [effect.levels[1], effect.levels[-2]])
    figure.legend(*axes.get_legend_handles_labels(), loc="upper left", ncols=3, fontsize=9)
    return finish(axes, numbers, "How a prediction moves with each leading feature")


def of_stability(stability: Stability, are_chances: bool) -> Plot:
    noun = "risk" if are_chances else "value"
    axes = new_axes(
        "If built again", f"This model's {noun}", f"Middle 95% of rebuilt models' {noun}s", size=(4, 3.4), left=0.85
    )
    band(axes, stability.band)
    return finish(axes, lines_of(stability.band))


def by_size(sizes: Sequence[Size], chief: str, chosen: int) -> Plot:
    axes = new_axes("By the number of features", "Features", METRIC_NAMES[chief], size=(4, 3.4), left=0.75)
    curve = Curve.of([each.features for each in sizes], [each.metrics[chief] for each in sizes])
    band(axes, curve)
    axes.plot(curve.x, curve.y, "o", color=TEAL, markersize=3.5)
    axes.axvline(chosen, linestyle=":", color=GREY)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return finish(axes, lines_of(curve))
