"""When a patient is too unlike the training rows for a label to mean anything."""

from functools import cached_property

import numpy as np

from ml.cohort.cohort import Schema
from ml.messages import Notice, quote
from ml.schema.features import NumberFeature
from ml.types import Floats, Frozen

_RANGES_BEYOND = 2
_TIMES_BELOW = 5  # A value in too large a unit is never far below the range in absolute terms.
_SHOWN_MISSING = 0.3  # Training hides up to this share of a row's cells.
_MORE_MISSING = 0.2


class Envelope(Frozen):
    """What the model will answer for."""

    bounds: list[tuple[float, float] | None]
    """For each feature that is a number."""
    most_missing: int

    @cached_property
    def _limits(self) -> Floats:
        return np.array([bounds or (-np.inf, np.inf) for bounds in self.bounds]).T

    def reasons(self, schema: Schema, values: Floats) -> dict[int, Notice]:
        """For each row that is abstained on, why."""
        reasons = {}
        missing = np.isnan(values).sum(axis=1)
        for row in np.flatnonzero(missing > self.most_missing).tolist():
            message = (
                f"{missing[row]} of {len(self.bounds)} features are missing, and this model has been shown to cope "
                f"with no more than {self.most_missing}."
            )
            reasons[row] = Notice(code="too_much_missing", message=message)
        for row, position in np.argwhere((values < self._limits[0]) | (values > self._limits[1])).tolist():
            feature = schema.features[position]
            assert isinstance(feature, NumberFeature)
            message = (
                f"{quote(feature.name)} is {values[row, position]:g}, far outside the {feature.min:g} to "
                f"{feature.max:g} seen in training. Check the value and its unit."
            )
            reasons[row] = Notice(code="far_out_of_range", column=feature.name, message=message)
        return reasons


def fit_envelope(schema: Schema, values: Floats) -> Envelope:
    features = len(schema.features)
    shown = max(np.isnan(values).sum(axis=1).max(), _SHOWN_MISSING * features)
    return Envelope(
        bounds=[_bounds(each) if isinstance(each, NumberFeature) else None for each in schema.features],
        most_missing=min(max(int(shown + _MORE_MISSING * features + 1e-9), 1), features),
    )


def _bounds(feature: NumberFeature) -> tuple[float, float]:
    margin = _RANGES_BEYOND * ((feature.max - feature.min) or abs(feature.max) or 1)
    low = feature.min - margin
    # A count whose least was 1 may well be 0.
    return max(low, feature.min / _TIMES_BELOW) if feature.min > 1 else low, feature.max + margin
