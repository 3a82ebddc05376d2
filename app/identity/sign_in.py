"""Browser sessions. Each acts as the key that opened it, and ends when that key is revoked."""

import time
from collections import deque
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.audit import service as audit
from app.core.actor import Actor
from app.core.errors import ServiceError, UnauthorizedError
from app.db.base import now
from app.db.context import Context
from app.identity import keys
from app.identity.tables import ApiKey, BrowserSession

SESSION_LIFE = timedelta(hours=12)
LINK_LIFE = timedelta(hours=1)
_REFUSALS_A_MINUTE = 30
_refusals = deque[float](maxlen=_REFUSALS_A_MINUTE)


def create_link(context: Context, secret: str) -> str:
    """A token that can be exchanged for a session once, so that the key itself is never in an address."""
    with context.session() as session, session.begin():
        return _issue(session, _key_of(context, session, secret), is_link=True)


def with_key(context: Context, secret: str) -> str:
    with context.session() as session, session.begin():
        return _issue(session, _key_of(context, session, secret), is_link=False)


def with_link(context: Context, token: str) -> str:
    with context.session() as session, session.begin():
        link = delete(BrowserSession).filter_by(digest=keys.digest(token), is_link=True)
        key_id = session.scalar(link.where(BrowserSession.expires_at > now()).returning(BrowserSession.key_id))
        if key_id is None:
            raise UnauthorizedError(
                "link_spent", "This link has been used, or has expired. Sign in with a key instead."
            )
        return _issue(session, session.get_one(ApiKey, key_id), is_link=False)


def note_refusal(context: Context, error: ServiceError) -> None:
    """Up to a number each minute, since anyone can cause one and the trail is kept for good."""
    if len(_refusals) < _REFUSALS_A_MINUTE or time.monotonic() - _refusals[0] > 60:
        _refusals.append(time.monotonic())
        audit.store(context.engine, [audit.entry("(unknown)", "refused_sign_in", detail=error.detail)])


def identify(context: Context, token: str) -> Actor:
    is_live = (~BrowserSession.is_link, BrowserSession.expires_at > now(), ApiKey.revoked_at.is_(None))
    with context.session() as session:
        key = session.scalar(
            select(ApiKey).join(BrowserSession).where(BrowserSession.digest == keys.digest(token), *is_live)
        )
    if key is None:
        raise UnauthorizedError("signed_out", "Sign in to go on.")
    return Actor(key.name, key.role)


def end(context: Context, token: str) -> None:
    with context.session() as session, session.begin():
        session.execute(delete(BrowserSession).filter_by(digest=keys.digest(token)))


def _key_of(context: Context, session: Session, secret: str) -> ApiKey:
    return session.scalars(select(ApiKey).filter_by(name=keys.authenticate(context, secret).name)).one()


def _issue(session: Session, key: ApiKey, *, is_link: bool) -> str:
    token, expires_at = keys.new_secret(), now() + (LINK_LIFE if is_link else SESSION_LIFE)
    session.execute(delete(BrowserSession).where(BrowserSession.expires_at < now()))
    session.add(BrowserSession(digest=keys.digest(token), key_id=key.id, is_link=is_link, expires_at=expires_at))
    if not is_link:
        audit.record(session, audit.entry(key.name, "sign_in"))
    return token
