"""Answers as FHIR R4 resources."""

from typing import Any

from app.records import ucum
from app.records.figures import Assessed, Figure, as_markdown

Resource = dict[str, Any]

MEDIA_TYPE = "application/fhir+json"
UCUM = "http://unitsofmeasure.org"

_TIMES = ("a", "mo", "wk", "d", "h", "min")
_ISSUES = {401: "login", 403: "forbidden", 404: "not-found", 409: "conflict", 413: "too-long", 429: "throttled"}


def risk_assessment(assessed: Assessed) -> Resource:
    abstention, unit = assessed.prediction.abstention, assessed.outcome.definition.get("unit")
    notes = [f"The model abstains. {abstention.message}"] if abstention else []
    notes += [*(f"Missing, so imputed. {each}" for each in assessed.missing), *assessed.cautions]
    basis = dict.fromkeys(reference for each in assessed.found for reference in each.basis if reference[:1] not in "#")
    is_named = not assessed.subject.startswith("#")
    resource = {
        "resourceType": "RiskAssessment",
        "id": assessed.id,
        "status": "final",
        "subject": {"reference": assessed.subject} if is_named else {"display": "The bundle's patient, who has no id"},
        "occurrenceDateTime": assessed.at.isoformat(timespec="seconds"),
        "method": {"text": f"maxminus model {assessed.model}, version {assessed.version}"},
        "basis": [{"reference": reference} for reference in basis],
        "prediction": [_prediction(each, unit) for each in assessed.figures],
        "note": [{"text": as_markdown(text)} for text in notes],
    }
    return {name: value for name, value in resource.items() if value}  # FHIR allows no empty list.


def _prediction(figure: Figure, unit: str | None) -> Resource:
    prediction: Resource = {"outcome": {"text": figure.of}, "rationale": figure.text}
    if figure.chance is not None:
        prediction["probabilityDecimal"] = round(100 * figure.chance, 6)
    if figure.horizon is not None:
        code = next((each for each in _TIMES if ucum.convert(1, unit or "", each) == 1), None)
        measured = ({"unit": unit} if unit else {}) | ({"system": UCUM, "code": code} if code else {})
        prediction["whenRange"] = {"low": {"value": 0} | measured, "high": {"value": figure.horizon} | measured}
    return prediction


def operation_outcome(status: int, code: str, detail: str) -> Resource:
    kind = _ISSUES.get(status, "invalid" if status < 500 else "exception")
    issue = {"severity": "error", "code": kind, "details": {"coding": [{"code": code}], "text": detail}}
    return {"resourceType": "OperationOutcome", "issue": [issue]}
