from datetime import date
from typing import Annotated

from fastapi import Form, Query, Response

from app.jobs import fleet
from app.jobs.schemas import JobOut
from app.monitoring import downloads, kept, outcomes, updating
from app.monitoring import service as monitoring
from app.monitoring.outcomes import Joining, Period
from app.monitoring.schemas import ErasedOut, KeptOut, OutcomesForm, UpdateIn
from app.web.guard import CurrentScope, router
from app.web.problems import documented
from app.web.schemas import ModelName, PageOut, Paging
from ml.messages import InputError

routes = router("train", "monitoring", "/v1/models/{name}")

_ALERT = {"code": "unit_change", "feature": "bilirubin", "message": "'bilirubin' is typically about 17 times higher…"}
_MONITORING = {"predictions": 600, "alerts": [_ALERT], "outcomes": {"rows": 410, "pending": 190, "metrics": {}}}
_JOINING = {"rows": 412, "matched": 410, "without_outcome": 0, "unmatched": 2, "unmatched_rows": [7, 90]}


@routes.get("/monitoring", responses={200: {"content": {"application/json": {"example": _MONITORING}}}})
def get_monitoring(
    name: ModelName,
    scope: CurrentScope,
    since: date | None = None,
    until: Annotated[date | None, Query(description="The last day, in UTC.")] = None,
    version: Annotated[int | None, Query(ge=1, lt=10**9)] = None,
) -> monitoring.Monitoring:
    """How the patients differ from those of training, and how the predictions did. At most five seconds behind."""
    return monitoring.report(scope, name=name, period=Period(since, until), version=version)


@routes.get("/predictions")
def list_kept_predictions(
    name: ModelName, scope: CurrentScope, window: Paging, reference: str | None = None, prediction_id: str | None = None
) -> PageOut[KeptOut]:
    """The inputs and answers that are kept, newest first."""
    return PageOut[KeptOut].model_validate(
        kept.search(scope, window, name=name, reference=reference, prediction_id=prediction_id)
    )


@routes.get(
    "/predictions.csv",
    response_class=Response,
    responses={200: {"content": {"text/csv": {"example": "prediction_id,reference,…"}}}},
)
def export_kept_predictions(name: ModelName, scope: CurrentScope, reference: str | None = None) -> Response:
    """The same as a file, oldest first."""
    return downloads.kept_predictions(scope, name, reference)


@routes.delete("/predictions")
def erase_kept_predictions(
    name: ModelName, scope: CurrentScope, reference: str | None = None, all: bool = False
) -> ErasedOut:
    """Erase one reference's, or with `all` every one."""
    if (reference is None) != all:
        raise InputError("invalid_request", "Give either `reference` or `all=true`.")
    return ErasedOut(erased=kept.erase(scope, name=name, reference=reference))


@routes.post(
    "/outcomes",
    responses={200: {"content": {"application/json": {"example": _JOINING}}}}
    | documented((409, "nothing_kept", "This model has no kept prediction…")),
)
def upload_outcomes(
    name: ModelName, form: Annotated[OutcomesForm, Form(media_type="multipart/form-data")], scope: CurrentScope
) -> Joining:
    """Join a file with a `reference` column, and the outcome's columns as in training, to the kept predictions."""
    return outcomes.upload(
        scope,
        name=name,
        data=form.file.file.read(),
        options=form.read_options(scope.settings),
        confirmed=form.confirmed,
    )


@routes.post(
    "/updates", status_code=202, responses=documented((409, "no_outcomes", "No kept prediction has an outcome yet."))
)
def update_model(name: ModelName, given: UpdateIn, scope: CurrentScope, response: Response) -> JobOut:
    """Make a dataset of the patients whose outcomes have come, and recalibrate, retrain or score a version on it."""
    job = updating.update(
        scope, name=name, action=given.action, version=str(given.version), period=Period(given.since, given.until)
    )
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return JobOut.of(job, has_workers=fleet.has_workers(scope))
