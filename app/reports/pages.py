"""Validating a version on another table, with a form for reading that table, and recalibrating to it."""

from typing import Any

from fastapi import Request, Response
from starlette.datastructures import FormData

from app.datasets import service as datasets
from app.datasets.schemas import DatasetOut
from app.db.context import Scope
from app.jobs import filled_forms
from app.jobs import forms as job_forms
from app.jobs import service as jobs
from app.jobs.requests import ValidationRequest
from app.registry import service as registry
from app.reports import updates
from app.reports.schemas import ThresholdIn
from app.web import forms, sessions
from app.web.guard import CurrentScope
from app.web.problems import Problem
from app.web.rendering import page, redirect
from app.web.sessions import PostedForm

routes = sessions.router("train")

_VALIDATIONS = "/models/{name}/versions/{version}/validations"


@routes.get(_VALIDATIONS)
def validation_page(
    name: str, version: str, dataset_id: str, request: Request, scope: CurrentScope, job: str = ""
) -> Response:
    dataset, form = DatasetOut.of(datasets.get(scope, dataset_id)), FormData()
    if job and isinstance(earlier := jobs.request_of(jobs.get(scope, job)), ValidationRequest):
        model_columns = registry.get_version(scope, name, version)[1].table.columns
        form = filled_forms.of_validation(earlier, [each.name for each in dataset.columns], model_columns).form
    return _page(request, scope, name, version, dataset, form)


@routes.post(_VALIDATIONS)
def validate(name: str, version: str, request: Request, scope: CurrentScope, form: PostedForm) -> Response:
    dataset = DatasetOut.of(datasets.get(scope, forms.text(form, "dataset_id")))
    _, record = registry.get_version(scope, name, version)
    try:
        columns = [each.name for each in dataset.columns]
        given = job_forms.validation_request(form, dataset.id, columns, record.table.columns)
        job = jobs.validate(scope, given, name=name, version=version)
    except forms.REFUSALS as error:
        return _page(
            request, scope, name, version, dataset, form, forms.explain_refusal(error, job_forms.controls_of(dataset))
        )
    return redirect("jobs", job.id)


@routes.post(_VALIDATIONS + "/{validation_id}/recalibration")
def recalibrate(name: str, version: str, validation_id: str, scope: CurrentScope, form: PostedForm) -> Response:
    number = updates.recalibrate(scope, name=name, version=version, validation_id=validation_id)
    return redirect("models", name, "versions", number)


@routes.post("/models/{name}/versions/{version}/threshold")
def adopt_threshold(name: str, version: str, scope: CurrentScope, form: PostedForm) -> Response:
    given = ThresholdIn.model_validate(
        {field: forms.text(form, field) or None for field in ThresholdIn.model_fields}, strict=False
    )
    return redirect(
        "models", name, "versions", updates.adopt_threshold(scope, name=name, version=version, **dict(given))
    )


def _page(
    request: Request,
    scope: Scope,
    name: str,
    version: str,
    dataset: DatasetOut,
    form: FormData,
    problem: Problem | None = None,
) -> Response:
    found, record = registry.get_version(scope, name, version)
    needed = [*record.table.outcome.columns, *(feature.name for feature in record.table.features)]
    present = {each.name for each in dataset.columns}
    absent = {record.table.columns.index(each): each for each in needed if each not in present}
    values: dict[str, Any] = {"version": found, "dataset": dataset, "needed": needed, "absent": absent}
    return page(request, "validation.html", problem=problem, form=form, **values)
