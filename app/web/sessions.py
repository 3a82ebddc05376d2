"""Who a browser is, and whether a form really came from one of our pages."""

import secrets
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from starlette.datastructures import FormData

from app.core.actor import Actor, Role
from app.core.errors import ForbiddenError, UnauthorizedError
from app.identity import sign_in
from app.web import rendering
from app.web.cookies import COOKIE, form_token
from app.web.guard import GuardedRoute

_MOST_FIELDS = 20_000  # The training form has a few for each column.


class PageRoute(GuardedRoute):
    async def identify(self, request: Request) -> Actor:
        return await run_in_threadpool(sign_in.identify, request.app.state.context, request.cookies.get(COOKIE, ""))

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def as_page(request: Request) -> Response:
            try:
                return await handle(request)
            except UnauthorizedError:
                return RedirectResponse("/sign-in", 303)
            except Exception as error:
                return rendering.error_page(request, error)

        return as_page


def router(role: Role) -> APIRouter:
    """Pages that need a session with at least this role."""
    return APIRouter(route_class=type("PageRoute", (PageRoute,), {"role": role}), include_in_schema=False)


def refuse_other_sites(request: Request) -> None:
    if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        raise ForbiddenError("cross_site", "This form was sent from another site.")


async def _checked_form(request: Request) -> AsyncIterator[FormData]:
    refuse_other_sites(request)
    async with request.form(max_files=1, max_fields=_MOST_FIELDS) as form:
        if not secrets.compare_digest(str(form.get("csrf", "")).encode(), form_token(request).encode()):
            raise ForbiddenError("stale_form", "This form is out of date. Go back, reload the page and try again.")
        yield form


PostedForm = Annotated[FormData, Depends(_checked_form)]
