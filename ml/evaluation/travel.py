"""How a model does at a site that it has not seen, and on patients who came after all that it has seen."""

from pydantic import ConfigDict, Field

from ml.evaluation.bootstrap import Estimate
from ml.evaluation.performance import ClassPerformance, measure
from ml.evaluation.scored import Decision, Scored
from ml.evaluation.subgroups import FEWEST_ROWS
from ml.types import Frozen


class HeldOut(Frozen):
    rows: int
    metrics: dict[str, Estimate] = {}
    """The headline figures, with those of the event if there is one."""
    by_class: list[ClassPerformance] = []
    why_no_figures: str | None = None


class SiteFigures(HeldOut):
    site: str


class LatestFigures(HeldOut):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    first_day: str = Field(alias="from")


def measure_held_out(rows: int, scored: Scored | None, decision: Decision) -> HeldOut:
    """`scored` is None where no model could be trained without these rows."""
    if scored is None:
        return HeldOut(rows=rows, why_no_figures="Without these rows, some class has too few patients to train on.")
    if rows < FEWEST_ROWS:
        return HeldOut(rows=rows, why_no_figures="Too few rows for figures.")
    performance = measure(scored, decision, with_curves=False)
    of_event = {} if decision.positive is None else performance.by_class[decision.positive].metrics
    return HeldOut(rows=rows, metrics=performance.metrics | of_event, by_class=performance.by_class)
