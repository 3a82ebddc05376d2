"""Who asks, and in which project."""

from dataclasses import dataclass
from typing import Literal

from app.core.errors import ForbiddenError

Role = Literal["admin", "train", "predict"]

DEFAULT_PROJECT = "default"
RANKS: list[Role] = ["predict", "train", "admin"]


@dataclass(frozen=True)
class Actor:
    """A key or a person."""

    name: str
    role: Role
    project: str
    runs_deployment: bool = False  # An admin of every project.
    projects: tuple[str, ...] = ()  # Those that a browser may switch between.

    def may(self, role: Role) -> bool:
        return RANKS.index(self.role) >= RANKS.index(role)

    def require(self, role: Role) -> None:
        if not self.may(role):
            raise ForbiddenError("forbidden", f"This needs the role {role}, and yours is {self.role}.")

    def require_deployment(self) -> None:
        if not self.runs_deployment:
            raise ForbiddenError("forbidden", "This needs an admin of all projects.")
