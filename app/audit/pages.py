"""Searching the audit trail."""

from typing import Annotated, get_args

from fastapi import Query, Request, Response

from app.audit import service as audit
from app.db.paging import Window
from app.web import sessions
from app.web.guard import CurrentScope
from app.web.rendering import page

routes = sessions.router("admin")


@routes.get("/audit")
def audit_page(request: Request, scope: CurrentScope, offset: Annotated[int, Query(ge=0, lt=2**31)] = 0) -> Response:
    given = {name: text for name in audit.Filter.model_fields if (text := request.query_params.get(name, "").strip())}
    window = Window(50, offset)
    trail = audit.search(scope, window, audit.Filter.model_validate(given))
    return page(request, "audit.html", trail=trail, window=window, given=given, actions=sorted(get_args(audit.Action)))
