"""Keys, people, projects and workers."""

import hmac
import secrets
from typing import Any

from fastapi import Request, Response
from starlette.datastructures import FormData

from app.db.context import Scope
from app.db.paging import Window
from app.identity import keys, projects
from app.identity.schemas import GrantIn, KeyIn, ProjectIn
from app.jobs import fleet
from app.records import systems
from app.web import forms, sessions
from app.web.cookies import COOKIE
from app.web.guard import CurrentScope
from app.web.rendering import page, redirect
from app.web.sessions import PostedForm

routes = sessions.router("admin")


@routes.get("/admin")
def admin_page(request: Request, scope: CurrentScope, made: str = "") -> Response:
    secret = _secret(request, made)
    return _page(request, scope, FormData(), secret=secret if made and keys.was_just_made(scope, secret) else None)


@routes.post("/admin")
def create_key(request: Request, scope: CurrentScope, form: PostedForm) -> Response:
    receipt = secrets.token_hex(16)
    try:
        given = {name: forms.text(form, name) or None for name in KeyIn.model_fields}
        wanted = KeyIn.model_validate(
            given | {"expires_at": given["expires_at"] and f"{given['expires_at']}T23:59:59Z", **_reach(scope, form)}
        )
        keys.create(scope, **dict(wanted), secret=_secret(request, receipt))
    except forms.REFUSALS as error:
        problem = forms.explain_refusal(error)
        detail = problem.detail.replace("`name`", "Name")
        return _page(
            request,
            scope,
            form,
            problem=problem.model_copy(update={"control": problem.control or "name", "detail": detail}),
        )
    return redirect("admin", made=receipt)


def _reach(scope: Scope, form: FormData) -> dict[str, str | None]:
    if forms.text(form, "role") == "admin of all":
        scope.actor.require_deployment()
        return {"role": "admin", "project": None}
    return {"role": forms.text(form, "role"), "project": scope.actor.project}


@routes.post("/admin/projects")
def create_project(scope: CurrentScope, form: PostedForm) -> Response:
    projects.create(scope, name=ProjectIn(name=forms.text(form, "project_name")).name)
    return redirect("admin")


@routes.post("/admin/grants")
def grant(scope: CurrentScope, form: PostedForm) -> Response:
    whom = {name: forms.text(form, name) or None for name in ("person", "group")}
    projects.grant(scope, **dict(GrantIn.model_validate(whom | _reach(scope, form))))
    return redirect("admin")


@routes.post("/admin/grants/{grant_id}/withdraw")
def withdraw_grant(grant_id: str, scope: CurrentScope, form: PostedForm) -> Response:
    projects.withdraw(scope, grant_id=grant_id)
    return redirect("admin")


def _secret(request: Request, receipt: str) -> str:
    """Only this session can work it out, so a repeated form can show it again although it is stored nowhere."""
    return "mm_" + hmac.new(request.cookies[COOKIE].encode(), f"key {receipt}".encode(), "sha256").hexdigest()


@routes.post("/admin/keys/{name}/revoke")
def revoke_key(name: str, scope: CurrentScope, form: PostedForm) -> Response:
    keys.revoke(scope, name=name)
    return redirect("admin")


def _page(request: Request, scope: Scope, form: FormData, secret: str | None = None, **values: Any) -> Response:
    values |= {"people": projects.people(scope, Window(500)).items, "grants": projects.grants(scope, Window(500)).items}
    values |= {"systems": systems.search(scope, Window(500)).items}
    listed = keys.search(scope, Window(500)).items
    return page(request, "admin.html", keys=listed, fleet=fleet.status(scope), form=form, secret=secret, **values)
