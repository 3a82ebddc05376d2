"""What is stored opens whole: after a migration, after a restore, and in later releases."""

import gzip
import hashlib
import json
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from app.tables import Base
from ml.prediction.files import score_file
from tests.app.registry.test_privacy import all_that_is_stored, unpacked
from tests.harness.api import ok, problem, read_scores
from tests.harness.database import connection_to, copy_format_1, execute
from tests.harness.servers import postgres_binaries
from tests.synthetic import PATIENT, as_csv, clinic

FORMAT_1 = Path(__file__).parents[2] / "fixtures" / "format-1"
HISTORY = FORMAT_1.with_name("format-1-history")
OLD_KEY = "mm_made-under-format-1"


def test_the_tables_and_the_migrations_agree(running):
    with connection_to(running) as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_database_of_format_1_opens_whole(embedded):
    (embedded.folder / "old").write_bytes(gzip.decompress((FORMAT_1 / "database.sqlite3.gz").read_bytes()))
    assert embedded.run("restore", "old").returncode == 0
    api, recorded = embedded.serve(), json.loads((FORMAT_1 / "recorded.json").read_text())
    for name, risks in recorded["risks"].items():
        answers = ok(api.ask(name, *recorded["patients"]))["predictions"]
        assert [each["probabilities"]["ill"] for each in answers] == pytest.approx(risks, abs=1e-5)
    base = "/v1/models/blend/versions/1"
    (validation,) = ok(api.get(f"{base}/validations"))["items"]
    for path in (
        "/v1/jobs",
        "/v1/audit",
        base,
        f"{base}/label-review",
        f"{base}/report?subgroup=ward",
        f"{base}/validations/{validation['id']}",
    ):
        assert api.get(path).status_code == 200, path
    assert ok(api.post(f"{base}/validations/{validation['id']}/recalibration"), 201)["gaps"]["bands"]
    dataset = ok(api.get(f"/v1/datasets/{ok(api.get(base))['dataset_id']}"))
    assert api.succeeded(api.submit(dataset, "blend"))["model"]["version"] == 3


def test_a_format_1_model_whose_dataset_is_gone_loses_its_rare_text_and_no_prediction(embedded, tmp_path):
    (tmp_path / "old").write_bytes(gzip.decompress((HISTORY / "database.sqlite3.gz").read_bytes()))
    with closing(sqlite3.connect(tmp_path / "old")) as old:
        old.executescript(
            "PRAGMA foreign_keys = ON; CREATE TEMP TABLE doomed AS SELECT table_id FROM datasets; "
            "DELETE FROM datasets; DELETE FROM blobs WHERE id IN doomed;"
        )
    assert embedded.run("restore", "old").returncode == 0
    api = embedded.serve()
    check_history(api)
    assert b"Marker" not in all_that_is_stored(embedded)
    assert ok(api.get("/v1/models/mixed/versions/1"))["table"]["features"][-1]["categories"] == [
        "clerk",
        "farmer",
        "nurse",
    ]


@pytest.fixture(params=["embedded", "scaled"])
def upgraded(request, tmp_path):
    """A format-1 model with a trained version, its recalibration, and a third version of another outcome."""
    deployment, old = request.getfixturevalue(request.param), tmp_path / "old"
    old.write_bytes(gzip.decompress((HISTORY / "database.sqlite3.gz").read_bytes()))
    with closing(sqlite3.connect(old)) as database, database:
        key = ("old", "ward", "predict", hashlib.sha256(OLD_KEY.encode()).hexdigest(), "2020-01-01 00:00:00")
        database.execute("INSERT INTO api_keys (id, name, role, digest, created_at) VALUES (?, ?, ?, ?, ?)", key)
    if request.param == "embedded":
        assert deployment.run("restore", old).returncode == 0
    else:
        copy_format_1(old, deployment)
    deployment.api = deployment.serve()
    return deployment


def check_history(api):
    recorded = json.loads((HISTORY / "recorded.json").read_text())
    for version, expected in recorded["answers"].items():
        answers = ok(api.ask("mixed", *recorded["patients"], version=int(version)))["predictions"]
        for answer, before in zip(answers, expected, strict=True):
            assert answer["probabilities"] == pytest.approx(before.pop("probabilities"), abs=1e-6)
            assert {name: answer[name] for name in before} == before


