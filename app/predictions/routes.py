from typing import Annotated

from fastapi import Form, Request, Response

from app.predictions.downloads import scored_file
from app.predictions.schemas import BatchForm, PredictionsIn, PredictionsOut
from app.predictions.service import Predictions, Question
from app.registry.service import CHAMPION
from app.web.guard import CurrentScope, router, scope_of
from app.web.problems import documented
from app.web.schemas import ModelName

routes = router("predict", "predictions", "/v1/models/{name}")

_RETIRED = documented((409, "version_retired", "Version 1 was retired on 2027-01-15."))
_CSV_EXAMPLE = (
    "row,patient_id,label,probability_no,probability_yes,prediction_set,imputed,warnings,abstention,error,prediction_id\n"
    "1,S0001,yes,0.18,0.82,yes,age,,,,5f0c…"
)


@routes.post("/predictions", responses=_RETIRED)
async def predict(name: ModelName, body: PredictionsIn, request: Request) -> PredictionsOut:
    """Predict for one patient or many. Gaps are imputed. One unreadable value refuses the whole request."""
    # No dependencies and no thread of its own, since this route's overhead rivals the model's own time.
    predictions: Predictions = request.app.state.predictions
    version = CHAMPION if body.version is None else str(body.version)
    question = Question(
        await scope_of(request),
        name,
        version,
        body.patients,
        body.explain,
        body.ask_next,
        body.cannot_answer,
        body.references,
    )
    answered = await predictions.ask(question)
    return PredictionsOut(
        id=answered.id, model=name, version=answered.version, predictions=answered.predictions, kept=answered.is_kept
    )


@routes.post(
    "/batch-predictions",
    response_class=Response,
    responses={200: {"content": {"text/csv": {"example": _CSV_EXAMPLE}}}} | _RETIRED,
)
def score_file(
    name: ModelName,
    form: Annotated[BatchForm, Form(media_type="multipart/form-data")],
    request: Request,
    scope: CurrentScope,
) -> Response:
    """Score a file in any format that uploads take. Each row gets a line: a result, or the reason in `error`."""
    predictions: Predictions = request.app.state.predictions
    options = form.read_options(scope.settings)
    return scored_file(
        name, predictions.score(scope, name=name, version=form.version, data=form.file.file.read(), options=options)
    )
