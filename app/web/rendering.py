"""Templates as responses."""

import secrets
from typing import Any
from urllib.parse import quote, urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from app.core import templating
from app.web.cookies import form_token
from app.web.forms import explain_refusal
from app.web.problems import Problem

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def address(*segments: object) -> str:
    return "/" + "/".join(quote(str(segment), safe="") for segment in segments)


_WITH_TEMPLATES = (
    "web",
    "audit",
    "home",
    "identity",
    "datasets",
    "jobs",
    "registry",
    "reports",
    "reviews",
    "predictions",
    "monitoring",
    "records",
    "operations",
)

TEMPLATES = templating.environment(*(f"app.{name}" for name in _WITH_TEMPLATES))
TEMPLATES.globals["address"] = address


def page(
    request: Request, template: str, *, problem: Problem | None = None, status: int = 200, **values: Any
) -> Response:
    """With a `problem`, a form is shown again with the reason on top."""
    actor = getattr(request.state, "actor", None)
    of_forms = {"csrf": form_token(request), "once": secrets.token_hex(16)}
    of_forms |= {"has_provider": request.app.state.context.settings.oidc_issuer or ""}
    html = TEMPLATES.get_template(template).render(actor=actor, problem=problem, **of_forms, **values)
    return HTMLResponse(html, status, {"Content-Security-Policy": POLICY})


def error_page(request: Request, error: Exception) -> Response:
    problem = explain_refusal(error)
    return page(request, "error.html", problem=problem, status=problem.status)


def redirect(*segments: object, **query: object) -> Response:
    return RedirectResponse(address(*segments) + (f"?{urlencode(query)}" if query else ""), 303)
