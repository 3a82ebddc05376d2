"""Keys, workers and the audit trail."""

from typing import Annotated, Any

from fastapi import Query, Request, Response

from app.api.guard import Caller, CurrentContext
from app.api.schemas.administration import KeyIn
from app.services import audit, fleet, keys
from app.services.context import Context, Window
from app.web import forms, sessions
from app.web.rendering import page, redirect
from app.web.sessions import PostedForm

routes = sessions.router("admin")


@routes.get("/admin")
def admin_page(
    request: Request, context: CurrentContext, offset: Annotated[int, Query(ge=0, lt=2**31)] = 0
) -> Response:
    return _page(request, context, offset)


@routes.post("/admin")
def create_key(request: Request, context: CurrentContext, actor: Caller, form: PostedForm) -> Response:
    try:
        wanted = KeyIn.model_validate({name: forms.text(form, name) for name in KeyIn.model_fields})
        _, secret = keys.create(context, actor, name=wanted.name, role=wanted.role)
    except forms.REFUSALS as error:
        return _page(request, context, problem=forms.explain_refusal(error))
    return _page(request, context, secret=secret)


@routes.post("/admin/keys/{name}/revoke")
def revoke_key(name: str, context: CurrentContext, actor: Caller, form: PostedForm) -> Response:
    keys.revoke(context, actor, name=name)
    return redirect("admin")


def _page(request: Request, context: Context, offset: int = 0, **values: Any) -> Response:
    window = Window(25, offset)
    values |= {"keys": keys.search(context, Window(500)).items, "trail": audit.search(context, window)}
    return page(request, "admin.html", window=window, fleet=fleet.status(context), **values)
