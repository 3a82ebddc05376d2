"""FHIR and CDS Hooks, through a real service."""

import time
import uuid

import httpx2
import pytest
from fhir.resources.R4B.bundle import Bundle
from fhir.resources.R4B.operationoutcome import OperationOutcome
from fhir.resources.R4B.riskassessment import RiskAssessment
from joserfc import jwt
from joserfc.jwk import ECKey, OctKey

from tests.app.identity.test_access import client_with
from tests.app.jobs.test_kinds import REGRESSIONS
from tests.app.monitoring.test_monitoring import counted, in_another_unit
from tests.charts import BINDINGS, CRP, WARD, bundle, concept, observation, of_the_usual_patient, patient, quantity
from tests.harness.api import ok, problem
from tests.synthetic import OUTCOMES, PATIENT, as_csv, clinic, of_kind


def bound(api, name, columns=None, bindings=BINDINGS, **job):
    api.train(as_csv(columns or clinic()), name, **job)
    assert ok(api.put(f"/v1/models/{name}/bindings", json=bindings)) == bindings


def assess(api, name, *resources):
    response = api.post(
        f"/v1/models/{name}/fhir", json=bundle(*resources), headers={"Content-Type": "application/fhir+json"}
    )
    assert response.headers["content-type"] == "application/fhir+json"
    (RiskAssessment if response.is_success else OperationOutcome).model_validate(response.json())
    return response.json()


def call_for(api, name, resources):
    """As a record system would answer the service's searches."""
    (service,) = (each for each in ok(api.get("/cds-services"))["services"] if each["id"] == name)
    prefetch = {}
    for key, query in service["prefetch"].items():
        found = [each for each in resources if query.startswith(each["resourceType"])]
        if key.startswith("observations"):
            found = [each for each in found if "{system}|{code}".format(**each["code"]["coding"][0]) in query]
        prefetch[key] = None if not found else found[0] if key == "patient" else bundle(*found)
    return {
        "hook": service["hook"],
        "hookInstance": str(uuid.uuid4()),
        "context": {"patientId": "p1"},
        "prefetch": prefetch,
    }


def card_for(api, name, call):
    (card,) = ok(api.post(f"/cds-services/{name}", json=call))["cards"]
    assert 0 < len(card["summary"]) < 140
    assert card["indicator"] in ("info", "warning", "critical")
    assert all([*card.values(), card["source"]["label"], *(each["display"] for each in card["overrideReasons"])])
    return card


def test_a_bundle_gives_the_risk_of_the_same_values_and_leaves_the_same_traces(api):
    bound(api, "bundled")
    assert assess(api, "clinic", patient())["issue"][0]["details"]["coding"] == [{"code": "no_bindings"}]
    ok(api.put("/v1/models/bundled/settings", json={"keep_predictions_days": 1}))
    whole = assess(api, "bundled", *of_the_usual_patient())
    chances = {each["outcome"]["text"]: each["probabilityDecimal"] / 100 for each in whole["prediction"]}
    assert chances == pytest.approx(api.predict("bundled", PATIENT)["probabilities"], abs=1e-7)
    assert [each["reference"] for each in whole["basis"]] == [
        "Patient/p1",
        "Observation/o1",
        "Condition/c1",
        "Observation/o2",
    ]
    assert "bundled, version 1" in whole["method"]["text"]
    assert ok(api.get(f"/v1/audit/{whole['id']}"))["detail"] == "FHIR"
    (kept,) = ok(api.get("/v1/models/bundled/predictions?reference=Patient/p1"))["items"]
    assert kept["inputs"] == {"age": "71", "crp": "14.5", "smoker": "true", "ward": "ICU"}

    unconverted = assess(api, "bundled", *of_the_usual_patient(), observation(days=0, **quantity(14.5, "U/L")))
    assert "crp: its latest result is in 'U/L'" in unconverted["note"][0]["text"].replace("\\", "")
    for resources in ([patient(birthDate=None)], [*of_the_usual_patient(), observation(days=0, **quantity(9, "g/L"))]):
        abstained = assess(api, "bundled", *resources)
        assert ("prediction" in abstained, "abstains" in abstained["note"][0]["text"]) == (False, True)
    counted(api, "bundled", 5)

    assert "2 patients" in str(assess(api, "bundled", patient(), patient(id="p2")))
    assert "birthDate" in str(assess(api, "bundled", patient(birthDate="3 May")))
    sample = Bundle.model_validate(ok(api.get("/v1/models/bundled/bindings/sample")))
    assert "note" not in ok(api.post("/v1/models/bundled/fhir", content=sample.model_dump_json()))


