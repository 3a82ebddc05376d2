"""What every use case works with."""

from dataclasses import dataclass
from typing import Self

from sqlalchemy import Engine
from sqlalchemy.orm import Session

from app.core.actor import Actor
from app.core.broker import Broker
from app.core.settings import Settings
from app.db.opening import open_database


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
class Scope(Context):
    """With who asks. Every use case that a person can reach takes one, whether it reads or writes."""

    actor: Actor

    @classmethod
    def of(cls, context: Context, actor: Actor) -> Self:
        return cls(context.settings, context.engine, context.broker, actor)
