"""From a bundle to a feature's value."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.records import chart, ucum
from app.records.bindings import Binding, check
from app.records.reading import DIASTOLIC, SYSTOLIC, read_chart
from app.records.sample import sample_bundle
from app.records.suggestions import CODES, suggest
from ml.messages import InputError
from tests.charts import (
    BINDINGS,
    CRP,
    SMOKER,
    WARD,
    bundle,
    concept,
    condition,
    days_ago,
    observation,
    patient,
    quantity,
)
from tests.synthetic import clinic, cohort_of, syndromes

FEATURES = {each.name: each for columns in (syndromes(200), clinic()) for each in cohort_of(columns).schema.features}
PANEL = "http://loinc.org|85354-9"


def read(name, *resources, binding=None, on=None):
    own = chart.of_bundle(json.dumps(bundle(*resources)).encode())
    bindings = {name: Binding(**binding or BINDINGS[name])}
    (found,) = read_chart(own, bindings, [FEATURES[name]], on or datetime.now(UTC))
    return found.value or f"missing: {found.reason}"


@given(st.permutations(range(5)))
def test_the_latest_result_that_stands_is_used_in_any_order(order):
    results = [
        observation(days=30, **quantity(5, "mg/L")),
        observation(days=None, effectivePeriod={"start": days_ago(3)}, **quantity(7, "mg/L")),
        observation(days=2, status="entered-in-error", **quantity(90, "mg/L")),
        observation(days=1, focus=[{"display": "foetus"}], **quantity(2, "mg/L")),
        observation(days=None, **quantity(1, "mg/L")),
    ]
    assert read("crp", *(results[at] for at in order)) == "7"


@pytest.mark.parametrize("day", ["2025-03-20", "2025-03", "2025"])
def test_a_result_with_only_a_day_may_be_the_latest(day):
    results = [
        observation(effectiveDateTime=at, **quantity(value, "mg/L"))
        for at, value in (("2025-03-20T10:00:00Z", 2), (day, 30))
    ]
    timed = observation(days=None, effectivePeriod={"start": "2025-03-20T10:00:00Z"}, **quantity(2, "mg/L"))
    for other in (results[0], timed):
        assert "differ" in read("crp", other, results[1], binding={"observation": CRP, "unit": "mg/L"})


def test_a_modifier_may_change_what_a_resource_means():
    modified = {"modifierExtension": [{"url": "urn:example:not-this-patients", "valueBoolean": True}]}
    assert "modifier" in read("crp", observation(**quantity(3, "mg/L"), **modified))
    assert "modifier" in read("smoker", condition() | modified)


def test_time_zones_count():
    day = days_ago(5)[:10]
    results = [
        observation(effectiveDateTime=f"{day}T{time}", **quantity(value, "mg/L"))
        for time, value in (("09:00:00-05:00", 2), ("12:00:00Z", 3))
    ]
    assert read("crp", *results) == "2"


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (quantity(1.45, "mg/dL"), "14.5"),
        (quantity(0.012, "g/L"), "12"),
        (quantity(100, "nmol/L"), "10.5"),
        (quantity(0.1, "umol/L"), "10.5"),
        (quantity(0.05, "mg/dL", comparator="<"), "<0.5"),
        ({"valueQuantity": {"value": 3, "unit": "mg/l"}}, "3"),
        (quantity(14), "missing: its latest result is without a unit"),
        (quantity(14, "[IU]/L"), "missing: its latest result is in '[IU]/L'"),
        ({"valueInteger": 14}, "missing: its latest result is without a unit"),
        ({"valueString": "14"}, "missing: the binding's values"),
        ({"valueCodeableConcept": concept("urn:x|14")}, "missing: the binding's values"),
        ({"dataAbsentReason": concept("urn:x|error")}, "missing: its latest result has no value"),
    ],
)
def test_a_value_is_converted_or_not_used(fields, expected):
    found = read("crp", observation(days=9, **quantity(99, "mg/L")), observation(**fields))
    assert found.startswith(expected) if "missing" in expected else found == expected


@pytest.mark.parametrize(
    ("results", "reason"),
    [
        ([(91, 5)], "at most 90 days old"),
        ([(None, 5)], "has no date"),
        ([(-30, 5)], "in the future"),
        ([], "no result"),
    ],
)
def test_a_result_of_the_wrong_time_is_not_used(results, reason):
    assert reason in read(
        "crp", patient(), *(observation(days=days, **quantity(value, "mg/L")) for days, value in results)
    )


def test_two_results_of_one_time_must_agree():
    first = observation(**quantity(10, "mg/L"))
    assert read("crp", first, first | quantity(1, "mg/dL")) == "10"
    assert "differ" in read("crp", first, first | quantity(2, "mg/dL"))


@pytest.mark.parametrize(
    ("value", "source", "target", "expected"),
    [
        (98.6, "[degF]", "Cel", 37),
        (2, "10*3/uL", "10^9/L", 2),
        (80, "{beats}/min", "bpm", 80),
        (1, "m[IU]/L", "µIU/mL", 1),
        (1.8, "m", "cm", 180),
        (100, "[lb_av]", "kg", 45.359237),
        (120, "mm[Hg]", "mmHg", 120),
        (25, "kg/m2", "kg/m²", 25),
        (15, "{score}", "1", 15),
        (60, "mL/min/{1.73_m2}", "mL/min/1.73m2", 60),
        (60, "mL/min/{1.73_m2}", "mL/min", None),
        (48, "mmol/mol", "%", None),
        (88, "umol/L", "mg/dL", None),
        (0.4, "1", "%", None),
    ],
)
def test_units(value, source, target, expected):
    assert ucum.convert(value, source, target) == pytest.approx(expected)


def test_blood_pressure_is_read_from_its_panel():
    parts = [{"code": concept(code)} | quantity(value, "mm[Hg]") for code, value in ((DIASTOLIC, 80), (SYSTOLIC, 135))]
    panel = observation(PANEL, component=parts)
    assert read("crp", panel, binding={"observation": SYSTOLIC, "unit": "mmHg"}) == "135"
    assert "no value" in read("crp", panel, observation(PANEL, 0), binding={"observation": SYSTOLIC, "unit": "mmHg"})
    assert read("bp", panel, binding={"observation": PANEL, "unit": "mmHg"}) == "135/80"


def test_a_value_ends_in_the_unit_of_training():
    pounds = observation(**quantity(200, "[lb_av]"))
    for binding in ({"observation": CRP}, {"observation": CRP, "unit": "g"}):
        assert read("weight", pounds, binding=binding) == "90.718474"


@pytest.mark.parametrize(
    ("born", "age"), [("1950", "76"), ("1950-03", "77"), ("1950-03-21", "76"), ("1950-03-20", "77")]
)
def test_age(born, age):
    assert read("age", patient(birthDate=born), on=datetime(2027, 3, 20, tzinfo=UTC)) == age


def test_conditions():
    other = condition("http://snomed.info/sct|1")
    assert [read("smoker", each) for each in (condition(), condition(clinical="resolved"), other)] == [
        "true",
        "true",
        "false",
    ]
    assert [read("smoker", condition(verification=each)) for each in ("refuted", "entered-in-error")] == ["false"] * 2
    assert read("smoker", condition(clinical="resolved"), binding={"condition": SMOKER, "active_only": True}) == "false"
    assert "not confirmed" in read("smoker", condition(verification="differential"))
    for unseen in (condition("http://hl7.org/fhir/sid/icd-10|F17"), other | {"code": {"text": "Smoker"}}):
        assert "may be this one" in read("smoker", other, unseen)
    assert "only some" in read("smoker", other, {"resourceType": "OperationOutcome", "issue": [{"severity": "error"}]})
    assert "no conditions were supplied" in read("smoker", patient())


def test_whose_resources_they_are():
    def subject(*entries):
        return chart.of_bundle(json.dumps({"resourceType": "Bundle", "entry": entries}).encode()).subject

    def about(reference, kind="Observation"):
        return {"resource": {"resourceType": kind, "subject": {"reference": reference}}}

    own = {"fullUrl": "urn:uuid:5f0c", "resource": patient()}
    assert subject(about("urn:uuid:5f0c"), own, about("https://x.example/Patient/p1/_history/2")) == "Patient/p1"
    for other in (
        about("Patient/p2"),
        about("urn:uuid:0"),
        about("Patient/p2", "Encounter"),
        {"resource": patient(id="p2")},
    ):
        with pytest.raises(InputError, match="2 patients"):
            subject(own, other)


@pytest.mark.parametrize(
    ("name", "binding", "fault"),
    [
        ("crpp", {"observation": CRP}, "Did you mean 'crp'"),
        ("weight", {"observation": CRP, "unit": "cm"}, "trained in 'kg'"),
        ("smoker", {"patient": "gender"}, "'male' is not yes or no"),
        ("ward", {"observation": WARD, "values": {"icu": "ITU"}}, "'ITU' was not seen"),
        ("age", {"patient": "gender", "values": {"male": "40", "female": "0"}}, "0 is outside the range"),
        ("ward", {"patient": "age"}, "an age is a number"),
    ],
)
def test_a_binding_that_could_not_work_is_refused(name, binding, fault):
    with pytest.raises(InputError, match=fault):
        check({name: Binding(**binding)}, FEATURES)


def test_the_sample_bundle_has_a_value_for_every_binding():
    bindings = {name: each.binding for name, each in suggest(list(FEATURES.values())).items()}
    assert bindings.keys() == {"age", "crp", "weight", "bp"}
    bindings |= {name: Binding(**each) for name, each in BINDINGS.items()} | {"protein": Binding(observation="urn:a|b")}
    now, features = datetime.now(UTC), [FEATURES[name] for name in bindings]
    own = chart.of_bundle(json.dumps(sample_bundle(bindings, features, now)).encode())
    assert [each.reason for each in read_chart(own, bindings, features, now)] == [None] * 7


def test_every_suggested_code_has_its_check_digit():
    for code in CODES:
        digits = [int(each) * (1 + at % 2) for at, each in enumerate(reversed(code.replace("-", "")))]
        assert sum(sum(divmod(each, 10)) for each in digits) % 10 == 0, code
