"""Turning filled values into the channels that a learner reads."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from ml.cells.numbers import LARGEST
from ml.columns.outliers import without_suspects
from ml.columns.variable import Variable
from ml.types import Flags, Floats

MOST_CATEGORIES = 64  # The commonest get a channel each. The rest share the code of all zeros.
_STEP = 0.5  # In standard deviations, as a score is.
_CLIP = 4.0  # Standard deviations.

Array = TypeVar("Array", bound=Any)  # A NumPy array or a torch tensor.
Other = TypeVar("Other", bound=Any)


class Channel(NamedTuple):
    """clip((input - offset) × scale, low, high), plus `indicator` where the input equals the offset."""

    source: int
    offset: float = 0.0
    scale: float = 1.0
    low: float = 0.0
    high: float = 0.0
    indicator: float = 0.0


@dataclass(frozen=True)
class Encoder(Generic[Array]):
    """One formula for every channel, so that NumPy, torch and the ONNX graph can all apply it."""

    source: Array
    offset: Array
    scale: Array
    low: Array
    high: Array
    indicator: Array

    def __call__(self, filled: Array) -> Any:
        shifted = filled[:, self.source] - self.offset
        return (shifted * self.scale).clip(self.low, self.high) + (shifted == 0) * self.indicator

    def amplified(self, gains: Floats) -> "Encoder[Any]":
        """With each feature's channels multiplied by its gain."""
        gain = gains[self.source % len(gains)].astype(np.float32)
        return replace(self, **{name: getattr(self, name) * gain for name in ("scale", "low", "high", "indicator")})

    def extended(self, channels: Sequence[Channel]) -> "Encoder[Any]":
        arrays = {
            name: np.append(array, np.array([getattr(each, name) for each in channels], array.dtype))
            for name, array in vars(self).items()
        }
        return Encoder(**arrays)

    def converted(self, convert: Callable[[Array], Other]) -> "Encoder[Other]":
        return Encoder(**{name: convert(array) for name, array in vars(self).items()})


def channel_counts(variables: Sequence[Variable], bins: int) -> list[int]:
    """Each feature's width. It depends on the schema alone, so that every fold's network has one shape."""
    return [
        1 + (min(len(variable.categories), MOST_CATEGORIES) if variable.kind == "category" else 1)
        + (0 if variable.kind in ("boolean", "category") else bins)
        for variable in variables
    ]  # fmt: skip


def fit_encoder(
    variables: Sequence[Variable], values: Floats, kept: Flags, *, bins: int = 0, scaled: bool = True
) -> Encoder[Any]:
    """Each feature's channels, then its missing flag. Those of a feature that is not kept are always zero."""
    channels: list[Channel] = []
    for position, (variable, width) in enumerate(zip(variables, channel_counts(variables, bins), strict=True)):
        seen = values[~np.isnan(values[:, position]), position]
        own: list[Channel] = []
        if kept[position] and len(seen):
            if variable.kind == "category":
                own = _one_hot(position, seen)
            elif variable.kind == "boolean":
                own = [Channel(position, offset=float(seen.mean()), low=-1, high=1)]
            elif scaled:
                own = list(_number(position, seen, bins))
            else:
                own = [Channel(position, low=-LARGEST, high=LARGEST)]
        channels += [*own, *[Channel(position)] * (width - 1 - len(own))]
        channels.append(Channel(len(variables) + position, high=float(kept[position])))
    return encoder_of(channels)


def encoder_of(channels: Sequence[Channel], precision: DTypeLike = np.float32) -> Encoder[Any]:
    source, *numbers = zip(*channels, strict=True)
    return Encoder(np.array(source, np.int64), *(np.array(each, precision) for each in numbers))


def steps_at(cuts: Sequence[tuple[int, float]], count: int, filled: Floats) -> list[Channel]:
    """`count` channels. Each rises at a variable's cut, across the gap between the values on either side of it."""
    channels = []
    for position, cut in cuts[:count]:
        column = filled[:, position].astype(float)
        is_above = column > cut
        if is_above.any() and not is_above.all():
            lower, upper, share = column[~is_above].max(), column[is_above].min(), float(is_above.mean())
            centre = lower + share * (upper - lower)
            channels.append(
                Channel(position, centre, _STEP * _inverse(upper - lower), -_STEP * share, _STEP * (1 - share))
            )
    return channels + [Channel(0)] * (count - len(channels))


def _one_hot(position: int, seen: Floats) -> list[Channel]:
    levels, counts = np.unique(seen, return_counts=True)
    commonest = levels[np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]]
    return [Channel(position, offset=float(level), indicator=1) for level in commonest]


def _number(position: int, seen: Floats, bins: int) -> Iterator[Channel]:
    """A clipped standard score, then a ramp across each quantile bin."""
    usual = without_suspects(seen)
    trimmed = usual.clip(*np.quantile(usual, [0.01, 0.99]))
    spread = next((each.std() for each in (trimmed, usual, seen) if each.max() > each.min()), 1.0)
    yield Channel(position, float(trimmed.mean()), _inverse(spread), -_CLIP, _CLIP)
    if bins:
        # Values far from the rest get a bin of their own, and leave the others' bins as they were.
        apart = [end for end in (seen.min(), seen.max()) if not usual.min() <= end <= usual.max()]
        edges = np.unique([*apart, *np.quantile(usual, np.linspace(0, 1, bins + 1 - len(apart)))])
        height = 1 / bins**0.5  # So that the ramps together weigh less than the score, however many there are.
        for lower, upper in pairwise(edges):
            share = float(((seen - lower) / (upper - lower)).clip(0, 1).mean())  # Centres the ramp.
            centre = lower + share * (upper - lower)
            yield Channel(position, centre, height * _inverse(upper - lower), -height * share, height * (1 - share))


def _inverse(spread: float) -> float:
    return float(1 / max(spread, 1e-30))
