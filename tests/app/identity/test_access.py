"""Keys, roles, the audit trail, and where patients' values may not go."""

import re
import socket
import stat

import psutil
import pytest
from sqlalchemy.exc import DBAPIError

from tests.harness.api import ok, problem
from tests.harness.database import count, execute
from tests.synthetic import PATIENT, as_csv, clinic


def client_with(running, name, role, api=None):
    api = api or running.api
    return running.client(api.url, ok(api.post("/v1/keys", json={"name": name, "role": role}), 201)["key"])


def operations(api):
    for path, methods in ok(api.get("/openapi.json"))["paths"].items():
        for method in methods:
            yield method, path, re.sub(r"\{\w+\}", "none", path)


def test_only_the_health_routes_and_the_docs_are_open(running):
    stranger = running.client(running.api.url, "wrong")
    for method, path, address in operations(running.api):
        if path.endswith("/fhir"):
            assert ok(stranger.request(method, address), 401)["resourceType"] == "OperationOutcome"
        elif not path.startswith("/health"):
            problem(stranger.request(method, address), 401, "invalid_key")
    del stranger.headers["Authorization"]
    problem(stranger.get("/v1/models"), 401, "missing_key")
    assert [stranger.get(path).status_code for path in ("/docs", "/openapi.json", "/health/live", "/health/ready")] == [
        200
    ] * 4


def test_roles(running):
    def allowed(client):
        return {
            (method, path)
            for method, path, address in operations(running.api)
            if client.request(method, address).status_code != 403
        }

    predictor = client_with(running, "dashboard", "predict")
    predict, train, admin = map(allowed, (predictor, client_with(running, "analyst", "train"), running.api))
    assert predict < train < admin
    assert {path.split("/")[2] for _, path in admin - train} == {
        "keys",
        "audit",
        "projects",
        "people",
        "grants",
        "record-systems",
    }
    assert not [path for _, path in predict if re.search("datasets|jobs|bundle|label-review|aliases", path)]
    assert {path.rsplit("/")[-1] for method, path in predict if method != "get"} == {
        "predictions",
        "batch-predictions",
        "fhir",
        "{service_id}",
        "feedback",
    }
    assert predictor.predict("clinic", PATIENT)["label"] == "ill"
    problem(predictor.get("/v1/models/clinic/versions/1/evaluation?subgroup=ward"), 403, "forbidden")


def test_a_key_is_stored_hashed_and_revoked_at_once(running, api):
    client = client_with(running, "leaver", "train")
    assert client.key not in str(execute(running, "SELECT * FROM api_keys")) + api.get("/v1/keys").text
    ok(client.get("/v1/datasets"))
    assert api.delete("/v1/keys/leaver").status_code == 204
    problem(client.get("/v1/datasets"), 401, "invalid_key")
    problem(api.post("/v1/keys", json={"name": "leaver", "role": "train"}), 409, "name_taken")
    problem(api.delete("/v1/keys/admin"), 409, "last_admin")


def test_an_upload_is_refused_before_its_body_is_read(api):
    with socket.create_connection((api.base_url.host, api.base_url.port), timeout=60) as connection:
        connection.sendall(
            b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000000\r\n"
            b"Content-Type: multipart/form-data; boundary=x\r\n\r\n"
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 401")


def test_the_audit_trail_tells_who_did_what_and_cannot_be_changed(running, api):
    client = client_with(running, "audited", "train")
    version = client.train(as_csv(clinic()), "audited")
    ok(client.put("/v1/models/audited/aliases/trial", json={"version": 1}))
    answer = client.ask("audited", PATIENT, PATIENT, version="trial")
    client.score("audited", as_csv(clinic(5)))
    client.get("/v1/models/audited/versions/1/bundle")
    client.delete(f"/v1/datasets/{version['dataset_id']}")
    actions = [entry["action"] for entry in ok(api.get("/v1/audit?actor=audited"))["items"]]
    assert actions[::-1] == [
        "upload",
        "train",
        "register",
        "promote",
        "promote",
        "predict",
        "score_file",
        "download",
        "delete_dataset",
    ]
    entry = ok(api.get(f"/v1/audit/{answer.json()['id']}"))
    assert (entry["model"], entry["version"], entry["rows"], entry["request_id"]) == (
        "audited",
        1,
        2,
        answer.headers["x-request-id"],
    )
    for statement in ("UPDATE audit_entries SET actor = 'x'", "DELETE FROM audit_entries"):
        with pytest.raises(DBAPIError, match="append-only"):
            execute(running, statement)


def test_no_cell_reaches_a_log_a_message_a_metric_or_a_500(scaled, redis):
    secret, api = "ZQX-secret", scaled.serve()
    columns = clinic()
    columns["ward"] = [secret if ward == "ICU" else ward for ward in columns["ward"]]
    job = api.submit(api.upload(as_csv(columns)), "private")
    messages = redis.messages()
    assert len(messages) == 1
    scaled.worker()
    api.succeeded(job)
    for patient in ({"ward": secret}, {"age": secret}, {secret: 1}):
        api.ask("private", patient)
    api.score("private", f"age,ward\n{secret},x\n".encode())
    api.get(f"/v1/models/{secret}?ward={secret}")

    # Postgres quotes the row that breaks a constraint.
    execute(scaled, "ALTER TABLE datasets ADD CHECK (rows < 0) NOT VALID")
    failure = problem(api.post("/v1/datasets", files={"file": (secret, as_csv(columns))}), 500, "internal_error")
    assert "CheckViolation" in scaled.logs
    assert job["id"] in scaled.processes[1].log
    metrics = api.get("/metrics").text
    assert 'route="/v1/models/{name}/predictions",status="422"} 2.0' in metrics
    assert secret not in scaled.logs + failure + metrics + api.get("/v1/audit").text + str(messages)


def test_deleting_a_dataset_erases_it_from_the_files_and_its_model_goes_on(embedded):
    api, columns = embedded.serve(), clinic()
    version = api.train(as_csv(columns), "survivor")
    before = api.predict("survivor", PATIENT)
    stored = execute(
        embedded, "SELECT data FROM blob_chunks WHERE blob_id NOT IN (SELECT bundle_id FROM model_versions)"
    )
    traces = [data[len(data) // 2 :][:40] for (data,) in stored]

    def on_disk():
        contents = b"".join(path.read_bytes() for path in embedded.data_dir.iterdir())
        return [trace in contents for trace in traces]

    assert on_disk() == [True, True]
    assert api.delete(f"/v1/datasets/{version['dataset_id']}").status_code == 204
    assert (on_disk(), count(embedded, "blobs")) == ([False, False], 1)
    assert api.predict("survivor", PATIENT) == before
    for path in ("label-review", "evaluation?threshold=0.2"):
        problem(api.get(f"/v1/models/survivor/versions/1/{path}"), 404, "rows_deleted")
    assert api.get("/v1/models/survivor/versions/1/report").status_code == 200
    for path in (embedded.data_dir, *embedded.data_dir.iterdir()):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


def test_the_server_never_loads_torch_and_speaks_only_on_loopback(api):
    api.predict("clinic", PATIENT)
    server = psutil.Process(api.server.pid)
    libraries = " ".join(region.path for region in server.memory_maps())
    assert "onnxruntime" in libraries
    assert "libtorch" not in libraries
    assert {address.ip for each in server.net_connections() for address in (each.laddr, each.raddr) if address} == {
        "127.0.0.1"
    }
