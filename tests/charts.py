"""Synthetic FHIR resources."""

from datetime import UTC, datetime, timedelta

LOINC, SNOMED = "http://loinc.org", "http://snomed.info/sct"
SUBJECT = {"subject": {"reference": "Patient/p1"}}
CRP, SMOKER, WARD = f"{LOINC}|1988-5", f"{SNOMED}|77176002", "urn:example:ward|ward"
BINDINGS = {
    "age": {"patient": "age"},
    "crp": {"observation": CRP, "unit": "mg/L", "factors": {"nmol/L": 0.105}, "max_age_days": 90},
    "smoker": {"condition": [SMOKER]},
    "ward": {"observation": WARD, "values": {"icu": "ICU"}},
}


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days)).isoformat()


def concept(token):
    system, _, code = token.partition("|")
    return {"coding": [{"system": system, "code": code}]}


def quantity(value, unit=None, **more):
    coded = {"system": "http://unitsofmeasure.org", "code": unit, "unit": "as printed"} if unit else {}
    return {"valueQuantity": {"value": value, **coded, **more}}


def patient(**fields):
    return {"resourceType": "Patient", "id": "p1", "birthDate": days_ago(71.5 * 365.25)[:10]} | fields


def observation(token=CRP, days=1, **fields):
    when = {} if days is None else {"effectiveDateTime": days_ago(days)}
    return (
        {"resourceType": "Observation", "id": f"o{days}", "status": "final", "code": concept(token)}
        | SUBJECT
        | when
        | fields
    )


def condition(token=SMOKER, verification="confirmed", clinical="active"):
    statuses = {"verificationStatus": concept(f"urn:a|{verification}"), "clinicalStatus": concept(f"urn:b|{clinical}")}
    return {"resourceType": "Condition", "id": "c1", "code": concept(token)} | SUBJECT | statuses


def bundle(*resources, **fields):
    return {
        "resourceType": "Bundle",
        "type": "collection",
        "entry": [{"resource": each} for each in resources],
    } | fields


def of_the_usual_patient():
    """The one that `synthetic.PATIENT` is."""
    ward = observation(WARD, 2, valueCodeableConcept=concept("urn:example:ward|icu"))
    return [patient(), observation(**quantity(1.45, "mg/dL")), condition(), ward]
