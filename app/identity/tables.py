"""Projects, keys, people and browser sessions."""

from datetime import datetime

from sqlalchemy import JSON, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from app.core.actor import Role
from app.db.base import Base, Created, Id, one_of


class Project(Base):
    __tablename__ = "projects"

    name: Mapped[str] = mapped_column(primary_key=True)
    created_at: Mapped[Created]


class Person(Base):
    __tablename__ = "people"
    __table_args__ = (UniqueConstraint("issuer", "subject"),)

    id: Mapped[Id]
    issuer: Mapped[str]
    subject: Mapped[str]
    name: Mapped[str] = mapped_column(unique=True)  # As at the first sign-in, so that the trail names one person.
    groups: Mapped[list[str]] = mapped_column(JSON)  # As at the last.
    seen_at: Mapped[Created]


class Grant(Base):
    """A role for a person, or for all in one of the provider's groups."""

    __tablename__ = "grants"

    id: Mapped[Id]
    person: Mapped[str | None]
    group: Mapped[str | None]
    project: Mapped[str | None]  # None for an admin of all.
    role: Mapped[Role]
    created_at: Mapped[Created]


class ApiKey(Base):
    __tablename__ = "api_keys"
    __table_args__ = (one_of("role", Role),)

    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)  # For good, so that the audit trail's names stay unambiguous.
    role: Mapped[Role]
    digest: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[Created]
    revoked_at: Mapped[datetime | None]
    expires_at: Mapped[datetime | None]
    project: Mapped[str | None]  # None for an admin of all.


class BrowserSession(Base):
    __tablename__ = "browser_sessions"

    digest: Mapped[str] = mapped_column(primary_key=True)
    key_id: Mapped[str | None] = mapped_column(ForeignKey("api_keys.id", ondelete="CASCADE"))
    person_id: Mapped[str | None] = mapped_column(ForeignKey("people.id"))
    project: Mapped[str | None]  # The one that it was switched to.
    is_link: Mapped[bool]  # A sign-in link's token, which is spent when it is exchanged for a session.
    expires_at: Mapped[datetime]


class Submission(Base):
    """A form that was acted on."""

    __tablename__ = "submissions"

    digest: Mapped[str] = mapped_column(primary_key=True)  # Salted by the session's secret, so it tells nothing.
    location: Mapped[str | None]  # None while it is being worked on.
    at: Mapped[Created]
