"""Named keys. Only their digests are stored."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from sqlalchemy import ColumnElement, and_, bindparam, delete, or_, select, update
from sqlalchemy.exc import IntegrityError

from app.audit import service as audit
from app.core.actor import DEFAULT_PROJECT, Actor, Role
from app.core.errors import ConflictError, NotFoundError, ServiceError, UnauthorizedError
from app.core.folders import open_private
from app.db.base import now
from app.db.context import Context, Scope
from app.db.engine import upsert
from app.db.paging import Page, Window, read_page
from app.identity import projects
from app.identity.tables import ApiKey, BrowserSession, Project
from ml.messages import InputError, quote

FIRST_NAME = "admin"

Presented = tuple[str, str | None]  # A secret, and the project that it asks for.

_HOLDER = select(ApiKey.name, ApiKey.role, ApiKey.project, ApiKey.expires_at).where(
    ApiKey.digest == bindparam("digest"), ApiKey.revoked_at.is_(None)
)


def new_secret() -> str:
    return "mm_" + secrets.token_urlsafe(32)


def digest(secret: str) -> str:
    # A key is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def is_live() -> ColumnElement[bool]:
    return and_(ApiKey.revoked_at.is_(None), or_(ApiKey.expires_at.is_(None), ApiKey.expires_at > now()))


def authenticate(context: Context, secret: str, project: str | None = None) -> Actor:
    """Asks the database every time, so that a revoked key stops at once on every replica."""
    with context.engine.connect() as connection:
        holder = connection.execute(_HOLDER, {"digest": digest(secret)}).first()
        if holder is None:
            raise UnauthorizedError("invalid_key", "This key is unknown, or has been revoked.")
        if holder.expires_at and holder.expires_at <= now():
            raise UnauthorizedError("expired_key", f"This key expired on {holder.expires_at:%Y-%m-%d}.")
        if project not in (None, holder.project) and (
            holder.project or not connection.scalar(select(Project.name).filter_by(name=project))
        ):
            raise projects.no_project(project or "")
    return Actor(holder.name, holder.role, project or holder.project or DEFAULT_PROJECT, holder.project is None)


def authenticate_all(context: Context, presented: Sequence[Presented]) -> list[Actor | Exception]:
    """Requests that arrive together mostly carry the same key."""
    holders: dict[Presented, Actor | Exception] = {}
    for each in set(presented):
        try:
            holders[each] = authenticate(context, *each)
        except ServiceError as refusal:
            holders[each] = refusal
    return [holders[each] for each in presented]


def ensure_first(context: Context) -> None:
    """Set the first key from the settings, or make one and keep it in the data folder."""
    settings = context.settings
    # A key that is there is never overwritten, since a backup may yet need it. A blank database takes it on.
    kept = settings.key_file.read_text().strip() if settings.key_file.exists() else ""
    secret = settings.admin_key.get_secret_value() if settings.admin_key else kept or new_secret()
    with context.session() as session, session.begin():
        stored = session.scalar(select(ApiKey.digest).filter_by(name=FIRST_NAME))
        if stored and (stored == digest(secret) or not settings.admin_key):
            return  # Without writing, which a full disk would refuse.
        first = upsert(session, ApiKey).values(name=FIRST_NAME, role="admin", digest=digest(secret))
        if settings.admin_key:
            # A changed setting replaces the key. An unchanged one does not undo its revocation.
            changed = ApiKey.digest != digest(secret)
            renewed = {"digest": digest(secret), "revoked_at": None}
            replacing = first.on_conflict_do_update(index_elements=["name"], set_=renewed, where=changed)
            if key_id := session.scalar(replacing.returning(ApiKey.id)):
                session.execute(delete(BrowserSession).filter_by(key_id=key_id))
        elif session.scalar(first.on_conflict_do_nothing().returning(ApiKey.id)) and not kept:
            settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            with open_private(settings.key_file) as file:
                file.write(f"{secret}\n".encode())


def first_secret(context: Context) -> str | None:
    """The first key, if this machine holds it and it still works."""
    settings = context.settings
    try:
        secret = settings.admin_key.get_secret_value() if settings.admin_key else settings.key_file.read_text().strip()
        authenticate(context, secret)
    except (FileNotFoundError, UnauthorizedError):
        return None
    return secret


def create(
    scope: Scope, *, name: str, role: Role, project: str | None, expires_at: datetime | None, secret: str | None = None
) -> tuple[ApiKey, str]:
    """The key's row, and its secret, which cannot be had again."""
    if expires_at and expires_at <= now():
        raise InputError("invalid_request", "`expires_at` is in the past.")
    secret = secret or new_secret()
    try:
        with scope.session() as session, session.begin():
            reach = projects.reach_of(scope, session, role, project)
            key = ApiKey(
                name=name,
                role=role,
                digest=digest(secret),
                project=reach,
                expires_at=expires_at and expires_at.astimezone(UTC),
            )
            session.add(key)
            entry = audit.entry(scope.actor, "create_key", subject=name, detail=projects.role_in_words(role, reach))
            audit.record(session, entry | {"project": reach or scope.actor.project})
    except IntegrityError:
        raise ConflictError("name_taken", f"A key is or was named {quote(name)}. Choose another name.") from None
    return key, secret


def was_just_made(scope: Scope, secret: str) -> bool:
    recent = select(ApiKey.id).where(ApiKey.digest == digest(secret), ApiKey.created_at > now() - timedelta(minutes=1))
    with scope.session() as session:
        return session.scalar(recent) is not None


def revoke(scope: Scope, *, name: str) -> None:
    with scope.session() as session, session.begin():
        own = {"name": name, "revoked_at": None, **projects.managed_by(scope)}
        project = session.scalar(select(ApiKey.project).filter_by(**own)) or scope.actor.project
        audit.record(session, audit.entry(scope.actor, "revoke_key", subject=name) | {"project": project})
        lasting = select(ApiKey.name).filter_by(project=None, revoked_at=None, expires_at=None).with_for_update()
        if list(session.scalars(lasting)) == [name] and scope.actor.runs_deployment:
            raise ConflictError("last_admin", "This is the only admin key. Create another before revoking it.")
        if not session.scalar(update(ApiKey).filter_by(**own).values(revoked_at=now()).returning(ApiKey.id)):
            raise NotFoundError("key_not_found", f"No key in use is named {quote(name)}.")


def search(scope: Scope, window: Window) -> Page[ApiKey]:
    with scope.session() as session:
        return read_page(
            session,
            select(ApiKey).filter_by(**projects.managed_by(scope)).order_by(ApiKey.created_at, ApiKey.id),
            window,
        )