@pytest.mark.parametrize("kind", OUTCOMES)
def test_each_kind_of_outcome(shared_embedded, kind):
    api, name = shared_embedded.api, f"bound-{kind}"
    outcome = OUTCOMES[kind] | ({"unit": "days"} if kind == "time_to_event" else {})
    bound(api, name, of_kind(kind), outcome=outcome, options={"model": REGRESSIONS[kind]})
    predictions, plain = assess(api, name, *of_the_usual_patient())["prediction"], api.predict(name, PATIENT)
    expected = [each["risk"] for each in plain.get("risks", ())] or sorted(plain.get("probabilities", {}).values())[
        ::-1
    ]
    assert [each["probabilityDecimal"] / 100 for each in predictions if "probabilityDecimal" in each] == pytest.approx(
        expected, abs=1e-7
    )
    if kind == "time_to_event":
        assert [(each["whenRange"]["high"]["value"], each["whenRange"]["high"]["code"]) for each in predictions] == [
            (365, "d"),
            (1000, "d"),
        ]
    card = card_for(api, name, call_for(api, name, of_the_usual_patient()))
    assert card["summary"] == f"{name}: {predictions[-(kind == 'time_to_event')]['rationale']}"


def test_a_card_and_its_feedback(api):
    columns, name = clinic(), "![x](//a.example) <b>"
    columns[name] = columns.pop("ward")
    bound(api, "carded", columns, {name if own == "ward" else own: each for own, each in BINDINGS.items()})
    call = call_for(api, "carded", of_the_usual_patient()[:3])
    card = card_for(api, "carded", call)
    risk = api.predict("carded", {each: PATIENT[each] for each in ("age", "crp", "smoker")})["probabilities"]["ill"]
    assert card["summary"] == f"carded: {risk:.0%} chance that outcome is ill (1 of 4 inputs missing)"
    for part in ("age (71) raises it", r"!\[x\](//a.example) \<b>: the record has no result", "version 1"):
        assert part in card["detail"]

    failed = call["prefetch"] | {"conditions": {"resourceType": "OperationOutcome"}}
    assert "could not do all" in card_for(api, "carded", call | {"prefetch": failed})["detail"]
    paged = bundle({"resourceType": "Condition", "code": concept("urn:a|b")}, link=[{"relation": "next"}])
    assert "only some" in card_for(api, "carded", call | {"prefetch": failed | {"conditions": paged}})["detail"]
    problem(api.post("/cds-services/carded", json=call | {"prefetch": {"patient": patient()}}), 412, "not_prefetched")
    problem(api.post("/cds-services/carded", json=call | {"context": {"patientId": "p2"}}), 422, "several_patients")

    said = {"card": card["uuid"], "outcome": "overridden", "outcomeTimestamp": "2027-01-01T00:00:00Z"}
    said["overrideReason"] = {"reason": card["overrideReasons"][0], "userComment": "Marker"}
    for _ in range(2):
        ok(api.post("/cds-services/carded/feedback", json={"feedback": [said]}))
    problem(api.post("/cds-services/clinic/feedback", json={"feedback": [said]}), 404, "card_not_found")
    assert counted(api, "carded", 4)["cards"] == {
        "shown": 3,
        "accepted": 0,
        "overridden": 1,
        "reasons": {"The data is wrong": 1},
    }


def test_a_card_shows_units_and_meanings_and_says_what_has_no_date(api):
    bindings = {
        "crp": {"observation": CRP, "unit": "mg/L"},
        "ward": {"observation": WARD, "values": {"309904001": "ICU"}},
    }
    bound(api, "spelt", bindings=bindings)
    ward = observation(WARD, valueCodeableConcept=concept("http://snomed.info/sct|309904001"))
    call = call_for(api, "spelt", [patient(), observation(days=None, **quantity(1.45, "mg/dL")), ward])
    detail = card_for(api, "spelt", call)["detail"]
    for part in ("crp: 14.5 mg/L, from 1.45 mg/dL", "ward: ICU", "crp: its result has no date"):
        assert part in detail


