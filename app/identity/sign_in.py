"""Browser sessions. Each acts as the key or the person that opened it, for as long as that has a role."""

import time
from collections import deque
from datetime import timedelta
from itertools import count

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from app.audit import service as audit
from app.core.actor import DEFAULT_PROJECT, RANKS, Actor
from app.core.errors import ForbiddenError, ServiceError, UnauthorizedError
from app.db.base import now
from app.db.context import Context, Scope
from app.identity import keys, projects
from app.identity.provider import Identity
from app.identity.tables import ApiKey, BrowserSession, Person, Project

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
        audit.store(
            context.engine,
            [audit.entry(Actor("(unknown)", "predict", DEFAULT_PROJECT), "refused_sign_in", detail=error.detail)],
        )


def as_person(context: Context, identity: Identity) -> str:
    """One who has no role is still recorded, so that an admin can give them one."""
    with context.session() as session, session.begin():
        person = session.scalar(select(Person).filter_by(issuer=identity.issuer, subject=identity.subject))
        if person is None:
            names = (f"{identity.name} ({number})" if number > 1 else identity.name for number in count(1))
            name = next(each for each in names if not session.scalar(select(Person.id).filter_by(name=each)))
            session.add(person := Person(issuer=identity.issuer, subject=identity.subject, name=name))
        person.groups, person.seen_at = identity.groups, now()
        session.flush()
        if _actor_of(session, person, None):
            return _issue(session, person, is_link=False)
    raise ForbiddenError("no_access", f"{person.name} has no role in any project. An administrator can now give one.")


def identify(context: Context, token: str) -> Actor:
    own = (
        select(BrowserSession)
        .filter_by(digest=keys.digest(token), is_link=False)
        .where(BrowserSession.expires_at > now())
    )
    with context.session() as session:
        if found := session.scalar(own):
            key = session.scalar(select(ApiKey).where(ApiKey.id == found.key_id, keys.is_live()))
            holder = session.get(Person, found.person_id) if found.person_id else key
            if holder and (actor := _actor_of(session, holder, found.project)):
                return actor
    raise UnauthorizedError("signed_out", "Sign in to go on.")


def switch(scope: Scope, token: str, project: str) -> None:
    if project not in scope.actor.projects:
        raise projects.no_project(project)
    with scope.session() as session, session.begin():
        session.execute(update(BrowserSession).filter_by(digest=keys.digest(token)).values(project=project))


def _actor_of(session: Session, holder: ApiKey | Person, wanted: str | None) -> Actor | None:
    roles = projects.roles_of(session, holder) if isinstance(holder, Person) else {holder.project: [holder.role]}
    every = session.scalars(select(Project.name).order_by(Project.created_at, Project.name))
    own = tuple(name for name in every if None in roles or name in roles)
    if not own:
        return None
    project = wanted if wanted and wanted in own else own[0]
    role = max([*roles.get(None, ()), *roles.get(project, ())], key=RANKS.index)
    return Actor(holder.name, role, project, None in roles, own)


def end(context: Context, token: str) -> None:
    with context.session() as session, session.begin():
        session.execute(delete(BrowserSession).filter_by(digest=keys.digest(token)))


def _key_of(context: Context, session: Session, secret: str) -> ApiKey:
    return session.scalars(select(ApiKey).filter_by(name=keys.authenticate(context, secret).name)).one()


def _issue(session: Session, holder: ApiKey | Person, *, is_link: bool) -> str:
    token, expires_at = keys.new_secret(), now() + (LINK_LIFE if is_link else SESSION_LIFE)
    session.execute(delete(BrowserSession).where(BrowserSession.expires_at < now()))
    whose = {"person_id" if isinstance(holder, Person) else "key_id": holder.id}
    session.add(BrowserSession(digest=keys.digest(token), is_link=is_link, expires_at=expires_at, **whose))
    if not is_link and (actor := _actor_of(session, holder, None)):
        audit.record(session, audit.entry(actor, "sign_in"))
    return token
