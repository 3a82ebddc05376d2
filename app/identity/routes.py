from app.identity import keys
from app.identity.schemas import KeyIn, KeyOut, NewKeyOut
from app.web.guard import CurrentScope, router
from app.web.problems import documented
from app.web.schemas import PageOut, Paging

routes = router("admin", "administration")


@routes.post(
    "/keys", status_code=201, responses=documented((409, "name_taken", "A key is or was named 'ward-dashboard'."))
)
def create_key(request: KeyIn, scope: CurrentScope) -> NewKeyOut:
    """Make a key. `predict` reads models and predicts, `train` also handles data, and `admin` also keys and audit."""
    key, secret = keys.create(scope, name=request.name, role=request.role)
    return NewKeyOut(**dict(KeyOut.model_validate(key)), key=secret)


@routes.get("/keys")
def list_keys(scope: CurrentScope, window: Paging) -> PageOut[KeyOut]:
    """Revoked keys stay in the list."""
    return PageOut[KeyOut].model_validate(keys.search(scope, window))


@routes.delete(
    "/keys/{name}", status_code=204, responses=documented((409, "last_admin", "This is the only admin key."))
)
def revoke_key(name: str, scope: CurrentScope) -> None:
    """The key and its browser sessions stop working at once."""
    keys.revoke(scope, name=name)
