"""How an outcome's regression is written down."""

from typing import Literal

from ml.types import Frozen


class LinearForm(Frozen):
    """A regression has one linear predictor for each part."""

    parts: list[str]
    spread: list[list[float]]
    """(parts, width): how each predictor moves a learner's scores."""
    ratio: Literal["odds ratio", "hazard ratio"] | None
    scored_parts: int
    """So many of the first parts get a points score. The rest follow the last of those."""
    rule: str
    """From the linear predictors to a prediction."""
    against: str | None = None
    least: float | None = None


class Cut(Frozen):
    of: str
    intercept: float


class Baseline(Frozen):
    """Of a patient whose linear predictor is 0."""

    time: float
    cumulative_hazard: float
    survival: float


class Constants(Frozen):
    intercept: float
    cuts: list[Cut] = []
    """Of grades: each cut's intercept. The first is `intercept`."""
    baseline: list[Baseline] = []
    """Of a time to an event. The horizons are among its times."""
