"""Projects see nothing of each other."""

import re
from datetime import UTC, datetime, timedelta

import httpx2
from joserfc.jwk import ECKey

from app import server
from tests.harness.api import QUICK, ok, problem
from tests.harness.database import execute
from tests.synthetic import PATIENT, as_csv, clinic

SECRET = "Zq7"  # In the name of all that the owner has.
# A route with an id or a name in its address must be given a body here, or its refusal would say nothing of scope.
BODIES = {
    "predictions": {"patients": [PATIENT]},
    "{alias}": {"version": 1},
    "approval": {"version": 1},
    "settings": {"keep_predictions_days": 1},
    "label-review": {"decisions": [{"row": 1, "exclude": True}]},
    "threshold": {"threshold": 0.2},
    "updates": {"action": "score"},
    "bindings": {"age": {"patient": "age"}},
    "fhir": {"resourceType": "Bundle", "entry": [{"resource": {"resourceType": "Patient", "id": "1"}}]},
    "{service_id}": {"hook": "patient-view", "hookInstance": "1", "context": {"patientId": "1"}},
    "feedback": {"feedback": []},
}
FIELDS = {"version": "1", "to": "1", "action": "score", "target": "5", "model_name": "x", "threshold": "0.2"}


def client_in(running, project, role="admin"):
    running.api.post("/v1/projects", json={"name": project})
    wanted = {"name": f"{project}-{role}", "role": role, "project": project}
    return running.client(running.api.url, ok(running.api.post("/v1/keys", json=wanted), 201)["key"])


def things_of(owner):
    """One of everything, by the name of the parameter that takes it."""
    name = f"model-{SECRET}"
    dataset = owner.upload(as_csv(clinic()), name=f"table-{SECRET}")
    job = owner.succeeded(owner.submit(dataset, name))
    other = {"dataset_id": owner.upload(as_csv(clinic(seed=1)))["id"]}
    validation = owner.succeeded(ok(owner.post(f"/v1/models/{name}/versions/1/validations", json=other), 202))
    ok(owner.put(f"/v1/models/{name}/settings", json={"keep_predictions_days": 9}))
    ok(owner.put(f"/v1/models/{name}/bindings", json=BODIES["bindings"]))
    system = {"name": SECRET, "issuer": SECRET, "keys": [ECKey.generate_key("P-384").as_dict()]}
    return {
        "name": name,
        "service_id": name,
        "version": 1,
        "alias": "champion",
        "dataset_id": dataset["id"],
        "job_id": job["id"],
        "validation_id": validation["id"],
        "entry_id": ok(owner.ask(name, PATIENT, references=[SECRET]))["id"],
        "grant_id": ok(owner.post("/v1/grants", json={"group": SECRET, "role": "train"}), 201)["id"],
        "system_id": ok(owner.post("/v1/record-systems", json=system), 201)["id"],
    }


