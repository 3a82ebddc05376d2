"""Who a browser is, whether a form really came from one of our pages, and whether it has come before."""

import hashlib
import secrets
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Annotated, Any
from urllib.parse import urlencode, urlsplit

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from starlette.datastructures import FormData, UploadFile

from app.core.actor import Actor, Role
from app.core.errors import ConflictError, ForbiddenError, UnauthorizedError
from app.identity import sign_in, submissions
from app.web import rendering
from app.web.cookies import COOKIE, form_token
from app.web.guard import GuardedRoute

_MOST_FIELDS = 20_000  # The training form has a few for each column.
_ANYWHERE = ("/project", "/sign-out")
_IN_PLACE = "x-in-place"  # Sent by site.js, which posts a form without leaving its page.


class _RepeatError(Exception):
    """With where the form led the first time."""


class PageRoute(GuardedRoute):
    async def identify(self, request: Request) -> Actor:
        return await run_in_threadpool(sign_in.identify, request.app.state.context, request.cookies.get(COOKIE, ""))

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def as_page(request: Request) -> Response:
            try:
                response = await handle(request)
            except UnauthorizedError:
                return _to_sign_in(request)
            except _RepeatError as repeat:
                response = RedirectResponse(repeat.args[0], 303)
            except Exception as error:
                response = rendering.error_page(request, error)
            if digest := getattr(request.state, "submission", None):
                location = response.headers.get("location")
                await run_in_threadpool(submissions.settle, request.app.state.context, digest, location)
            return in_place(request, response)

        return as_page


def router(role: Role) -> APIRouter:
    """Pages that need a session with at least this role."""
    return APIRouter(route_class=type("PageRoute", (PageRoute,), {"role": role}), include_in_schema=False)


def in_place(request: Request, response: Response) -> Response:
    """A script would follow a redirect itself, and the page would then be made twice."""
    if response.status_code == 303 and _IN_PLACE in request.headers:
        response.status_code = 200
    return response


def _to_sign_in(request: Request) -> Response:
    if _IN_PLACE in request.headers:
        return Response(headers={"X-Signed-Out": "true"})
    wanted = request.url if request.method == "GET" else urlsplit(request.headers.get("referer", "/"))
    back = request.scope["raw_path"].decode() if request.method == "GET" else wanted.path
    back += f"?{wanted.query}" if wanted.query else ""
    return RedirectResponse("/sign-in" if back == "/" else f"/sign-in?{urlencode({'next': back})}", 303)


def refuse_other_sites(request: Request) -> None:
    if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        raise ForbiddenError("cross_site", "This form was sent from another site.")


async def _checked_form(request: Request) -> AsyncIterator[FormData]:
    refuse_other_sites(request)
    async with request.form(max_files=1, max_fields=_MOST_FIELDS) as form:
        # No other site can send a header of ours, so with one the form may be of the session before.
        has_token = secrets.compare_digest(str(form.get("csrf", "")).encode(), form_token(request).encode())
        if not has_token and _IN_PLACE not in request.headers:
            raise ForbiddenError("stale_form", "This form is out of date. Go back, reload the page and try again.")
        if (project := form.get("in_project")) not in (
            None,
            request.state.actor.project,
        ) and request.url.path not in _ANYWHERE:
            raise ConflictError("other_project", f"This page is of the project {project}, and you have switched since.")
        yield form


RepeatableForm = Annotated[FormData, Depends(_checked_form)]  # For one that changes nothing.


def _form_once(request: Request, form: RepeatableForm) -> FormData:
    """Each page has its own `once`, so the same deed from a fresh page is done again."""
    digest = hashlib.sha256(f"{request.cookies.get(COOKIE)} {request.url.path}".encode())
    for name, value in form.multi_items():
        if isinstance(value, UploadFile):
            digest.update(hashlib.file_digest(value.file, "sha256").digest())  # type: ignore[call-overload]
            value.file.seek(0)
        else:
            digest.update(repr((name, value)).encode())
    if location := submissions.claim(request.app.state.context, digest.hexdigest()):
        raise _RepeatError(location)
    request.state.submission = digest.hexdigest()
    return form


PostedForm = Annotated[FormData, Depends(_form_once)]
