"""A model in use."""

from datetime import date
from functools import partial
from typing import Any

from fastapi import Request, Response
from pydantic import TypeAdapter
from starlette.datastructures import FormData

from app.core.isolation import isolated
from app.core.kinds import WORDINGS
from app.db.context import Scope
from app.db.paging import Window
from app.monitoring import downloads, kept, outcomes, plots, updating
from app.monitoring import service as monitoring
from app.monitoring.outcomes import Period
from app.monitoring.schemas import UpdateIn
from app.registry import service as registry
from app.registry import sign_off
from app.registry.schemas import SettingsIn
from app.web import forms, sessions
from app.web.guard import CurrentScope
from app.web.rendering import page, redirect
from app.web.schemas import FileForm
from app.web.sessions import PostedForm, RepeatableForm

routes = sessions.router("train")

_PAGE = "/models/{name}/monitoring"
_DAY = TypeAdapter[date | None](date | None)
_OF_CALIBRATION = ("observed_over_expected", "observed_expected", "mean_error", "calibration_slope")


@routes.get(_PAGE)
def monitoring_page(name: str, request: Request, scope: CurrentScope) -> Response:
    return _page(request, scope, name, FormData())


@routes.post(_PAGE + "/settings")
def change_settings(name: str, request: Request, scope: CurrentScope, form: PostedForm) -> Response:
    given = {
        "keep_predictions_days": forms.text(form, "keep_predictions_days") or 0,
        "needs_approval": "needs_approval" in form,
    }
    try:
        sign_off.change_settings(scope, name=name, changes=SettingsIn.model_validate(given, strict=False).changes)
    except forms.REFUSALS as error:
        return _page(request, scope, name, form, problem=forms.explain_refusal(error))
    return redirect("models", name, "monitoring")


@routes.post(_PAGE + "/lookup")
def look_up(name: str, request: Request, scope: CurrentScope, form: RepeatableForm) -> Response:
    """Posted, so that a patient's reference stays out of addresses and the browser's history."""
    found = kept.search(scope, Window(50), name=name, reference=forms.text(form, "reference"))
    return _page(request, scope, name, form, found=found)


@routes.post(_PAGE + "/erase")
def erase(name: str, scope: CurrentScope, form: PostedForm) -> Response:
    return redirect(
        "models", name, "monitoring", erased=kept.erase(scope, name=name, reference=forms.text(form, "reference"))
    )


@routes.get(_PAGE + "/export")
def export(name: str, scope: CurrentScope) -> Response:
    return downloads.kept_predictions(scope, name, None)


@routes.post(_PAGE + "/outcomes")
def upload_outcomes(name: str, request: Request, scope: CurrentScope, form: PostedForm) -> Response:
    try:
        given = FileForm.model_validate(forms.file_fields(form))
        outcomes.upload(
            scope,
            name=name,
            data=given.file.file.read(),
            options=given.read_options(scope.settings),
            confirmed="confirmed" in form,
        )
    except forms.REFUSALS as error:
        return _page(
            request, scope, name, form, problem=forms.explain_refusal(error).model_copy(update={"control": "file"})
        )
    return redirect("models", name, "monitoring")


@routes.post(_PAGE + "/updates")
def update(name: str, scope: CurrentScope, form: PostedForm) -> Response:
    given = UpdateIn.model_validate(
        {field: text for field in UpdateIn.model_fields if (text := forms.text(form, field))}
    )
    job = updating.update(
        scope, name=name, action=given.action, version=str(given.version), period=Period(given.since, given.until)
    )
    return redirect("jobs", job.id)


def _page(request: Request, scope: Scope, name: str, form: FormData, **values: Any) -> Response:
    period = Period(*(_DAY.validate_python(request.query_params.get(each) or None) for each in ("since", "until")))
    report, model = monitoring.report(scope, name=name, period=period), registry.get_model(scope, name)
    _, record = registry.get_version(scope, name, str(report.outcomes.version or model.current.version))
    late, outcome = report.outcomes, record.table.outcome
    names = [WORDINGS[outcome.kind].listed[0], *(each for each in _OF_CALIBRATION if each in late.metrics)]
    names += [outcome.figures.loss] * (len(names) < 3)
    drawn = (
        isolated(partial(plots.by_month, late.by_month, names, record.performance.metrics))
        if len(late.by_month) > 1
        else []
    )
    values = {"found": None, "erased": request.query_params.get("erased", "")} | values
    return page(
        request,
        "monitoring.html",
        name=name,
        report=report,
        model=model,
        record=record,
        settings=sign_off.settings_of(scope, name),
        period=period,
        names=names,
        plots=drawn,
        form=form,
        **values,
    )
