"""One of several answers, in no order."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Literal, Self

import numpy as np

from ml.cells import words
from ml.cells.spellings import Spellings
from ml.columns.features.base import Reader, Reading
from ml.columns.variable import Variable
from ml.messages import listing, quote
from ml.types import Floats, Integers


class CategoryFeature(Reader):
    kind: Literal["category"] = "category"
    categories: list[str | None]
    """Null stands for one that is withheld."""
    spellings: Spellings = Spellings()
    zeros_may_differ: bool = False
    """Whether no two codes differed in their zeros alone, so that 42 can stand for 0042."""

    @cached_property
    def variables(self) -> list[Variable]:
        return [Variable(self.name, "category", categories=tuple(self.categories))]

    def _read_present(self, folded: str, text: str) -> Reading:
        position = self._positions.get(self._key(folded))
        if position is None and folded in ("true", "false", "yes", "no"):
            position = self._positions_by_truth.get(words.truth(folded))
        if position is not None:
            return Reading((float(position),))
        if self.zeros_may_differ and (position := self._positions_by_value.get(words.by_value(folded))) is not None:
            message = f"{quote(text)} was read as the code {quote(self.spell([position]))}."
            return Reading((float(position),), ("code_respelt", message))
        return Reading(warning=unknown(text, self._known))

    def spell(self, values: Sequence[float]) -> str:
        return self.categories[int(values[0])] or ""

    @property
    def labels(self) -> list[str]:
        return [category for category in self.categories if category is not None]

    def uses_of_labels(self, values: Floats) -> tuple[Integers, Integers]:
        rows = np.flatnonzero(~np.isnan(values[:, 0]))
        return rows, values[rows, 0].astype(int)

    def keeping(self, labels: Collection[str]) -> Self:
        return self.changed(categories=[name for name in self.labels if name in labels])

    @property
    def public(self) -> Self:
        return self.model_copy(update={"withheld": None, "categories": self.labels})

    def _key(self, text: str) -> str:
        return self.spellings.key(self.rules.fold(text))

    @cached_property
    def _known(self) -> str:
        return listing(map(quote, self.labels))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {self._key(name): position for position, name in enumerate(self.categories) if name is not None}

    @cached_property
    def _positions_by_value(self) -> dict[str, int]:
        return {words.by_value(key): position for key, position in self._positions.items()}

    @cached_property
    def _positions_by_truth(self) -> dict[bool | None, int]:
        """So that JSON's true finds Yes among Yes, No and Former. Lone letters may mean anything."""
        spelled = {key: at for key, at in self._positions.items() if not (len(key) == 1 and key.islower())}
        return {words.truth(key): at for key, at in spelled.items() if words.truth(key) is not None}


def unknown(text: str, known: str, outcome: str = "counts as unknown") -> tuple[str, str]:
    message = f"{quote(text)} was not seen in training, or in too few patients, so it {outcome}. Known: {known}."
    return "unknown_category", message
