"""The patient form, and scoring a file from the same page."""

from collections.abc import Sequence

from fastapi import Request, Response
from starlette.datastructures import FormData

from app.db.context import Scope
from app.predictions.downloads import scored_file
from app.predictions.service import Predictions, Question
from app.registry import service as registry
from app.web import forms, sessions
from app.web.guard import CurrentScope
from app.web.problems import Problem
from app.web.rendering import page
from app.web.schemas import FileForm
from app.web.sessions import PostedForm
from ml.columns.features import Feature
from ml.prediction.answers import Prediction

routes = sessions.router("predict")

_VERSION = "/models/{name}/versions/{version}"


@routes.get(_VERSION + "/predict")
def patient_page(name: str, version: str, request: Request, scope: CurrentScope) -> Response:
    return _page(request, scope, name, version, FormData())


@routes.post(_VERSION + "/predict")
def predict(name: str, version: str, request: Request, scope: CurrentScope, form: PostedForm) -> Response:
    predictions: Predictions = request.app.state.predictions
    found, record = registry.get_version(scope, name, version)
    patient = _patient(form, record.table.features)
    try:
        answered = predictions.ask_apart(Question(scope, name, str(found.version), [patient], explain=True)).result()
    except forms.REFUSALS as error:
        return _page(request, scope, name, version, form, forms.explain_refusal(error))
    return _page(request, scope, name, str(found.version), form, prediction=answered.predictions[0])


@routes.post(_VERSION + "/score")
def score(name: str, version: str, request: Request, scope: CurrentScope, form: PostedForm) -> Response:
    predictions: Predictions = request.app.state.predictions
    try:
        given = FileForm.model_validate(forms.file_fields(form))
        options = given.read_options(scope.settings)
        return scored_file(
            name, predictions.score(scope, name=name, version=version, data=given.file.file.read(), options=options)
        )
    except forms.REFUSALS as error:
        return _page(request, scope, name, version, FormData(), forms.explain_refusal(error))


def _page(
    request: Request,
    scope: Scope,
    name: str,
    version: str,
    form: FormData,
    problem: Problem | None = None,
    prediction: Prediction | None = None,
) -> Response:
    found, record = registry.get_version(scope, name, version)
    return page(
        request, "patient.html", problem=problem, version=found, table=record.table, form=form, prediction=prediction
    )


def _patient(form: FormData, features: Sequence[Feature]) -> dict[str, object]:
    """Tick boxes come as a list. With none ticked, the answer is unknown."""
    given: dict[str, object] = {}
    for position, feature in enumerate(features):
        field = f"feature-{position}"
        if feature.kind == "choices":
            given[feature.name] = [each for each in form.getlist(field) if isinstance(each, str)] or None
        else:
            given[feature.name] = forms.text(form, field)
    return given
