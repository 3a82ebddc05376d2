"""Keys, workers and the audit trail."""

from typing import Annotated, Any

from fastapi import Query, Request, Response

from app.audit import service as audit
from app.db.context import Scope
from app.db.paging import Window
from app.identity import keys
from app.identity.schemas import KeyIn
from app.jobs import fleet
from app.web import forms, sessions
from app.web.guard import CurrentScope
from app.web.rendering import page, redirect
from app.web.sessions import PostedForm

routes = sessions.router("admin")


@routes.get("/admin")
def admin_page(request: Request, scope: CurrentScope, offset: Annotated[int, Query(ge=0, lt=2**31)] = 0) -> Response:
    return _page(request, scope, offset)


@routes.post("/admin")
def create_key(request: Request, scope: CurrentScope, form: PostedForm) -> Response:
    try:
        wanted = KeyIn.model_validate({name: forms.text(form, name) for name in KeyIn.model_fields})
        _, secret = keys.create(scope, name=wanted.name, role=wanted.role)
    except forms.REFUSALS as error:
        return _page(request, scope, problem=forms.explain_refusal(error))
    return _page(request, scope, secret=secret)


@routes.post("/admin/keys/{name}/revoke")
def revoke_key(name: str, scope: CurrentScope, form: PostedForm) -> Response:
    keys.revoke(scope, name=name)
    return redirect("admin")


def _page(request: Request, scope: Scope, offset: int = 0, **values: Any) -> Response:
    window = Window(25, offset)
    values |= {"keys": keys.search(scope, Window(500)).items, "trail": audit.search(scope, window)}
    return page(request, "admin.html", window=window, fleet=fleet.status(scope), **values)
