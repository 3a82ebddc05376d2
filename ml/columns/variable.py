"""One number that a learner reads. Most features have one, a pair has two, and choices have one each."""

from dataclasses import dataclass
from typing import Literal

from ml.cells import dates


@dataclass(frozen=True)
class Variable:
    column: str
    kind: Literal["number", "boolean", "category", "date"]
    part: str | None = None  # Which of its column's it is, such as a choice or `systolic`.
    categories: tuple[str | None, ...] = ()  # None stands for one that is withheld.
    usual_range: tuple[float, float] = (0.0, 1.0)
    suspects: tuple[float, ...] = ()
    words: int = 0  # How many of the next variables each say that a word stood in this number's place.

    @property
    def name(self) -> str:
        return self.column if self.part is None else f"{self.column}: {self.part}"

    @property
    def levels(self) -> int:
        """How many values a boolean or a category has. Zero for a number."""
        return 2 if self.kind == "boolean" else len(self.categories)

    def spell(self, value: float) -> str:
        if self.kind == "boolean":
            return "yes" if value else "no"
        if self.kind == "category":
            return self.categories[int(value)] or ""
        return dates.spell(value) if self.kind == "date" else f"{float(f'{value:.6g}'):.15g}"
