"""How texts are compared. A model keeps the rules of the format that it was trained under."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from ml.cells import words

Format = Literal[1, 2]


@dataclass(frozen=True)
class Rules:
    fold: Callable[[str], str]
    missing: frozenset[str]
    not_recorded: frozenset[str]

    def key(self, text: str) -> str:
        return words.by_value(self.fold(text))


RULES: dict[Format, Rules] = {
    1: Rules(words.plain, words.PLAIN_MISSING, frozenset()),
    2: Rules(words.fold, words.MISSING, words.NOT_RECORDED),
}
