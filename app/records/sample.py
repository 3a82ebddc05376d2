"""A synthetic bundle with something for every binding, to try them on and to show a record system what to send."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from app.records import ucum
from app.records.bindings import Binding, Bindings, unit_of
from app.records.fhir import UCUM, Resource
from app.records.reading import DIASTOLIC, SYSTOLIC
from ml.columns.features import Feature


def sample_bundle(bindings: Bindings, features: Sequence[Feature], now: datetime) -> Resource:
    patient: Resource = {"resourceType": "Patient", "id": "synthetic", "gender": "female"}
    resources, subject = [patient], {"subject": {"reference": "Patient/synthetic"}}
    for number, feature in enumerate(features, 1):
        if (binding := bindings.get(feature.name)) is None:
            continue
        if binding.patient == "age":
            days = ucum.convert(_middle(feature), unit_of(binding, feature), "d") or 0
            patient["birthDate"] = str(now.date() - timedelta(days=min(max(days, 0), 50_000)))
        elif binding.codes:
            own: Resource = {"id": f"synthetic-{number}", "code": _concept(binding.codes[0]), **subject}
            observed = {"status": "final", "effectiveDateTime": now.isoformat(timespec="seconds")}
            is_condition = bool(binding.condition)
            resources.append(
                {"resourceType": "Condition"} | own
                if is_condition
                else {"resourceType": "Observation"} | own | observed | _value(binding, feature)
            )
    return {"resourceType": "Bundle", "type": "collection", "entry": [{"resource": each} for each in resources]}


def _value(binding: Binding, feature: Feature) -> Resource:
    unit = unit_of(binding, feature)
    if feature.kind == "pair":
        parts = zip((SYSTOLIC, DIASTOLIC), feature.parts, strict=True)
        return {"component": [{"code": _concept(code), "valueQuantity": _quantity(part, unit)} for code, part in parts]}
    if feature.kind == "number":
        return {"valueQuantity": _quantity(feature, unit)}
    if binding.values:
        return {"valueCodeableConcept": _concept(next(iter(binding.values)))}
    return (
        {"valueBoolean": True}
        if feature.kind == "boolean"
        else {"valueString": feature.spell([0, *[0] * len(feature.variables)])}
    )


def _middle(feature: Feature) -> float:
    return sum(feature.variables[0].usual_range) / 2


def _quantity(feature: Feature, unit: str) -> Resource:
    value = ucum.convert(_middle(feature), getattr(feature, "unit", None) or unit, unit) or 0
    return {"value": float(f"{value:.3g}"), "system": UCUM, "code": unit or "1"}


def _concept(token: str) -> Resource:
    system, _, code = token.rpartition("|")
    return {"coding": [({"system": system} if system else {}) | {"code": code}]}
