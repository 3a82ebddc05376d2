"""Long lists, a page at a time."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

Item = TypeVar("Item")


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
