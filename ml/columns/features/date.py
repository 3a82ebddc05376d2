"""A date that a job asked to use, as days since 1970."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from ml.cells import dates
from ml.columns.features.base import Reader, Reading
from ml.columns.variable import Variable
from ml.messages import quote


class DateFeature(Reader):
    kind: Literal["date"] = "date"
    format: str

    @cached_property
    def variables(self) -> list[Variable]:
        return [Variable(self.name, "date")]

    def _read_present(self, folded: str, text: str) -> Reading:
        for pattern in (self.format, "%Y-%m-%d"):
            if (days := dates.days(folded, pattern)) is not None:
                return Reading((float(days),))
        return Reading(error=f"{quote(text)} is not a date in the form {self.format}")

    def spell(self, values: Sequence[float]) -> str:
        return dates.spell(values[0])

    def respell(self, text: str) -> str:
        return self.spell(values) if (values := self.read(text).values) else text
