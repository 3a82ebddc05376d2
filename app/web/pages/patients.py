"""The patient form, and scoring a file from the same page."""

from fastapi import Request, Response
from starlette.datastructures import FormData

from app.api.downloads import scored_file
from app.api.guard import Caller, CurrentContext
from app.api.problems import Problem
from app.api.schemas.common import FileForm
from app.services import registry
from app.services.context import Context
from app.services.predictions import Predictions, Question
from app.web import forms, sessions
from app.web.rendering import page
from app.web.sessions import PostedForm
from ml.prediction.answers import Prediction

routes = sessions.router("predict")

_VERSION = "/models/{name}/versions/{version}"


@routes.get(_VERSION + "/predict")
def patient_page(name: str, version: str, request: Request, context: CurrentContext) -> Response:
    return _page(request, context, name, version, FormData())


@routes.post(_VERSION + "/predict")
def predict(
    name: str, version: str, request: Request, context: CurrentContext, actor: Caller, form: PostedForm
) -> Response:
    predictions: Predictions = request.app.state.predictions
    found, record = registry.get_version(context, name, version)
    patient = forms.patient(form, record.table.features)
    try:
        answered = predictions.ask_apart(Question(actor, name, str(found.version), [patient], explain=True)).result()
    except forms.REFUSALS as error:
        return _page(request, context, name, version, form, forms.explain_refusal(error))
    return _page(request, context, name, str(found.version), form, prediction=answered.predictions[0])


@routes.post(_VERSION + "/score")
def score(
    name: str, version: str, request: Request, context: CurrentContext, actor: Caller, form: PostedForm
) -> Response:
    predictions: Predictions = request.app.state.predictions
    try:
        given = FileForm.model_validate(forms.file_fields(form))
        options = given.read_options(context.settings)
        return scored_file(
            name, predictions.score(actor, name=name, version=version, data=given.file.file.read(), options=options)
        )
    except forms.REFUSALS as error:
        return _page(request, context, name, version, FormData(), forms.explain_refusal(error))


def _page(
    request: Request,
    context: Context,
    name: str,
    version: str,
    form: FormData,
    problem: Problem | None = None,
    prediction: Prediction | None = None,
) -> Response:
    found, record = registry.get_version(context, name, version)
    return page(
        request, "patient.html", problem=problem, version=found, table=record.table, form=form, prediction=prediction
    )
