from app.api.guard import Caller, CurrentContext, router
from app.api.problems import documented
from app.api.schemas.administration import AuditEntryOut, KeyIn, KeyOut, NewKeyOut
from app.api.schemas.common import PageOut, Paging
from app.services import audit, keys

routes = router("admin", "administration")


@routes.post(
    "/keys", status_code=201, responses=documented((409, "name_taken", "A key is or was named 'ward-dashboard'."))
)
def create_key(request: KeyIn, context: CurrentContext, actor: Caller) -> NewKeyOut:
    """Make a key. `predict` reads models and predicts, `train` also handles data, and `admin` also keys and audit."""
    key, secret = keys.create(context, actor, name=request.name, role=request.role)
    return NewKeyOut(**dict(KeyOut.model_validate(key)), key=secret)


@routes.get("/keys")
def list_keys(context: CurrentContext, window: Paging) -> PageOut[KeyOut]:
    """Revoked keys stay in the list."""
    return PageOut[KeyOut].model_validate(keys.search(context, window))


@routes.delete(
    "/keys/{name}", status_code=204, responses=documented((409, "last_admin", "This is the only admin key."))
)
def revoke_key(name: str, context: CurrentContext, actor: Caller) -> None:
    """The key and its browser sessions stop working at once."""
    keys.revoke(context, actor, name=name)


@routes.get("/audit")
def list_audit_entries(
    context: CurrentContext,
    window: Paging,
    actor: str | None = None,
    action: str | None = None,
    model: str | None = None,
) -> PageOut[AuditEntryOut]:
    """Who did what, newest first."""
    return PageOut[AuditEntryOut].model_validate(audit.search(context, window, actor=actor, action=action, model=model))


@routes.get("/audit/{entry_id}")
def get_audit_entry(entry_id: str, context: CurrentContext) -> AuditEntryOut:
    """A prediction's `id` is that of its entry."""
    return AuditEntryOut.model_validate(audit.get(context, entry_id))