def test_no_route_and_no_page_reaches_another_project(running):
    owner, stranger = client_in(running, f"of-{SECRET}"), client_in(running, "strangers")
    own, schema = things_of(owner), ok(owner.get("/openapi.json"))
    trail, file = owner.get("/v1/audit").text, {"file": ("table.csv", as_csv(clinic(5)))}
    marks = [SECRET, *(value for name, value in own.items() if name.endswith("_id"))]

    def check(method, path, response):
        if "{" in path:
            assert response.status_code == 404, (method, path, response.text)
        else:
            assert not [mark for mark in marks if mark in response.text], (method, path)

    def address(path):
        return path.format(**own | {"name": f"of-{SECRET}-admin"} if "/keys/" in path else own)

    walked = [(method, path, each) for path, methods in schema["paths"].items() for method, each in methods.items()]
    for method, path, operation in walked:
        takes = operation.get("requestBody", {}).get("content", {})
        body = BODIES.get(path.rsplit("/")[-1], {"dataset_id": own["dataset_id"]} if "validations" in path else {})
        sent = {"files": file} if "multipart/form-data" in takes else {"json": body} if takes else {}
        erases = {"params": {"all": True}} if (method, path[-12:]) == ("delete", "/predictions") else {}
        check(method, path, stranger.request(method, address(path), **sent, **erases))

    pages = [route for router in server.ROUTERS for route in router.routes if not route.include_in_schema]
    with httpx2.Client(base_url=owner.url, trust_env=False, headers={"X-In-Place": "1"}) as browser:
        for route in pages:
            browser.post("/sign-in", data={"key": stranger.key})
            (method,), given = route.methods, FIELDS | {"dataset_id": own["dataset_id"]}
            sent = {"data": given, "files": file} if method == "POST" else {}
            asked = {each.alias: given[each.alias] for each in route.dependant.query_params if each.alias in given}
            response = browser.request(method, address(route.path), params=asked, **sent)
            if location := response.headers.get("location"):
                response = browser.get(location, follow_redirects=True)
            check(method, route.path, response)
    assert len(walked) > 50
    assert len(pages) > 40
    assert owner.get("/v1/audit").text == trail

    mine = stranger.train(as_csv(clinic(seed=2)), own["name"])
    assert mine["version"] == 1
    assert stranger.predict(own["name"], PATIENT) != owner.predict(own["name"], PATIENT)
    for path, fields in (
        ("/v1/jobs", {"name": "borrowed", "target": "outcome"}),
        (f"/v1/jobs/{mine['job_id']}/rerun", {}),
        (f"/v1/models/{own['name']}/versions/1/validations", {}),
    ):
        problem(stranger.post(path, json=fields | {"dataset_id": own["dataset_id"]}), 404, "dataset_not_found")
    assert stranger.get(f"/v1/models/{own['name']}/versions/1/validations/{own['validation_id']}").status_code == 404
    assert ok(stranger.get(f"/v1/models/{own['name']}/predictions"))["total"] == 0
    problem(stranger.get("/v1/models", headers={"X-Project": f"of-{SECRET}"}), 404, "project_not_found")
    for path, whom in (("/v1/keys", {"name": "planted"}), ("/v1/grants", {"group": "planted"})):
        problem(stranger.post(path, json=whom | {"role": "admin", "project": "default"}), 404, "project_not_found")
    assert ok(running.api.get("/v1/models", headers={"X-Project": f"of-{SECRET}"}))["total"] == 1


def test_a_long_queue_does_not_starve_another_project(scaled):
    scaled.api = scaled.serve()
    busy, quiet = client_in(scaled, "busy"), client_in(scaled, "quiet")
    table = busy.upload(as_csv(clinic()))
    queued = [busy.submit(table, f"many-{number}", options=QUICK) for number in range(3)]
    last = quiet.submit(quiet.upload(as_csv(clinic())), "one")
    scaled.worker()
    first, second, _ = (busy.succeeded(job)["started_at"] for job in queued)
    assert first < quiet.succeeded(last)["started_at"] < second


def test_a_key_expires_and_its_sessions_with_it(running, api):
    def wanted(days):
        return {"name": "brief", "role": "predict", "expires_at": str(datetime.now(UTC) + timedelta(days))}

    problem(api.post("/v1/keys", json=wanted(-1)), 422, "invalid_request")
    brief = running.client(api.url, ok(api.post("/v1/keys", json=wanted(1)), 201)["key"])
    brief.post("/sign-in", data={"key": brief.key})
    assert [brief.get(path).status_code for path in ("/v1/models", "/")] == [200, 200]
    execute(running, "UPDATE api_keys SET expires_at = '2020-01-01 00:00:00' WHERE name = 'brief'")
    assert re.search("2020-01-01|2019-12-31", problem(brief.get("/v1/models"), 401, "expired_key"))
    assert brief.get("/").headers["location"] == "/sign-in"
