"""Grades, in their order."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from ml.cells import grades, words
from ml.columns.features.base import Reader, Reading
from ml.columns.variable import Variable
from ml.messages import quote


class GradesFeature(Reader):
    kind: Literal["grades"] = "grades"
    categories: list[str]
    """From the lowest. Each counts as its number of pluses, and a trace as a half."""

    @cached_property
    def variables(self) -> list[Variable]:
        return [Variable(self.name, "number", usual_range=(min(self._names), max(self._names)))]

    def _read_present(self, folded: str, text: str) -> Reading:
        value = grades.grade(folded)
        if value is None:
            return Reading(error=f"{quote(text)} is not a grade such as {quote(self.categories[-1])}")
        low, high = self.variables[0].usual_range
        if not low <= value <= high:
            message = (
                f"{quote(text)} is outside the grades seen in training, {self._names[low]} to {self._names[high]}."
            )
            return Reading((value,), ("out_of_range", message))
        return Reading((value,))

    def spell(self, values: Sequence[float]) -> str:
        return self._names.get(values[0]) or grades.name(values[0])

    @cached_property
    def _names(self) -> dict[float, str]:
        return {grades.grade(words.fold(name)) or 0.0: name for name in self.categories}
