"""What every use case works with."""

from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

from sqlalchemy import Engine, Select, func, select
from sqlalchemy.orm import Session

from app.broker import Broker
from app.db.opening import open_database
from app.db.tables import Role
from app.errors import ForbiddenError
from app.settings import Settings

Item = TypeVar("Item")

_RANKS: list[Role] = ["predict", "train", "admin"]


@dataclass(frozen=True)
class Context:
    settings: Settings
    engine: Engine
    broker: Broker

    @classmethod
    def open(cls, settings: Settings) -> Self:
        return cls(settings, open_database(settings), Broker(settings))

    def session(self) -> Session:
        return Session(self.engine, expire_on_commit=False)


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


@dataclass(frozen=True)
class Window:
    limit: int = 50
    offset: int = 0


@dataclass(frozen=True)
class Page(Generic[Item]):
    items: list[Item]
    total: int


def read_page(session: Session, query: Select[Any], window: Window) -> Page[Any]:
    total = session.scalars(select(func.count()).select_from(query.order_by(None).subquery())).one()
    return Page(list(session.scalars(query.limit(window.limit).offset(window.offset))), total)
