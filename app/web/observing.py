"""Around every request: an id, safe headers, a log line and Prometheus's counters."""

import logging
import time
import uuid

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.core import logs
from app.web import problems

log = logging.getLogger(__name__)

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)
_REQUESTS = Counter("maxminus_requests", "Requests answered.", ["method", "route", "status"], registry=REGISTRY)
_SECONDS = Histogram("maxminus_request_seconds", "Time to answer.", ["method", "route"], registry=REGISTRY)

_METHODS = {"GET", "POST", "PUT", "DELETE", "HEAD"}
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
    (b"referrer-policy", b"same-origin"),
]


class Observer:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, request_id, status = time.perf_counter(), uuid.uuid4().hex, 0
        logs.request_id.set(request_id)

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *_HEADERS, (b"x-request-id", request_id.encode())]
            await send(message)

        try:
            await self.app(scope, receive, send_with_headers)
        except Exception as error:
            response = problems.respond(error)
            if not status:
                await response(scope, receive, send_with_headers)
        # The route's pattern, since a path or a query holds whatever a client put in it.
        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in _METHODS else "other"
        seconds = time.perf_counter() - started
        _REQUESTS.labels(method, route, status).inc()
        _SECONDS.labels(method, route).observe(seconds)
        is_poll = method == "GET" and status < 400 and (route.startswith("/health") or route.endswith("{job_id}"))
        if not is_poll:
            log.info("%s %s", method, route, extra={"fields": {"status": status, "ms": round(seconds * 1000, 1)}})
        return None
