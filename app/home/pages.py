"""The home page: models, tables and jobs."""

from typing import Annotated, Any

from fastapi import Request, Response
from pydantic import Field, TypeAdapter
from starlette.datastructures import FormData

from app.datasets import service as datasets
from app.db.context import Scope
from app.db.paging import Page, Window
from app.jobs import fleet
from app.jobs import service as jobs
from app.jobs.schemas import JobOut
from app.monitoring import service as monitoring
from app.registry import service as registry
from app.registry.schemas import ModelOut
from app.web import sessions
from app.web.guard import CurrentScope
from app.web.problems import Problem
from app.web.rendering import page

viewing = sessions.router("predict")


_LISTS = ("models", "tables", "jobs")
_OFFSET = TypeAdapter(Annotated[int, Field(ge=0, lt=2**31)])


@viewing.get("/")
def home(request: Request, scope: CurrentScope) -> Response:
    return home_page(request, scope)


def home_page(request: Request, scope: Scope, problem: Problem | None = None, form: FormData | None = None) -> Response:
    """Each list has its own pages."""
    offsets = {name: _OFFSET.validate_python(request.query_params.get(name, 0)) for name in _LISTS}
    windows = {name: Window(20, offset) for name, offset in offsets.items()}
    models = registry.search(scope, windows["models"])
    values: dict[str, Any] = {"models": Page([ModelOut.of_all(model) for model in models.items], models.total)}
    values["alerts"] = monitoring.current_alerts(scope)
    if scope.actor.may("train"):
        recent, has_workers = jobs.search(scope, windows["jobs"]), fleet.has_workers(scope)
        values["jobs"] = Page([JobOut.of(job, has_workers=has_workers) for job in recent.items], recent.total)
        values["datasets"] = datasets.search(scope, windows["tables"])
    return page(request, "home.html", problem=problem, windows=windows, offsets=offsets, form=form or {}, **values)
