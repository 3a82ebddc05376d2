"""Two numbers in one cell, such as 120/80."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal, Self

from ml.cells import numbers, pairs
from ml.columns.features.base import Reader, Reading
from ml.columns.features.number import NumberFeature
from ml.columns.variable import Variable
from ml.messages import quote


class PairFeature(Reader):
    kind: Literal["pair"] = "pair"
    parts: tuple[NumberFeature, NumberFeature]

    @property
    def unit(self) -> str | None:
        return self.parts[0].unit

    @cached_property
    def variables(self) -> list[Variable]:
        return [replace(part.variables[0], column=self.name, part=part.name) for part in self.parts]

    def _read_present(self, folded: str, text: str) -> Reading:
        return self._read_in(None, folded, text)

    def _read_in(self, unit: str | None, folded: str, text: str) -> Reading:
        texts = pairs.split(folded)
        if texts is None and self.parts[1].min == self.parts[1].max and numbers.scan(folded):
            texts = folded, f"{self.parts[1].max:g}"  # A score out of 30 needs no "/30".
        if texts is None:
            return Reading(error=f"{quote(text)} is not two numbers, written as 120/80")
        first, second = (part.read(own, unit) for part, own in zip(self.parts, texts, strict=True))
        if error := first.error or second.error:
            return Reading(error=error)
        if not first.values and not second.values:
            return Reading()
        values = tuple(each.values[0] if each.values else math.nan for each in (first, second))
        return Reading(values, first.warning or second.warning)

    @property
    def public(self) -> Self:
        return self.model_copy(update={"withheld": None, "parts": tuple(part.public for part in self.parts)})

    def spell(self, values: Sequence[float]) -> str:
        return "/".join("?" if math.isnan(value) else f"{value:g}" for value in values)
