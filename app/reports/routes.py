from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response

from app.registry import service as registry
from app.registry.schemas import VersionOut
from app.reports import drawing as reports
from app.reports import service as evaluations
from app.reports.evidence import Evidence
from app.reports.schemas import EvaluationOut, ValidationBrief, ValidationOut
from app.web.downloads import report_page
from app.web.guard import CurrentScope, router
from app.web.schemas import ModelName, PageOut, Paging, VersionName

_PREFIX = "/v1/models/{name}/versions/{version}"
reading = router("predict", "evaluation", _PREFIX)
managing = router("train", "evaluation", _PREFIX)

_HTML: dict[int | str, dict[str, Any]] = {200: {"content": {"text/html": {"example": "<!doctype html>…"}}}}


def _evidence(
    name: ModelName,
    version: VersionName,
    request: Request,
    scope: CurrentScope,
    threshold: Annotated[float | None, Query(gt=0, lt=1, description="Call a class from this risk upward.")] = None,
    positive_class: Annotated[str | None, Query(description="Of two classes, the event.")] = None,
    subgroup: Annotated[list[str] | None, Query(max_length=5, description="Columns to split by, such as sex.")] = None,
) -> Evidence:
    validation_id = request.path_params.get("validation_id")
    return evaluations.gather(
        scope,
        name=name,
        version=version,
        validation_id=validation_id,
        threshold=threshold,
        positive_class=positive_class,
        subgroups=subgroup or (),
    )


AskedEvidence = Annotated[Evidence, Depends(_evidence)]


@reading.get("/evaluation")
def get_evaluation(evidence: AskedEvidence) -> EvaluationOut:
    """The cross-validated figures and curves. Setting any parameter needs the train role."""
    return EvaluationOut.of(evidence)


@reading.get("/report", response_class=Response, responses=_HTML)
def get_report(evidence: AskedEvidence) -> Response:
    """The same as one printable page, with plots and a TRIPOD+AI section."""
    return report_page(reports.render(evidence))


@reading.get("/validations")
def list_validations(
    name: ModelName, version: VersionName, scope: CurrentScope, window: Paging
) -> PageOut[ValidationBrief]:
    """The finished external validations, newest first."""
    page = evaluations.search_validations(scope, window, name=name, version=version)
    return PageOut(items=[ValidationBrief.of(each) for each in page.items], total=page.total)


@reading.get("/validations/{validation_id}")
def get_validation(validation_id: str, evidence: AskedEvidence) -> ValidationOut:
    """The figures on the other dataset, and how its population differs."""
    return ValidationOut.of(evidence)


@reading.get("/validations/{validation_id}/report", response_class=Response, responses=_HTML)
def get_validation_report(validation_id: str, evidence: AskedEvidence) -> Response:
    """The same as one printable page."""
    return report_page(reports.render(evidence))


@managing.post("/validations/{validation_id}/recalibration", status_code=201)
def recalibrate_version(name: ModelName, version: VersionName, validation_id: str, scope: CurrentScope) -> VersionOut:
    """Make a new version whose probabilities fit this validation's population. It serves once promoted."""
    number = evaluations.recalibrate(scope, name=name, version=version, validation_id=validation_id)
    found, record = registry.get_version(scope, name, str(number))
    return VersionOut.of_whole(found, record)
