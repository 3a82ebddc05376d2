"""Every failure as an RFC 9457 problem document."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from sqlalchemy import exc
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app.core.errors import ServiceError
from app.db.engine import is_full
from ml.messages import InputError, TooLargeError

MEDIA_TYPE = "application/problem+json"

_CODES = {404: "not_found", 405: "method_not_allowed", 413: "body_too_large", 422: "invalid_request", 429: "busy"}

_UNTRANSLATABLE = "22P05"

log = logging.getLogger(__name__)


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str

    @classmethod
    def of(cls, status: int, code: str, detail: str) -> "Problem":
        return cls(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)


def explain(error: Exception) -> Problem:
    match error:
        case ServiceError():
            return Problem.of(error.status, error.code, error.detail)
        case InputError():
            return Problem.of(413 if isinstance(error, TooLargeError) else 422, error.code, error.detail)
        case RequestValidationError():
            return Problem.of(422, "invalid_request", " ".join(map(_describe, error.errors()[:5])))
        case _ if is_full(error) or is_full(error.__cause__):
            log.error("The disk is full")
            return Problem.of(507, "storage_full", "The server's disk has no room for this. Nothing was stored.")
        case HTTPException():
            return Problem.of(error.status_code, _CODES.get(error.status_code, "bad_request"), error.detail)
        case ClientDisconnect():
            return Problem.of(400, "disconnected", "The request ended before its body did.")
        case exc.DataError() if getattr(error.orig, "sqlstate", None) == _UNTRANSLATABLE:
            return Problem.of(
                422, "wrong_encoding", "The database is not in UTF-8, and cannot hold a character of this name."
            )
        case exc.OperationalError() | exc.InterfaceError() | exc.TimeoutError():
            log.error("The database is unavailable", exc_info=error)
            return Problem.of(503, "database_unavailable", "The database cannot be reached. Try again shortly.")
        case _:
            log.error("A request failed unexpectedly", exc_info=error)
            return Problem.of(500, "internal_error", "Something went wrong. The server's log shows where.")


def respond(error: Exception) -> JSONResponse:
    problem = explain(error)
    return JSONResponse(problem.model_dump(), problem.status, getattr(error, "headers", None), MEDIA_TYPE)


def documented(*examples: tuple[int, str, str]) -> dict[int | str, dict[str, Any]]:
    """OpenAPI responses, each from a status, a code and a detail."""
    return {
        status: {
            "description": HTTPStatus(status).phrase,
            "content": {
                MEDIA_TYPE: {
                    "schema": Problem.model_json_schema(),
                    "example": Problem.of(status, code, detail).model_dump(),
                }
            },
        }
        for status, code, detail in examples
    }


def _describe(error: Mapping[str, Any]) -> str:
    """Where and what, but never the input, which may be a whole patient."""
    if error["type"] == "json_invalid":
        return f"The body is not valid JSON: {error['ctx']['error']}, at character {error['loc'][-1]}."
    if isinstance(error.get("input"), bytes):
        return "The body must be JSON, sent with Content-Type: application/json."
    place = ".".join(str(part)[:60] for part in error["loc"][1:])  # The first part is "body", "query" or the like.
    messages = {
        "extra_forbidden": "there is no such field",
        "string_pattern_mismatch": "use up to 64 letters, digits, spaces and ._-, starting with a letter",
    }
    return f"`{place or 'body'}`: {messages.get(error['type'], error['msg'].removeprefix('Value error, '))}."
