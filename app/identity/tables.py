"""Keys and browser sessions."""

from datetime import datetime

from sqlalchemy import (
    ForeignKey,
)
from sqlalchemy.orm import Mapped, mapped_column

from app.core.actor import Role
from app.db.base import Base, Created, Id, one_of


class ApiKey(Base):
    __tablename__ = "api_keys"
    __table_args__ = (one_of("role", Role),)

    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)  # For good, so that the audit trail's names stay unambiguous.
    role: Mapped[Role]
    digest: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[Created]
    revoked_at: Mapped[datetime | None]


class BrowserSession(Base):
    __tablename__ = "browser_sessions"

    digest: Mapped[str] = mapped_column(primary_key=True)
    key_id: Mapped[str] = mapped_column(ForeignKey("api_keys.id", ondelete="CASCADE"))
    is_link: Mapped[bool]  # A sign-in link's token, which is spent when it is exchanged for a session.
    expires_at: Mapped[datetime]


class Submission(Base):
    """A form that was acted on."""

    __tablename__ = "submissions"

    digest: Mapped[str] = mapped_column(primary_key=True)  # Salted by the session's secret, so it tells nothing.
    location: Mapped[str | None]  # None while it is being worked on.
    at: Mapped[Created]
