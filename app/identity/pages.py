"""Signing in and out, and the stylesheet that the pages share with the report."""

from collections.abc import Callable

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from app.core.errors import ServiceError
from app.identity import sign_in
from app.web import cookies, forms, sessions
from app.web.guard import BoundedRequest, CurrentContext
from app.web.problems import explain
from app.web.rendering import TEMPLATES, page, redirect

public = APIRouter(include_in_schema=False)
routes = sessions.router("predict")

_MOST_FORM_BYTES = 4096


@public.get("/evidence.css")
async def evidence_styles() -> Response:
    return Response(TEMPLATES.get_template("evidence.css").render(), media_type="text/css")


@public.get("/sign-in")
def sign_in_page(request: Request, context: CurrentContext, token: str | None = None) -> Response:
    if token is None:
        return page(request, "sign_in.html")
    return _open_session(request, lambda: sign_in.with_link(context, token))


@public.post("/sign-in")
async def sign_in_with_key(request: Request, context: CurrentContext) -> Response:
    sessions.refuse_other_sites(request)
    async with BoundedRequest(request, _MOST_FORM_BYTES).form(max_files=0) as form:
        key = forms.text(form, "key")
    return await run_in_threadpool(_open_session, request, lambda: sign_in.with_key(context, key))


@routes.post("/sign-out")
def sign_out(request: Request, context: CurrentContext, form: sessions.PostedForm) -> Response:
    sign_in.end(context, request.cookies[cookies.COOKIE])
    response = redirect("sign-in")
    response.delete_cookie(cookies.COOKIE)
    return response


def _open_session(request: Request, issue: Callable[[], str]) -> Response:
    try:
        token = issue()
    except ServiceError as error:
        return page(request, "sign_in.html", problem=explain(error))
    sign_in.end(request.app.state.context, request.cookies.get(cookies.COOKIE, ""))  # Nobody could sign it out now.
    response = redirect()
    cookies.set_session(request, response, token)
    return response
