"""One number that a learner reads. Most features have one, a pair has two, and choices have one each."""

from dataclasses import dataclass
from typing import Literal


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
