"""When a patient is too unlike the training rows for a label to mean anything."""

from functools import cached_property

import numpy as np

from ml.cohort.schema import Schema
from ml.messages import Notice, quote
from ml.types import Floats, Frozen

_RANGES_BEYOND = 2
_TIMES_BELOW = 5  # A value in too large a unit is never far below the range in absolute terms.
_LEARNT_FROM_ROWS = 10


class Envelope(Frozen):
    """What the model will answer for."""

    bounds: list[tuple[float, float] | None]
    """For each variable that is a number."""
    learnt_codes: list[tuple[int, float]] = []
    """A variable's position and a value outside its bounds, which training saw often enough to learn."""
    most_missing: int | None = None
    """Of a model stored in format 1, which counts gaps and does not weigh them."""

    @cached_property
    def _limits(self) -> Floats:
        return np.array([bounds or (-np.inf, np.inf) for bounds in self.bounds]).T

    def reasons(self, schema: Schema, values: Floats) -> dict[int, Notice]:
        """For each row that is abstained on, why."""
        reasons = {}
        if self.most_missing is not None:
            missing = np.isnan(values).sum(axis=1)
            for row in np.flatnonzero(missing > self.most_missing).tolist():
                message = (
                    f"{missing[row]} of {len(self.bounds)} features are missing, and this version gives no label "
                    f"with more than {self.most_missing}."
                )
                reasons[row] = Notice(code="too_much_missing", message=message)
        for row, position in np.argwhere((values < self._limits[0]) | (values > self._limits[1])).tolist():
            variable = schema.variables[position]
            if (position, values[row, position]) in self.learnt_codes:
                continue
            low, high = variable.usual_range
            message = (
                f"{quote(variable.name)} is {values[row, position]:g}, far outside the {low:g} to {high:g} that was "
                "usual in training. Check the value and its unit."
            )
            reasons[row] = Notice(code="far_out_of_range", column=variable.column, message=message)
        return reasons


def fit_envelope(schema: Schema, values: Floats) -> Envelope:
    numbers = {at: each for at, each in enumerate(schema.variables) if each.kind == "number"}
    return Envelope(
        bounds=[_bounds(*numbers[at].usual_range) if at in numbers else None for at in range(len(schema.variables))],
        learnt_codes=[
            (at, value)
            for at, variable in numbers.items()
            for value in variable.suspects
            if (values[:, at] == value).sum() >= _LEARNT_FROM_ROWS
        ],
    )


def _bounds(least: float, most: float) -> tuple[float, float]:
    margin = _RANGES_BEYOND * ((most - least) or abs(most) or 1)
    low = least - margin
    # A count whose least was 1 may well be 0.
    return max(low, least / _TIMES_BELOW) if least > 1 else low, most + margin
