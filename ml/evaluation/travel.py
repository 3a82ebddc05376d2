"""How a model does at a site that it has not seen, and on patients who came after all that it has seen."""

from pydantic import ConfigDict, Field

from ml.evaluation.subgroups import FEWEST_ROWS
from ml.metrics.bootstrap import Estimate
from ml.outcomes.base import Outcome
from ml.outcomes.performance import ClassPerformance, HorizonPerformance
from ml.outcomes.scored import Scored
from ml.types import Frozen


class HeldOut(Frozen):
    rows: int
    metrics: dict[str, Estimate] = {}
    """The headline figures, with those of the event if there is one."""
    by_class: list[ClassPerformance] = []
    by_horizon: list[HorizonPerformance] = []
    why_no_figures: str | None = None


class SiteFigures(HeldOut):
    site: str


class LatestFigures(HeldOut):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    first_day: str = Field(alias="from")


def measure_held_out(rows: int, scored: Scored | None, outcome: Outcome) -> HeldOut:
    """`scored` is None where no model could be trained without these rows."""
    if scored is None:
        return HeldOut(
            rows=rows, why_no_figures="Without these rows, too few patients of some outcome are left to train on."
        )
    if rows < FEWEST_ROWS:
        return HeldOut(rows=rows, why_no_figures="Too few rows for figures.")
    performance = outcome.measure(scored, with_curves=False)
    of_event = outcome.figures_of_event(performance)
    return HeldOut(
        rows=rows,
        metrics=performance.metrics | of_event,
        by_class=performance.by_class,
        by_horizon=performance.by_horizon,
    )
