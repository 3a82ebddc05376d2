"""Reading the audit trail."""

from datetime import date
from typing import Annotated

from fastapi import Query

from app.audit import service as audit
from app.audit.schemas import AuditEntryOut
from app.web.guard import CurrentScope, router
from app.web.schemas import PageOut, Paging

routes = router("admin", "administration")


@routes.get("/audit")
def list_audit_entries(
    scope: CurrentScope,
    window: Paging,
    actor: str | None = None,
    action: audit.Action | None = None,
    model: str | None = None,
    q: Annotated[str | None, Query(description="Part of an id, a name or a detail.")] = None,
    since: date | None = None,
    until: date | None = None,
) -> PageOut[AuditEntryOut]:
    """Who did what, newest first."""
    wanted = audit.Filter(q=q, actor=actor or None, action=action, model=model or None, since=since, until=until)
    return PageOut[AuditEntryOut].model_validate(audit.search(scope, window, wanted))


@routes.get("/audit/{entry_id}")
def get_audit_entry(entry_id: str, scope: CurrentScope) -> AuditEntryOut:
    """A prediction's `id` is that of its entry."""
    return AuditEntryOut.model_validate(audit.get(scope, entry_id))
