"""Any of several answers, each a yes or a no of its own."""

from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import compress
from typing import Literal, Self

from ml.cells import lists, words
from ml.cells.spellings import Spellings
from ml.columns.features.base import Reader, Reading
from ml.columns.features.category import unknown
from ml.columns.variable import Variable
from ml.messages import listing, quote


class ChoicesFeature(Reader):
    kind: Literal["choices"] = "choices"
    categories: list[str]
    separators: str
    """Those of the training column. Any other serves too, between choices that are known."""
    spellings: Spellings = Spellings()

    @cached_property
    def variables(self) -> list[Variable]:
        return [Variable(self.name, "boolean", choice) for choice in self.categories]

    def _read_present(self, folded: str, text: str) -> Reading:
        if folded in words.NOT_RECORDED:
            return Reading()
        ticked, strangers = [0.0] * len(self.categories), []
        for answer in lists.split(text, self.separators):
            positions = self._find(answer)
            if positions is None:
                strangers.append(answer)
            for position in positions or ():
                ticked[position] = 1.0
        return Reading(tuple(ticked), unknown("; ".join(strangers), self._known, "is left out") if strangers else None)

    def _find(self, answer: str) -> list[int] | None:
        if (position := self._position(answer)) is not None:
            return [position]
        if is_no_choice(answer):
            return []
        for others in (lists.COMMAS, *(lists.COMMAS + each for each in lists.OTHER_SEPARATORS)):
            positions = [self._position(part) for part in lists.split(answer, others)]
            if None not in positions:
                return [position for position in positions if position is not None]
        return None

    def _position(self, answer: str) -> int | None:
        return self._positions.get(self.spellings.key(words.fold(answer)))

    def spell(self, values: Sequence[float]) -> str:
        return "; ".join(compress(self.categories, values)) or "none"

    @property
    def labels(self) -> list[str]:
        return self.categories

    def keeping(self, labels: Collection[str]) -> Self:
        return self.changed(categories=[name for name in self.categories if name in labels])

    @cached_property
    def _known(self) -> str:
        return listing(map(quote, self.categories))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {self.spellings.key(words.fold(name)): position for position, name in enumerate(self.categories)}


def is_no_choice(answer: str) -> bool:
    folded = words.fold(answer)
    return folded in lists.NO_CHOICE or words.is_missing(folded)
