"""Texts that a model must know again but may not hold, since so few patients had them."""

import hashlib
import secrets
from collections.abc import Mapping
from typing import Self

from ml.types import Frozen

FEWEST_PATIENTS = 5
WITHHELD = "(withheld)"


class Withheld(Frozen):
    salt: str
    meanings: dict[str, int]
    """By each text's digest."""

    @classmethod
    def of(cls, meaning_of_key: Mapping[str, int]) -> Self | None:
        salt = secrets.token_hex(16)
        meanings = {_digest(key, salt): meaning for key, meaning in meaning_of_key.items()}
        return cls(salt=salt, meanings=dict(sorted(meanings.items()))) if meanings else None

    def meaning_of(self, key: str) -> int | None:
        return self.meanings.get(_digest(key, self.salt))


def _digest(key: str, salt: str) -> str:
    return hashlib.blake2b(key.encode(errors="replace"), digest_size=12, key=salt.encode()).hexdigest()
