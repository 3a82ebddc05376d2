"""The home page, uploading a table, and the form that trains on it."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, Literal, get_args, get_origin

from fastapi import Query, Request, Response
from pydantic import ValidationError
from starlette.datastructures import FormData

from app.api.guard import Caller, CurrentContext
from app.api.problems import Problem
from app.api.schemas.common import ReadingIn
from app.api.schemas.datasets import DatasetForm, DatasetOut
from app.api.schemas.jobs import JobOut
from app.api.schemas.models import ModelOut
from app.names import suggested_name
from app.services import datasets, fleet, jobs, registry
from app.services.context import Actor, Context, Window
from app.web import forms, sessions
from app.web.rendering import page, redirect
from app.web.sessions import PostedForm
from ml import synthetic
from ml.messages import InputError
from ml.options import TrainingOptions
from ml.tables.options import ReadOptions

viewing = sessions.router("predict")
routes = sessions.router("train")

Offset = Annotated[int, Query(ge=0, lt=2**31)]


@viewing.get("/")
def home(request: Request, context: CurrentContext, actor: Caller, offset: Offset = 0) -> Response:
    return _home(request, context, actor, Window(20, offset))


@routes.post("/datasets")
def upload(request: Request, context: CurrentContext, actor: Caller, form: PostedForm) -> Response:
    try:
        given = DatasetForm.model_validate(forms.file_fields(form))
        options = given.read_options(context.settings)
        dataset = datasets.create(context, actor, data=given.file.file.read(), name=given.chosen_name, options=options)
    except forms.REFUSALS as error:
        return _home(request, context, actor, Window(20), forms.explain_refusal(error))
    return redirect("datasets", dataset.id)


@routes.post("/examples/synthetic-cohort")
def upload_example(context: CurrentContext, actor: Caller, form: PostedForm) -> Response:
    dataset = datasets.create(
        context, actor, data=synthetic.cohort_csv(), name="synthetic-cohort", options=ReadOptions()
    )
    return redirect("datasets", dataset.id)


@routes.get("/datasets/{dataset_id}")
def dataset_page(dataset_id: str, request: Request, context: CurrentContext, actor: Caller) -> Response:
    return _dataset(request, context, actor, DatasetOut.of(datasets.get(context, dataset_id)), FormData())


@routes.post("/datasets/{dataset_id}")
def train(dataset_id: str, request: Request, context: CurrentContext, actor: Caller, form: PostedForm) -> Response:
    dataset = DatasetOut.of(datasets.get(context, dataset_id))
    try:
        given = forms.training_request(form, dataset.id, [each.name for each in dataset.columns])
        job = jobs.train(context, actor, given, ask_for_event=forms.text(form, "event") != "neither")
    except jobs.UnknownEventError as question:
        return _dataset(request, context, actor, dataset, form, classes=question.classes)
    except forms.REFUSALS as error:
        return _dataset(request, context, actor, dataset, form, forms.explain_refusal(error))
    return redirect("jobs", job.id)


@routes.post("/datasets/{dataset_id}/preview")
def preview(dataset_id: str, request: Request, context: CurrentContext, actor: Caller, form: PostedForm) -> Response:
    return _dataset(request, context, actor, DatasetOut.of(datasets.get(context, dataset_id)), form)


@routes.post("/datasets/{dataset_id}/rereading")
def reread(dataset_id: str, request: Request, context: CurrentContext, actor: Caller, form: PostedForm) -> Response:
    first = DatasetOut.of(datasets.get(context, dataset_id))
    try:
        options = ReadingIn.model_validate(forms.reading_fields(form, first.origin)).read_options(context.settings)
        dataset = datasets.reread(context, actor, dataset_id=dataset_id, options=options)
    except forms.REFUSALS as error:
        return _dataset(request, context, actor, first, FormData(), forms.explain_refusal(error))
    datasets.delete_if_unused(context, actor, dataset_id=dataset_id)
    return redirect("datasets", dataset.id)


@routes.post("/datasets/{dataset_id}/delete")
def delete(dataset_id: str, context: CurrentContext, actor: Caller, form: PostedForm) -> Response:
    datasets.delete(context, actor, dataset_id=dataset_id)
    return redirect()


def _home(request: Request, context: Context, actor: Actor, window: Window, problem: Problem | None = None) -> Response:
    models = registry.search(context, window)
    values: dict[str, Any] = {"models": [ModelOut.of_all(model) for model in models.items], "total": models.total}
    if actor.may("train"):
        tables, recent = datasets.search(context, window), jobs.search(context, window)
        has_workers = fleet.has_workers(context)
        values |= {"datasets": tables.items, "jobs": [JobOut.of(job, has_workers=has_workers) for job in recent.items]}
        values["total"] = max(models.total, tables.total, recent.total)
    return page(request, "home.html", problem=problem, window=window, **values)


def _dataset(
    request: Request,
    context: Context,
    actor: Actor,
    dataset: DatasetOut,
    form: FormData,
    problem: Problem | None = None,
    classes: Sequence[str] = (),
) -> Response:
    """With `classes`, it asks which of them is the event."""
    read = partial(datasets.preview, context, actor, dataset_id=dataset.id, with_map=True)
    try:
        shown = read(corrections=forms.corrections(form, [each.name for each in dataset.columns]))
    except (InputError, ValidationError) as error:
        shown, problem = read(corrections={}), problem or forms.explain_refusal(error)
    options = [
        (name, field, get_args(field.annotation) if get_origin(field.annotation) is Literal else ())
        for name, field in TrainingOptions.model_fields.items()
    ]
    return page(
        request,
        "dataset.html",
        problem=problem,
        dataset=dataset,
        form=form,
        classes=classes,
        shown=shown,
        options=options,
        suggested_name=suggested_name(dataset.name),
    )
