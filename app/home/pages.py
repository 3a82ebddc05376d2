"""The home page: models, tables and jobs."""

from typing import Annotated, Any

from fastapi import Query, Request, Response

from app.datasets import service as datasets
from app.db.context import Scope
from app.db.paging import Window
from app.jobs import fleet
from app.jobs import service as jobs
from app.jobs.schemas import JobOut
from app.registry import service as registry
from app.registry.schemas import ModelOut
from app.web import sessions
from app.web.guard import CurrentScope
from app.web.problems import Problem
from app.web.rendering import page

viewing = sessions.router("predict")


Offset = Annotated[int, Query(ge=0, lt=2**31)]


@viewing.get("/")
def home(request: Request, scope: CurrentScope, offset: Offset = 0) -> Response:
    return home_page(request, scope, Window(20, offset))


def home_page(request: Request, scope: Scope, window: Window, problem: Problem | None = None) -> Response:
    models = registry.search(scope, window)
    values: dict[str, Any] = {"models": [ModelOut.of_all(model) for model in models.items], "total": models.total}
    if scope.actor.may("train"):
        tables, recent = datasets.search(scope, window), jobs.search(scope, window)
        has_workers = fleet.has_workers(scope)
        values |= {"datasets": tables.items, "jobs": [JobOut.of(job, has_workers=has_workers) for job in recent.items]}
        values["total"] = max(models.total, tables.total, recent.total)
    return page(request, "home.html", problem=problem, window=window, **values)
