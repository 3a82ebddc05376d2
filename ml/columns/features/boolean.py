"""Yes or no."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from ml.cells import words
from ml.columns.features.base import Reader, Reading
from ml.columns.variable import Variable
from ml.messages import quote


class BooleanFeature(Reader):
    kind: Literal["boolean"] = "boolean"

    @cached_property
    def variables(self) -> list[Variable]:
        return [Variable(self.name, "boolean")]

    def _read_present(self, folded: str, text: str) -> Reading:
        truth = words.truth(self.rules.key(folded))
        return Reading(error=f"{quote(text)} is not yes or no") if truth is None else Reading((float(truth),))

    def spell(self, values: Sequence[float]) -> str:
        return "yes" if values[0] else "no"