def test_where_promotions_need_approval_only_an_admin_changes_bindings(running, api):
    bound(api, "guarded")
    ok(api.put("/v1/models/guarded/settings", json={"needs_approval": True}))
    problem(client_with(running, "binder", "train", api).put("/v1/models/guarded/bindings", json={}), 403, "forbidden")
    ok(api.put("/v1/models/guarded/bindings", json={}))


def test_a_version_that_codes_or_measures_otherwise_is_not_promoted_over_its_bindings(api):
    bound(api, "recoded")
    renamed = clinic() | {"ward": [each.replace("ICU", "ITU") for each in clinic()["ward"]]}
    for number, (columns, fault) in enumerate(
        ((renamed, "'ICU' was not seen"), (in_another_unit(clinic()), "a unit")), 2
    ):
        api.train(as_csv(columns), "recoded")
        promotion = api.put("/v1/models/recoded/aliases/champion", json={"version": number})
        assert fault in problem(promotion, 409, "bindings_do_not_fit")
    tried = ok(api.post("/v1/models/recoded/fhir?version=2", json=bundle(*of_the_usual_patient())))
    assert "does not fit this version" in tried["note"][0]["text"]


def test_a_record_system_in_a_browser_may_call_the_hooks_and_nothing_else(api):
    origin = {"Origin": "https://records.example.org"}
    asking = origin | {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    with httpx2.Client(base_url=api.url, trust_env=False) as browser:
        browser.post("/sign-in", data={"key": api.key})
        allowed = browser.options("/cds-services/clinic", headers=asking).raise_for_status().headers
        assert "authorization" in allowed["access-control-allow-headers"].lower()
        assert "access-control-allow-credentials" not in allowed
        assert browser.get("/cds-services", headers=origin).status_code == 401  # A cookie is not enough.
    assert api.get("/cds-services", headers=origin).headers["access-control-allow-origin"] == "*"
    assert "access-control-allow-origin" not in api.get("/v1/models", headers=origin).headers


def test_a_record_systems_token(running, api):
    key, address = ECKey.generate_key("P-384", {"kid": "one"}), f"{api.url}/cds-services"
    system = {"name": "records", "issuer": "https://records.example.org"}
    problem(api.post("/v1/record-systems", json=system | {"keys": [key.as_dict(private=True)]}), 422, "wrong_key")
    trusted = ok(api.post("/v1/record-systems", json=system | {"keys": [key.as_dict(private=False)]}), 201)

    def client(signer=key, algorithm="ES384", **changes):
        now = int(time.time())
        claims = {
            "iss": system["issuer"],
            "aud": address,
            "iat": now,
            "exp": now + 300,
            "jti": str(uuid.uuid4()),
        } | changes
        claims = {name: value for name, value in claims.items() if value}
        return running.client(api.url, jwt.encode({"alg": algorithm, "kid": "one"}, claims, signer, [algorithm]))

    once = client()
    ok(once.get(address))
    assert "has been used" in problem(once.get(address), 401, "invalid_token")
    for wrong in (
        client(aud=f"{address}/other"),
        client(iss="https://elsewhere.example.org"),
        client(exp=1_000),
        client(exp=None),
        client(jti=None),
        client(ECKey.generate_key("P-384")),
        client(OctKey.import_key(key.as_pem(private=False)[30:90]), "HS384"),
    ):
        problem(wrong.get(address), 401, "invalid_token")
    problem(client(aud=f"{api.url}/v1/models").get("/v1/models"), 401, "invalid_key")

    bound(api, "signed for")
    card = card_for(
        client(aud=f"{address}/signed%20for"), "signed for", call_for(api, "signed for", of_the_usual_patient())
    )
    assert ok(api.get(f"/v1/audit/{card['uuid']}"))["actor"] == "records (record system)"
    assert api.delete(f"/v1/record-systems/{trusted['id']}").status_code == 204
    problem(client().get(address), 401, "invalid_token")
