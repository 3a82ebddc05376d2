from typing import Annotated

from fastapi import Form, Request, Response

from app.api.downloads import scored_file
from app.api.guard import Caller, CurrentContext, router
from app.api.schemas.common import ModelName
from app.api.schemas.predictions import BatchForm, PredictionsIn, PredictionsOut
from app.services.predictions import Predictions, Question
from app.services.registry import CHAMPION

routes = router("predict", "predictions", "/v1/models/{name}")

_CSV_EXAMPLE = (
    "row,patient_id,label,probability_no,probability_yes,prediction_set,imputed,warnings,abstention,error\n"
    "1,S0001,yes,0.18,0.82,yes,age,,,"
)


@routes.post("/predictions")
async def predict(name: ModelName, body: PredictionsIn, request: Request) -> PredictionsOut:
    """Predict for one patient or many. Gaps are imputed. One unreadable value refuses the whole request."""
    # No dependencies and no thread of its own, since this route's overhead rivals the model's own time.
    predictions: Predictions = request.app.state.predictions
    version = CHAMPION if body.version is None else str(body.version)
    question = Question(request.state.actor, name, version, body.patients, body.explain)
    answered = await predictions.ask(question)
    return PredictionsOut(id=answered.id, model=name, version=answered.version, predictions=answered.predictions)


@routes.post(
    "/batch-predictions", response_class=Response, responses={200: {"content": {"text/csv": {"example": _CSV_EXAMPLE}}}}
)
def score_file(
    name: ModelName,
    form: Annotated[BatchForm, Form(media_type="multipart/form-data")],
    request: Request,
    context: CurrentContext,
    actor: Caller,
) -> Response:
    """Score a file in any format that uploads take. Each row gets a line: a result, or the reason in `error`."""
    predictions: Predictions = request.app.state.predictions
    options = form.read_options(context.settings)
    return scored_file(
        name, predictions.score(actor, name=name, version=form.version, data=form.file.file.read(), options=options)
    )
