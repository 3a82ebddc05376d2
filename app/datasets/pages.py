"""Uploading a table, looking it over, and the form that trains on it."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Literal, get_args, get_origin

from fastapi import Request, Response
from pydantic import ValidationError
from starlette.datastructures import FormData

from app.core.errors import NotFoundError
from app.core.names import suggested_name
from app.datasets import service as datasets
from app.datasets.schemas import DatasetForm, DatasetOut
from app.db.context import Scope
from app.home.pages import home_page
from app.jobs import filled_forms, outcome_form
from app.jobs import forms as job_forms
from app.jobs import service as jobs
from app.jobs.requests import TrainingRequest
from app.web import forms, sessions
from app.web.guard import CurrentScope
from app.web.problems import Problem
from app.web.rendering import page, redirect
from app.web.schemas import ReadingIn
from app.web.sessions import PostedForm
from ml import synthetic
from ml.messages import InputError
from ml.options import TrainingOptions
from ml.outcomes.spec import TimeUnit
from ml.tables.options import Origin, ReadOptions

routes = sessions.router("train")


@routes.post("/datasets")
def upload(request: Request, scope: CurrentScope, form: PostedForm) -> Response:
    try:
        given = DatasetForm.model_validate(forms.file_fields(form))
        options = given.read_options(scope.settings)
        dataset = datasets.create(scope, data=given.file.file.read(), name=given.chosen_name, options=options)
    except forms.REFUSALS as error:
        return home_page(request, scope, forms.explain_refusal(error), form)
    return redirect("datasets", dataset.id)


@routes.post("/examples/synthetic-cohort")
def upload_example(scope: CurrentScope, form: PostedForm) -> Response:
    overlapping = forms.text(form, "syndromes") == "overlapping"
    name = "synthetic-overlapping" if overlapping else "synthetic-cohort"
    dataset = datasets.create(
        scope, data=synthetic.cohort_csv(overlapping=overlapping), name=name, options=ReadOptions()
    )
    return redirect("datasets", dataset.id)


@routes.get("/datasets/{dataset_id}")
def dataset_page(
    dataset_id: str,
    request: Request,
    scope: CurrentScope,
    job: str = "",
    model: str = "",
    version: str = "",
    blank: bool = False,
) -> Response:
    """Filled in as that job or that version was, or else as the table's last job."""
    dataset = DatasetOut.of(datasets.get(scope, dataset_id))
    earlier = None if blank else _earlier_request(scope, dataset, job, model, version)
    if earlier is None:
        return _dataset(request, scope, dataset, FormData())
    filled = filled_forms.of_training(earlier, [each.name for each in dataset.columns])
    return _dataset(request, scope, dataset, filled.form, filled=filled)


def _earlier_request(
    scope: Scope, dataset: DatasetOut, job_id: str, model: str, version: str
) -> TrainingRequest | None:
    if model:
        return jobs.request_of_version(scope, name=model, version=version)
    job = jobs.get(scope, job_id) if job_id else jobs.latest_training(scope, dataset.id)
    with suppress(NotFoundError):  # The version may be gone.
        if job and job.version and job.kind == "train":
            return jobs.request_of_version(scope, name=job.model_name, version=str(job.version))
        if job is None and dataset.revision:
            return jobs.request_of_version(scope, name=dataset.revision.model, version=str(dataset.revision.version))
    request = jobs.request_of(job) if job else None
    return request if isinstance(request, TrainingRequest) else None


@routes.post("/datasets/{dataset_id}")
def train(dataset_id: str, request: Request, scope: CurrentScope, form: PostedForm) -> Response:
    dataset = DatasetOut.of(datasets.get(scope, dataset_id))
    columns = [each.name for each in dataset.columns]
    try:
        given = job_forms.training_request(form, dataset.id, columns)
        if not outcome_form.is_settled(form):
            proposal = datasets.propose_outcome(scope, dataset_id=dataset.id, spec=given)
            if proposal.kind != "classes" or forms.text(form, "outcome_kind"):
                return _dataset(
                    request, scope, dataset, outcome_form.with_proposal(form, proposal, columns), is_proposed=True
                )
        job = jobs.train(scope, given, ask_for_event=forms.text(form, "event") != "neither")
    except jobs.UnknownEventError as question:
        return _dataset(request, scope, dataset, form, classes=question.classes)
    except forms.REFUSALS as error:
        return _dataset(request, scope, dataset, form, forms.explain_refusal(error, job_forms.controls_of(dataset)))
    return redirect("jobs", job.id)


@routes.post("/datasets/{dataset_id}/preview")
def preview(dataset_id: str, request: Request, scope: CurrentScope, form: sessions.RepeatableForm) -> Response:
    return _dataset(request, scope, DatasetOut.of(datasets.get(scope, dataset_id)), form)


@routes.post("/datasets/{dataset_id}/rereading")
def reread(dataset_id: str, request: Request, scope: CurrentScope, form: PostedForm) -> Response:
    first = DatasetOut.of(datasets.get(scope, dataset_id))
    try:
        options = ReadingIn.model_validate(_reading_fields(form, first.origin)).read_options(scope.settings)
        dataset = datasets.reread(scope, dataset_id=dataset_id, options=options)
    except forms.REFUSALS as error:
        return _dataset(request, scope, first, FormData(), forms.explain_refusal(error))
    datasets.delete_if_unused(scope, dataset_id=dataset_id)
    return redirect("datasets", dataset.id)


@routes.post("/datasets/{dataset_id}/delete")
def delete(dataset_id: str, scope: CurrentScope, form: PostedForm) -> Response:
    datasets.delete(scope, dataset_id=dataset_id)
    return redirect()


def _dataset(
    request: Request,
    scope: Scope,
    dataset: DatasetOut,
    form: FormData,
    problem: Problem | None = None,
    classes: Sequence[str] = (),
    *,
    is_proposed: bool = False,
    filled: filled_forms.Filled | None = None,
) -> Response:
    """With `classes`, it asks which of them is the event."""
    read = partial(datasets.preview, scope, dataset_id=dataset.id, with_map=True)
    try:
        shown = read(corrections=job_forms.corrections(form, [each.name for each in dataset.columns]))
    except (InputError, ValidationError) as error:
        shown, problem = read(corrections={}), problem or forms.explain_refusal(error, job_forms.controls_of(dataset))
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
        is_proposed=is_proposed,
        filled=filled,
        time_units=get_args(TimeUnit),
        shown=shown,
        options=options,
        suggested_name=suggested_name(dataset.name),
    )


def _reading_fields(form: FormData, origin: Origin) -> dict[str, Any]:
    fields = forms.file_fields(form)
    if fields.get("sheet", origin.sheet) != origin.sheet and fields.get("header_row") == str(origin.header_row):
        del fields["header_row"]  # It was the other sheet's.
    if fields.get("header") == "false":
        fields.pop("header_row", None)
    return fields
