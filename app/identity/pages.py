"""Signing in and out, and the stylesheet that the pages share with the report."""

import re
from collections.abc import Callable
from urllib.parse import quote, unquote

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from app.audit import service as audit
from app.core.errors import NotFoundError, ServiceError
from app.identity import keys, sign_in
from app.identity.provider import Attempt
from app.web import cookies, forms, sessions
from app.web.guard import BoundedRequest, CurrentContext, CurrentScope
from app.web.problems import explain
from app.web.rendering import TEMPLATES, page, redirect

public = APIRouter(include_in_schema=False)
routes = sessions.router("predict")

_MOST_FORM_BYTES = 4096
_ATTEMPT = "maxminus_sign_in"
_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")  # A browser takes two slashes for another site.


@public.get("/evidence.css")
async def evidence_styles() -> Response:
    return Response(TEMPLATES.get_template("evidence.css").render(), media_type="text/css")


@public.get("/sign-in")
def sign_in_page(request: Request, context: CurrentContext, token: str | None = None, next: str = "") -> Response:
    if token is None:
        return page(request, "sign_in.html", next=next)
    return _open_session(request, lambda: sign_in.with_link(context, token), next)


@public.post("/sign-in")
async def sign_in_with_key(request: Request, context: CurrentContext) -> Response:
    sessions.refuse_other_sites(request)
    async with BoundedRequest(request, _MOST_FORM_BYTES).form(max_files=0) as form:
        key, back = forms.text(form, "key"), forms.text(form, "next")
    return await run_in_threadpool(_open_session, request, lambda: sign_in.with_key(context, key), back)


@public.get("/sign-in/provider")
def go_to_provider(request: Request, context: CurrentContext, next: str = "") -> Response:
    secret = keys.new_secret()
    try:
        response = RedirectResponse(_attempt(request, secret).address(), 303)
    except ServiceError as error:
        return page(request, "sign_in.html", problem=explain(error), next=next)
    is_secure = request.url.scheme == "https"
    response.set_cookie(
        _ATTEMPT, f"{secret}.{quote(next, safe='')}", 600, path="/sign-in", secure=is_secure, httponly=True
    )
    return response


@public.get("/sign-in/callback")
def return_from_provider(request: Request, context: CurrentContext, code: str = "", state: str = "") -> Response:
    secret, _, back = request.cookies.get(_ATTEMPT, "").partition(".")
    response = _open_session(
        request, lambda: sign_in.as_person(context, _attempt(request, secret).finish(code, state)), unquote(back)
    )
    response.delete_cookie(_ATTEMPT, path="/sign-in")
    return response


def _attempt(request: Request, secret: str) -> Attempt:
    settings = request.app.state.context.settings
    if not settings.oidc_issuer:
        raise NotFoundError("no_provider", "No sign-in provider is set. Sign in with a key.")
    return Attempt(settings, secret, f"{request.base_url}sign-in/callback")


@routes.post("/project")
def switch_project(request: Request, scope: CurrentScope, form: sessions.RepeatableForm) -> Response:
    sign_in.switch(scope, request.cookies[cookies.COOKIE], forms.text(form, "to"))
    return redirect()


@routes.post("/sign-out")
def sign_out(request: Request, scope: CurrentScope, form: sessions.RepeatableForm) -> Response:
    sign_in.end(scope, request.cookies[cookies.COOKIE])
    audit.store(scope.engine, [audit.entry(scope.actor, "sign_out")])
    response = redirect("sign-in")
    response.delete_cookie(cookies.COOKIE)
    return response


def _open_session(request: Request, issue: Callable[[], str], back: str) -> Response:
    try:
        token = issue()
    except ServiceError as error:
        sign_in.note_refusal(request.app.state.context, error)
        return page(request, "sign_in.html", problem=explain(error), next=back)
    sign_in.end(request.app.state.context, request.cookies.get(cookies.COOKIE, ""))  # Nobody could sign it out now.
    response = RedirectResponse(back if _OWN_PAGE.fullmatch(back) else "/", 303)
    cookies.set_session(request, response, token)
    return sessions.in_place(request, response)
