"""Which plots a version has. They come in sections, and each section's under headings."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from app.reports import plots_of_classes, plots_of_equations, plots_of_models, plots_of_numbers, plots_of_times
from app.reports.canvas import Medium, Plot, draw_for
from app.reports.evidence import MOST_PLOTTED, Evidence

Headed = dict[str, list[Plot]]
Plots = defaultdict[str, Headed]


class Work(NamedTuple):
    section: str
    cost: float  # In small plots.
    draw: Callable[[], Headed]


def work_for(evidence: Evidence) -> list[Work]:
    of_development = _of_development(evidence) if evidence.is_of_development else ()
    return [*_of_performance(evidence), *_of_comparisons(evidence), *_of_equation(evidence), *of_development]


def _of_performance(evidence: Evidence) -> Iterator[Work]:
    performance, outcome, classes = evidence.performance, evidence.record.table.outcome, evidence.plotted_classes
    for half in filter(None, (classes[: len(classes) // 2], classes[len(classes) // 2 :])):
        yield Work("classes", 2 + 3 * len(half), partial(plots_of_classes.of_classes, half, performance.rows))
    if performance.survival:
        unit = outcome.definition.get("unit") or "time"
        yield _work("risk groups", 3, plots_of_times.by_risk_group, performance.survival, unit)
    for horizon in performance.by_horizon:
        if horizon.curves:
            yield _work("horizons", 3, plots_of_times.at_horizon, horizon.curves, horizon.name, heading=horizon.name)
    if performance.errors:
        yield _work("errors", 4, plots_of_numbers.of_errors, performance.errors)
    if evidence.held_out:
        yield _work("sites", 2, plots_of_models.of_sites, evidence.held_out, performance, outcome.figures.ranking)


def _of_comparisons(evidence: Evidence) -> Iterator[Work]:
    for paired in evidence.comparisons:
        for overlay in paired.curves[:MOST_PLOTTED]:
            heading = f"{paired.other}: {overlay.name}" if overlay.name else paired.other
            yield _work(f"beside {paired.other}", 3, plots_of_classes.overlaid, overlay, paired.other, heading=heading)


def _of_equation(evidence: Evidence) -> Iterator[Work]:
    if (equation := evidence.equation) is None:
        return
    for each in equation.predictors[:MOST_PLOTTED]:
        size = 1 + len(each.contrasts) / 6
        if each.contrasts:
            yield _work(
                "forest",
                size,
                plots_of_equations.forest,
                each.contrasts,
                equation.ratio,
                f"{each.of} against {equation.against}" if equation.against else each.of,
                heading=each.of,
            )
        if each.nomogram:
            yield _work("nomogram", 2 * size, plots_of_equations.nomogram, each.nomogram, heading=each.of)


def _of_development(evidence: Evidence) -> Iterator[Work]:
    record = evidence.record
    yield _work("inside", 2, plots_of_models.of_importance, record.importance[:15])
    if histories := [each for each in record.learning_curves if each.training_loss]:
        losses = [each.validation_loss for each in histories], [each.training_loss for each in histories]
        yield _work("inside", 1, plots_of_models.learning_curves, *losses)
    if record.effects:
        yield _work("effects", len(record.effects), plots_of_models.of_effects, record.effects)
    if record.stability:
        yield _work("stability", 1, plots_of_models.of_stability, record.stability, evidence.predicts_chances)
    if record.by_size:
        chief, chosen = record.table.outcome.figures.ranking, len(record.table.features)
        yield _work("sizes", 1, plots_of_models.by_size, record.by_size, chief, chosen)


def _work(section: str, cost: float, draw: Callable[..., Plot | list[Plot]], *given: object, heading: str = "") -> Work:
    return Work(section, cost, partial(_headed, heading, partial(draw, *given)))


def draw(work: Sequence[Work], medium: Medium) -> list[Headed]:
    draw_for(medium)
    return [each.draw() for each in work]


def _headed(heading: str, draw: Callable[[], Plot | list[Plot]]) -> Headed:
    drawn = draw()
    return {heading: drawn if isinstance(drawn, list) else [drawn]}
