"""The audit trail: who did what, and when. It holds names, ids and counts, never a cell."""

from datetime import UTC, date, datetime, time
from typing import Any, Literal

from sqlalchemy import Engine, Insert, Text, cast, insert, or_, select
from sqlalchemy.orm import Session

from app.audit.tables import AuditEntry
from app.core import logs
from app.core.actor import Actor
from app.core.errors import NotFoundError
from app.db import room
from app.db.base import new_id, now
from app.db.context import Scope
from app.db.paging import Page, Window, read_page
from ml.types import Frozen

Action = Literal[
    "upload", "train", "validate", "cancel", "register", "recalibrate", "promote", "roll_back", "remove_alias",
    "predict", "score_file", "download", "review_labels", "view_rows", "delete_dataset", "delete_version",
    "adopt_threshold", "revise_labels", "create_key", "revoke_key", "sign_in", "sign_out", "refused_sign_in",
    "create_project", "grant", "withdraw_grant", "propose", "decline", "retire", "reinstate", "change_settings",
    "view_predictions", "export_predictions", "erase_predictions", "join_outcomes", "change_bindings",
    "trust_record_system", "distrust_record_system",
]  # fmt: skip

Entry = dict[str, Any]

_INSERT = insert(AuditEntry)


def entry(
    actor: Actor,
    action: Action,
    *,
    subject: str | None = None,
    detail: str | None = None,
    model: str | None = None,
    version: int | None = None,
    rows: int | None = None,
) -> Entry:
    described = {"subject": subject, "detail": detail, "model": model, "version": version, "rows": rows}
    return {
        "id": new_id(),
        "at": now(),
        "actor": actor.name,
        "project": actor.project,
        "action": action,
        "request_id": logs.request_id.get(),
    } | described


def record(session: Session, entry: Entry) -> None:
    """In the transaction that does the deed, so that neither happens without the other."""
    session.execute(_INSERT, [entry])


def store(engine: Engine, entries: list[Entry], also: tuple[Insert, list[dict[str, Any]]] | None = None) -> None:
    """For deeds that change nothing else. Returns once the entries are committed, and `also` with them."""

    def write() -> None:
        with engine.begin() as connection:
            connection.execute(_INSERT, entries)
            if also and also[1]:
                connection.execute(*also)

    if entries:
        room.with_reserve(engine, write)


class Filter(Frozen):
    q: str | None = None
    actor: str | None = None
    action: Action | None = None
    model: str | None = None
    since: date | None = None
    until: date | None = None
    """The last day, in UTC."""


def search(scope: Scope, window: Window, wanted: Filter) -> Page[AuditEntry]:
    query = select(AuditEntry).filter_by(**wanted.model_dump(include={"actor", "action", "model"}, exclude_none=True))
    if wanted.q:
        texts = (
            AuditEntry.id,
            AuditEntry.request_id,
            AuditEntry.actor,
            AuditEntry.subject,
            AuditEntry.detail,
            AuditEntry.model,
        )
        as_shown = AuditEntry.model + " version " + cast(AuditEntry.version, Text)
        query = query.where(or_(*(each.icontains(wanted.q, autoescape=True) for each in (*texts, as_shown))))
    if wanted.since:
        query = query.where(AuditEntry.at >= datetime.combine(wanted.since, time.min, UTC))
    if wanted.until:
        query = query.where(AuditEntry.at <= datetime.combine(wanted.until, time.max, UTC))
    with scope.session() as session:
        return read_page(session, query.order_by(AuditEntry.position.desc()), window)


def get(scope: Scope, entry_id: str) -> AuditEntry:
    with scope.session() as session:
        found = session.scalar(select(AuditEntry).filter_by(id=entry_id))
    if found is None:
        raise NotFoundError("entry_not_found", "The audit trail has no entry with this id.")
    return found
