"""Which version serves. Every change is kept, so that it can be undone."""

from sqlalchemy import Select, delete, select
from sqlalchemy.orm import Session

from app.audit import service as audit
from app.core.actor import Actor
from app.core.errors import ConflictError, NotFoundError
from app.db.context import Scope
from app.db.paging import Page, Window, read_page
from app.registry import service as registry
from app.registry.tables import Alias, AliasChange, Model, ModelVersion
from ml.messages import quote


def candidate(session: Session, name: str, version: int) -> ModelVersion:
    found = registry.find(session, name, str(version))
    registry.check_in_service(found.version, found.retired_at)
    registry.check_outcome(session, name, registry.record_of(found).table.outcome)
    return found


def serve_if_first(session: Session, actor: Actor, version: ModelVersion) -> None:
    model = registry.versions_of(session, version.name)
    if len(model.versions) == 1 and not model.model.needs_approval:
        point(session, actor, registry.CHAMPION, version, reason="The first version")


def roll_back(scope: Scope, *, name: str, alias: str, expected: int | None = None) -> AliasChange:
    """Undo the latest change that has not been undone. Calling it again goes further back."""
    with scope.session() as session, session.begin():
        registry.hold_name(session, name)
        earlier = _earlier(session, name, alias)
        if session.scalar(_changes(name, alias).limit(1)) is None:
            raise _no_alias(name, alias)
        if expected not in (None, earlier):
            raise ConflictError("already_changed", "What serves has changed since this page was opened. Reload it.")
        if earlier is None:
            raise ConflictError(
                "nothing_to_roll_back", f"{quote(alias)} has no earlier version that is still in service."
            )
        return point(session, scope.actor, alias, registry.find(session, name, str(earlier)), is_rollback=True)


def changes_of(scope: Scope, *, name: str, alias: str) -> list[AliasChange]:
    with scope.session() as session:
        return list(session.scalars(_changes(name, alias).order_by(AliasChange.id.desc())))


def earlier_version(scope: Scope, *, name: str, alias: str) -> int | None:
    """The one that rolling back would go to."""
    with scope.session() as session:
        return _earlier(session, name, alias)


def _earlier(session: Session, name: str, alias: str) -> int | None:
    stack: list[int | None] = []
    for change in session.scalars(_changes(name, alias).order_by(AliasChange.id)):
        if change.is_rollback:
            stack.pop()
            while stack[-1] != change.version:
                stack.pop()
        elif stack[-1:] != [change.version]:
            stack.append(change.version)
    existing = set(session.scalars(select(ModelVersion.version).filter_by(name=name, retired_at=None)))
    return next((version for version in reversed(stack[:-1]) if version in existing and version != stack[-1]), None)


def remove(scope: Scope, *, name: str, alias: str) -> None:
    with scope.session() as session, session.begin():
        registry.hold_name(session, name)
        if alias == registry.CHAMPION and session.scalar(select(Model.needs_approval).filter_by(name=name)):
            scope.actor.require("admin")
        if not session.scalar(delete(Alias).filter_by(name=name, alias=alias).returning(Alias.version_id)):
            raise _no_alias(name, alias)
        session.add(AliasChange(name=name, alias=alias, version=None, is_rollback=False, actor=scope.actor.name))
        audit.record(session, audit.entry(scope.actor, "remove_alias", subject=alias, model=name))


def history(scope: Scope, window: Window, *, name: str, alias: str) -> Page[AliasChange]:
    with scope.session() as session:
        page = read_page(session, _changes(name, alias).order_by(AliasChange.id.desc()), window)
    if not page.total:
        raise _no_alias(name, alias)
    return page


def point(
    session: Session,
    actor: Actor,
    alias: str,
    target: ModelVersion,
    *,
    is_rollback: bool = False,
    reason: str | None = None,
    asked_by: str | None = None,
) -> AliasChange:
    """With `asked_by`, the actor is the one who approves."""
    session.merge(Alias(project=target.project, name=target.name, alias=alias, version_id=target.id))
    change = AliasChange(name=target.name, alias=alias, version=target.version, is_rollback=is_rollback, reason=reason)
    change.actor, change.approved_by = (asked_by, actor.name) if asked_by else (actor.name, None)
    session.add(change)
    action: audit.Action = "roll_back" if is_rollback else "promote"
    detail = f"Approved for {asked_by}. {reason or ''}".strip() if asked_by else reason
    audit.record(
        session, audit.entry(actor, action, subject=alias, detail=detail, model=target.name, version=target.version)
    )
    return change


def _changes(name: str, alias: str) -> Select[AliasChange]:
    return select(AliasChange).filter_by(name=name, alias=alias)


def _no_alias(name: str, alias: str) -> NotFoundError:
    return NotFoundError("alias_not_found", f"Model {quote(name)} has no alias {quote(alias)}.")
