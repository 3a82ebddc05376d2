"""The application: the API's routes and the web pages on one set of services."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from urllib.parse import unquote

from anyio.to_thread import current_default_thread_limiter
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.routing import Match

from app.audit import pages as audit_pages
from app.audit import routes as audit_routes
from app.core import isolation
from app.core.batching import Batcher
from app.datasets import pages as datasets_pages
from app.datasets import routes as datasets_routes
from app.db.context import Context
from app.home import pages as home_pages
from app.identity import keys
from app.identity import pages as identity_pages
from app.identity import routes as identity_routes
from app.jobs import fleet
from app.jobs import pages as jobs_pages
from app.jobs import routes as jobs_routes
from app.monitoring import kept
from app.monitoring import pages as monitoring_pages
from app.monitoring import routes as monitoring_routes
from app.operations import pages as operations_pages
from app.operations import routes as operations_routes
from app.predictions import pages as predictions_pages
from app.predictions import routes as predictions_routes
from app.predictions.service import Predictions
from app.records import calls as records_calls
from app.records import pages as records_pages
from app.records import routes as records_routes
from app.registry import pages as registry_pages
from app.registry import routes as registry_routes
from app.reports import pages as reports_pages
from app.reports import routes as reports_routes
from app.reviews import pages as reviews_pages
from app.reviews import routes as reviews_routes
from app.web import problems, rendering
from app.web.observing import Observer

ROUTERS = (
    predictions_routes.routes,  # First, since routes are tried in order and these are called most.
    datasets_routes.routes,
    jobs_routes.routes,
    registry_routes.reading,
    registry_routes.managing,
    reports_routes.reading,
    reports_routes.managing,
    reviews_routes.routes,
    monitoring_routes.routes,
    records_calls.assessing,
    records_calls.hooked,
    records_routes.routes,
    records_routes.trusting,
    identity_routes.routes,
    audit_routes.routes,
    operations_routes.health,
    operations_routes.routes,
    identity_pages.public,
    identity_pages.routes,
    home_pages.viewing,
    datasets_pages.routes,
    jobs_pages.routes,
    registry_pages.viewing,
    registry_pages.routes,
    reports_pages.routes,
    reviews_pages.routes,
    monitoring_pages.routes,
    records_pages.routes,
    records_pages.trusting,
    predictions_pages.routes,
    operations_pages.routes,
    audit_pages.routes,
)
_LAST_COUNT_SECONDS = 2
_THREADS = 128  # More than all the bounded queues can hold waiting, so that some are always free.

DESCRIPTION = """
Train and serve clinical prediction models on tables with gaps. **This is not a medical device.**

1. Press **Authorize** and paste a key. The first is in the file that `maxminus serve` names when it starts.
2. Upload a table with `POST /v1/datasets`. `GET /v1/examples/synthetic-cohort.csv` gives a synthetic one to try.
3. Train with `POST /v1/jobs`, giving the dataset's `id`, and poll `GET /v1/jobs/{job_id}` until it has succeeded.
4. See how good the model is with `GET /v1/models/{name}`.
5. Predict with `POST /v1/models/{name}/predictions`.

Every example here is made up. An error is an RFC 9457 problem document with a stable `code`.
"""


def create_app(context: Context) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        isolation.launcher()
        current_default_thread_limiter().total_tokens = _THREADS
        stopping = threading.Event()
        threading.Thread(target=fleet.sweep_until, args=(context, stopping), daemon=True).start()
        threading.Thread(target=kept.expire_until, args=(context, stopping), daemon=True).start()
        counting = threading.Thread(target=app.state.predictions.counter.count_until, args=(stopping,), daemon=True)
        counting.start()
        yield
        stopping.set()
        counting.join(_LAST_COUNT_SECONDS)

    app = FastAPIOffline(
        title="maxminus",
        version=version("maxminus"),
        description=DESCRIPTION,
        openapi_tags=[{"name": name} for name in ("datasets", "jobs", "models", "predictions")],
        redoc_url=None,
        lifespan=lifespan,
        generate_unique_id_function=lambda route: route.name,
        swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
        # Its records of failed validations would hold patients' values.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.context, app.state.predictions = context, Predictions(context)
    app.state.key_checker = Batcher(partial(keys.authenticate_all, context))
    app.add_middleware(records_calls.FromAnyOrigin)
    app.add_middleware(Observer)
    for kind in (HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _respond)
    app.mount("/static", StaticFiles(packages=[("app.web", "static")]))
    for routes in ROUTERS:
        app.include_router(routes)
    return app


def _page_above(request: Request) -> str | None:
    """For the address of a form, which Back or a bookmark may ask for."""
    path, pages = request.scope["raw_path"].decode(), [route for router in ROUTERS for route in router.routes]

    def takes(method: str, path: str) -> bool:
        asked = {**request.scope, "method": method, "path": unquote(path)}
        return any(route.matches(asked)[0] == Match.FULL for route in pages)

    if takes("GET", path) or not takes("POST", path):
        return None
    while path and not takes("GET", path):
        path = path.rpartition("/")[0]
    return path or "/"


async def _respond(request: Request, error: Exception) -> Response:
    is_browser = "text/html" in request.headers.get("accept", "") and not request.url.path.startswith("/v1")
    if (
        is_browser
        and request.method == "GET"
        and getattr(error, "status_code", None) in (404, 405)
        and (above := _page_above(request))
    ):
        return RedirectResponse(above, 303)
    return rendering.error_page(request, error) if is_browser else problems.respond(error)
