"""What a request must pass before its route reads the body: a key, a role and a size limit."""

import json
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Annotated, Any, ClassVar
from urllib.parse import unquote

from fastapi import APIRouter, Depends, HTTPException, Request, Response, Security, params
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.formparsers import MultiPartParser
from starlette.types import Message

from app.core.actor import Actor, Role
from app.core.batching import Batcher
from app.core.errors import BusyError, UnauthorizedError
from app.db.context import Context, Scope
from app.web.problems import documented
from ml.limits import MEGABYTE
from ml.messages import quote, suggestion

MOST_JSON_BYTES = 16 * MEGABYTE
_MOST_FIELDS = 20_000
_FULL_UPLOADS = 4
_FORM_BYTES = 4096  # Around an uploaded file.

_BEARER = HTTPBearer(
    auto_error=False,
    description="A key. The first is in `admin.key` in the data folder. "
    "An admin of all projects picks one with the header `X-Project`.",
)
COMMON_PROBLEMS = documented(
    (400, "bad_request", "The body is not JSON text in UTF-8."),
    (401, "invalid_key", "This key is unknown, or has been revoked."),
    (403, "forbidden", "This needs the role train, and yours is predict."),
    (404, "not_found", "No model is named 'syndrome'."),
    (413, "too_many_rows", "The table has more than 1,000,000 rows."),
    (429, "busy", "Too many files and reports are being worked on. Try again shortly."),
    (422, "unknown_column", "`target` names 'syndrom', which is not a column. Did you mean 'syndrome'?"),
)


class _Uploads:
    """Uploads are held in memory, so that no patient's row reaches a temporary folder. So their sum is bounded."""

    def __init__(self) -> None:
        MultiPartParser.spool_max_size = 0  # Which means never.
        self._held = 0

    @contextmanager
    def counted(self, request: Request, most: int) -> Iterator[Request]:
        """By the bytes that have come, since a client may announce many and send none."""
        own = 0

        async def receive() -> Message:
            nonlocal own
            message = await request.receive()
            size = len(message.get("body", b""))
            own, self._held = own + size, self._held + size
            if self._held > _FULL_UPLOADS * most:
                raise HTTPException(
                    429, "Too many large files are being uploaded. Try again shortly.", BusyError.headers
                )
            return message

        try:
            yield Request(request.scope, receive)
        finally:
            self._held -= own


_uploads = _Uploads()


class BoundedRequest(Request):
    """Refuses a body past its limit, and JSON that could be read in two ways or that Postgres would refuse."""

    def __init__(self, request: Request, most: int) -> None:
        too_large = HTTPException(413, f"The body is larger than {most / MEGABYTE:.3g} MB.")
        if int(request.headers.get("content-length", 0)) > most:
            raise too_large
        if "\0" in request.scope["path"] or b"%00" in request.scope["query_string"]:
            raise HTTPException(400, "The address holds a NUL character.")
        received = 0

        async def receive() -> Message:
            nonlocal received
            message = await request.receive()
            received += len(message.get("body", b""))
            if received > most:
                raise too_large
            return message

        super().__init__(request.scope, receive)

    async def json(self) -> Any:
        body = await self.body()
        try:
            parsed = json.loads(body.decode("utf-8-sig"), object_pairs_hook=_without_repeats)
            if b"\\u" in body and b"\\u0000" in json.dumps(parsed, ensure_ascii=False).encode():
                raise HTTPException(400, "The body holds a NUL character.")
        except UnicodeError:
            raise HTTPException(400, "The body is not JSON text in UTF-8.") from None
        return parsed


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(pairs) > _MOST_FIELDS:
        raise HTTPException(413, f"An object has more than {_MOST_FIELDS:,} fields.")
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise HTTPException(422, f"The field {name[:60]!a} is given twice.")
        fields[name] = value
    return fields


class GuardedRoute(APIRoute):
    """FastAPI spools a whole upload before it runs a dependency, so the key is checked here instead."""

    role: ClassVar[Role]
    refuses_unknown_parameters: ClassVar[bool] = False

    async def identify(self, request: Request) -> Actor:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secret.strip():
            raise UnauthorizedError("missing_key", "Send a key in the header `Authorization: Bearer KEY`.")
        checker: Batcher[tuple[str, str | None], Actor] = request.app.state.key_checker
        return await checker.submit(
            (secret.strip(), unquote(request.headers.get("x-project", "")).replace("\0", " ") or None)
        )

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        takes_json = self.body_field is not None and not isinstance(self.body_field.field_info, params.Form)
        parameters = _query_parameters(self.dependant)

        async def guarded(request: Request) -> Response:
            request.state.actor = await self.identify(request)
            request.state.actor.require(self.role)
            if self.refuses_unknown_parameters and request.scope["query_string"]:
                _check_parameters(request, parameters)
            is_upload = not takes_json and request.headers.get("content-type", "").lower().startswith("multipart/")
            most = request.app.state.context.settings.max_bytes + _FORM_BYTES if is_upload else MOST_JSON_BYTES
            if not is_upload:
                return await handle(BoundedRequest(request, most))
            with _uploads.counted(request, most) as counted:
                return await handle(BoundedRequest(counted, most))

        return guarded


def _query_parameters(dependant: Dependant) -> set[str]:
    return {each.alias for each in dependant.query_params}.union(*map(_query_parameters, dependant.dependencies))


def _check_parameters(request: Request, known: set[str]) -> None:
    """A misspelt `threshold` would otherwise give figures at another threshold."""
    for name in request.query_params:
        if name not in known:
            hint = suggestion(name, known) if known else "It takes none."
            raise HTTPException(422, f"This route has no parameter {quote(name)}. {hint}")


def router(
    role: Role,
    tag: str,
    prefix: str = "/v1",
    base: type[GuardedRoute] = GuardedRoute,
    refusals: dict[int | str, dict[str, Any]] = COMMON_PROBLEMS,
) -> APIRouter:
    """Routes that need a key with at least this role."""
    route_class = type("GuardedRoute", (base,), {"role": role, "refuses_unknown_parameters": True})
    return APIRouter(
        prefix=prefix, tags=[tag], route_class=route_class, dependencies=[Security(_BEARER)], responses=refusals
    )


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


async def scope_of(request: Request) -> Scope:
    return Scope.of(request.app.state.context, request.state.actor)


CurrentContext = Annotated[Context, Depends(_context)]
CurrentScope = Annotated[Scope, Depends(scope_of)]
