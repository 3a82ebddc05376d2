"""What every use case works with."""

from dataclasses import dataclass
from typing import Self

from sqlalchemy import Engine
from sqlalchemy.orm import Session

from app.core.actor import Actor
from app.core.broker import Broker
from app.core.settings import Settings
from app.db.opening import open_database
from app.db.projects import ProjectSession


@dataclass(frozen=True)
class Context:
    settings: Settings
    engine: Engine
    broker: Broker

    @classmethod
    def open(cls, settings: Settings) -> Self:
        return cls(settings, open_database(settings), Broker(settings))

    def session(self, project: str | None = None) -> Session:
        """Without a project it sees them all, which only workers and sweeps may."""
        if project is None:
            return Session(self.engine, expire_on_commit=False)
        return ProjectSession(self.engine, expire_on_commit=False, info={"project": project})


@dataclass(frozen=True)
class Scope(Context):
    """With who asks. Every use case that a person can reach takes one, whether it reads or writes."""

    actor: Actor

    def session(self, project: str | None = None) -> Session:
        return super().session(self.actor.project)

    @classmethod
    def of(cls, context: Context, actor: Actor) -> Self:
        return cls(context.settings, context.engine, context.broker, actor)