def test_the_history_of_a_format_1_model_is_upgraded(upgraded):
    check_history(api := upgraded.api)
    assert [each["name"] for each in ok(api.get("/v1/projects"))["items"]] == ["default"]
    assert upgraded.client(api.url, OLD_KEY).get("/v1/models/mixed").status_code == 200
    assert ok(api.get("/v1/keys"))["items"][0]["project"] == "default"
    lost = api.post("/v1/models/mixed/batch-predictions", files={"file": ("a.csv", b"age\n" + b"6000\n" * 50)})
    assert {"unit_change", "field_missing"} <= {each["code"] for each in json.loads(lost.headers["x-alerts"])}
    shown = [f"/v1/models/mixed/versions/{number}{page}" for number in (1, 2) for page in ("", "/report", "/bundle")]
    for path in (*shown, "/v1/jobs"):
        assert b"Marker" not in unpacked(api.get(path).raise_for_status().content), path
    parent, child = (ok(api.get(f"/v1/models/mixed/versions/{number}")) for number in (1, 2))
    assert child["population"][0]["mean"] == child["rows"]["by_class"]["ill"] / 90
    assert child["recalibration"]["development_rows"] == parent["rows"]
    assert "Recalibration: elsewhere" in api.get("/v1/models/mixed/versions/2/report").text
    problem(api.put("/v1/models/mixed/aliases/champion", json={"version": 3}), 409, "different_outcome")

    assert api.delete(f"/v1/datasets/{child['dataset_id']}").status_code == 204
    for seen in (parent["dataset_id"], api.upload(as_csv(clinic(90, seed=1, shift=1)))["id"]):
        problem(api.post("/v1/models/mixed/versions/2/validations", json={"dataset_id": seen}), 422, "not_external")
    assert api.delete(f"/v1/datasets/{parent['dataset_id']}").status_code == 204
    assert b"Marker" not in all_that_is_stored(upgraded)
    (validation,) = ok(api.get("/v1/models/mixed/versions/1/validations"))["items"]
    assert ok(api.get(f"/v1/models/mixed/versions/1/validations/{validation['id']}"))["rows_shared"] == 0


def test_a_bundle_of_format_1_gives_the_recorded_predictions():
    recorded = json.loads((FORMAT_1 / "recorded.json").read_text())
    patients = as_csv({name: [each[name] for each in recorded["patients"]] for name in PATIENT})
    lines = read_scores(score_file((FORMAT_1 / "bundle.zip").read_bytes(), patients).csv)
    assert [float(line["probability_ill"]) for line in lines] == pytest.approx(recorded["risks"]["bayes"], abs=1e-5)


def test_a_backup_of_the_running_service_restores_it(running, api, request, tmp_path):
    expected = api.predict("clinic", PATIENT)
    restored = request.getfixturevalue("scaled" if "broker_url" in running.settings else "embedded")
    backup = tmp_path / "backup"
    if "broker_url" in running.settings:
        binaries = postgres_binaries()
        subprocess.run(
            [binaries / "pg_dump", "--format=custom", f"--file={backup}", running.settings["database_url"]], check=True
        )
        subprocess.run(
            [binaries / "pg_restore", "--no-owner", f"--dbname={restored.settings['database_url']}", backup], check=True
        )
    else:
        assert running.run("backup", backup).returncode == restored.run("restore", backup).returncode == 0
        assert "will not be overwritten" in restored.run("restore", backup).stderr
    assert restored.serve().predict("clinic", PATIENT) == expected
    assert execute(restored, "SELECT id FROM datasets ORDER BY id") == execute(
        running, "SELECT id FROM datasets ORDER BY id"
    )


def test_the_model_cache_is_bounded(embedded):
    api = embedded.serve(model_cache_megabytes=10)
    dataset = api.upload(as_csv(clinic()))
    for name in ("one", "two"):
        api.succeeded(api.submit(dataset, name))
    assert api.predict("one", PATIENT) == api.predict("two", PATIENT) == api.predict("one", PATIENT)
    assert "maxminus_cached_models 1.0" in api.get("/metrics").text
