from app.identity import keys, projects
from app.identity.schemas import GrantIn, GrantOut, KeyIn, KeyOut, NewKeyOut, PersonOut, ProjectIn, ProjectOut
from app.web.guard import CurrentScope, router
from app.web.problems import documented
from app.web.schemas import PageOut, Paging

routes = router("admin", "administration")


@routes.post(
    "/keys", status_code=201, responses=documented((409, "name_taken", "A key is or was named 'ward-dashboard'."))
)
def create_key(request: KeyIn, scope: CurrentScope) -> NewKeyOut:
    """Make a key. `predict` reads models and predicts, `train` also handles data, and `admin` also keys and audit."""
    key, secret = keys.create(scope, **dict(request))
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


@routes.post(
    "/projects", status_code=201, responses=documented((409, "name_taken", "A project is already named that."))
)
def create_project(request: ProjectIn, scope: CurrentScope) -> ProjectOut:
    """Its datasets, jobs, models, kept predictions and audit trail are apart from every other's."""
    return ProjectOut.model_validate(projects.create(scope, name=request.name))


@routes.get("/projects")
def list_projects(scope: CurrentScope, window: Paging) -> PageOut[ProjectOut]:
    """Oldest first."""
    return PageOut[ProjectOut].model_validate(projects.search(scope, window))


@routes.get("/people")
def list_people(scope: CurrentScope, window: Paging) -> PageOut[PersonOut]:
    """Those who have come through the sign-in provider."""
    return PageOut[PersonOut].model_validate(projects.people(scope, window))


@routes.post("/grants", status_code=201)
def create_grant(request: GrantIn, scope: CurrentScope) -> GrantOut:
    """Give a person or a group a role. Without one, nobody who signs in can do anything."""
    return GrantOut.model_validate(projects.grant(scope, **dict(request)))


@routes.get("/grants")
def list_grants(scope: CurrentScope, window: Paging) -> PageOut[GrantOut]:
    """Oldest first."""
    return PageOut[GrantOut].model_validate(projects.grants(scope, window))


@routes.delete("/grants/{grant_id}", status_code=204)
def withdraw_grant(grant_id: str, scope: CurrentScope) -> None:
    """It ends at once, also for those who are signed in."""
    projects.withdraw(scope, grant_id=grant_id)
