"""Reading the audit trail."""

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
    action: str | None = None,
    model: str | None = None,
) -> PageOut[AuditEntryOut]:
    """Who did what, newest first."""
    return PageOut[AuditEntryOut].model_validate(audit.search(scope, window, actor=actor, action=action, model=model))


@routes.get("/audit/{entry_id}")
def get_audit_entry(entry_id: str, scope: CurrentScope) -> AuditEntryOut:
    """A prediction's `id` is that of its entry."""
    return AuditEntryOut.model_validate(audit.get(scope, entry_id))
