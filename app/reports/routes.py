from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response

from app.registry import service as registry
from app.registry.schemas import VersionOut
from app.reports import downloads, updates
from app.reports import service as evaluations
from app.reports.evidence import Evidence
from app.reports.schemas import EvaluationOut, ThresholdIn, ValidationBrief, ValidationOut
from app.web.guard import CurrentScope, router
from app.web.problems import documented
from app.web.schemas import ModelName, PageOut, Paging, VersionName
from ml.equation.printed import Equation

_PREFIX = "/v1/models/{name}/versions/{version}"
reading = router("predict", "evaluation", _PREFIX)
managing = router("train", "evaluation", _PREFIX)

_HTML: dict[int | str, dict[str, Any]] = {
    200: {"content": {"text/html": {"example": "<!doctype html>…"}, downloads.WORD: {"example": "A Word file"}}}
}
_ZIP: dict[int | str, dict[str, Any]] = {200: {"content": {"application/zip": {"example": "01-roc-curve.svg, …"}}}}
_CSV: dict[int | str, dict[str, Any]] = {
    200: {"content": {"text/csv": {"example": "row,fold,died,label,…\n1,3,no,no,…"}}}
}
_TERM = {"name": "age", "feature": "age", "coefficient": 0.04, "ratio": {"value": 1.04, "low": 1.02, "high": 1.06}}
_EQUATION = {"of": "yes", "intercept": -3.1, "terms": [_TERM], "fills": {"age": 61.2}, "knots": {}}


def _evidence(
    name: ModelName,
    version: VersionName,
    request: Request,
    scope: CurrentScope,
    threshold: Annotated[float | None, Query(gt=0, lt=1, description="Call a class from this risk upward.")] = None,
    positive_class: Annotated[str | None, Query(description="Of two classes, the event.")] = None,
    subgroup: Annotated[list[str] | None, Query(max_length=5, description="Columns to split by, such as sex.")] = None,
    against: Annotated[str | None, Query(description="Another version, to compare with on the same rows.")] = None,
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
        against=against,
    )


AskedEvidence = Annotated[Evidence, Depends(_evidence)]


@reading.get("/evaluation")
def get_evaluation(evidence: AskedEvidence) -> EvaluationOut:
    """The cross-validated figures and curves. Setting any parameter needs the train role."""
    return EvaluationOut.of(evidence)


@reading.get("/report", response_class=Response, responses=_HTML)
def get_report(evidence: AskedEvidence, format: downloads.Format = "html") -> Response:
    """The same as one printable page or a Word file, with plots, Table 1 and a TRIPOD+AI section."""
    return downloads.report(evidence, format)


@reading.get("/figures", response_class=Response, responses=_ZIP)
def get_figures(evidence: AskedEvidence) -> Response:
    """Each of the report's plots as SVG and as PNG at 300 dpi, with its numbers as CSV."""
    return downloads.figures(evidence)


@reading.get("/equation", responses={200: {"content": {"application/json": {"example": _EQUATION}}}})
def get_equation(name: ModelName, version: VersionName, scope: CurrentScope) -> Equation:
    """Of the models `logistic`, `cox` and `linear`: all that it takes to compute a prediction by hand."""
    return evaluations.equation(scope, name=name, version=version)


@managing.get("/held-out-predictions", response_class=Response, responses=_CSV)
def get_held_out_predictions(name: ModelName, version: VersionName, scope: CurrentScope) -> Response:
    """Each row's identifiers, fold and outcome, and the prediction of the model that did not see it."""
    return downloads.held_out_predictions(scope, name, version)


@managing.post(
    "/threshold",
    status_code=201,
    responses=documented((409, "same_threshold", "Version 1 has this threshold already.")),
)
def adopt_threshold(name: ModelName, version: VersionName, given: ThresholdIn, scope: CurrentScope) -> VersionOut:
    """Make a new version that calls its labels from this risk, without training. It serves once promoted."""
    number = updates.adopt_threshold(scope, name=name, version=version, **dict(given))
    return VersionOut.of_whole(*registry.get_version(scope, name, str(number)))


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
def get_validation_report(validation_id: str, evidence: AskedEvidence, format: downloads.Format = "html") -> Response:
    """The same as one printable page or a Word file."""
    return downloads.report(evidence, format)


@reading.get("/validations/{validation_id}/figures", response_class=Response, responses=_ZIP)
def get_validation_figures(validation_id: str, evidence: AskedEvidence) -> Response:
    """Its plots as files."""
    return downloads.figures(evidence)


@managing.post("/validations/{validation_id}/recalibration", status_code=201)
def recalibrate_version(name: ModelName, version: VersionName, validation_id: str, scope: CurrentScope) -> VersionOut:
    """Make a new version whose probabilities fit this validation's population. It serves once promoted."""
    number = updates.recalibrate(scope, name=name, version=version, validation_id=validation_id)
    found, record = registry.get_version(scope, name, str(number))
    return VersionOut.of_whole(found, record)
