"""Who asks."""

from dataclasses import dataclass
from typing import Literal

from app.core.errors import ForbiddenError

Role = Literal["admin", "train", "predict"]


_RANKS: list[Role] = ["predict", "train", "admin"]


@dataclass(frozen=True)
class Actor:
    """Whose key a request carries."""

    name: str
    role: Role

    def may(self, role: Role) -> bool:
        return _RANKS.index(self.role) >= _RANKS.index(role)

    def require(self, role: Role) -> None:
        if not self.may(role):
            raise ForbiddenError("forbidden", f"This needs a key with the role {role}, and yours has {self.role}.")
