"""The Python client, against a real service."""

import io
import json
import subprocess
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import numpy as np
import pandas as pd
import pytest

from maxminus import Bundle, Client, MaxminusError
from maxminus.client.tables import as_file
from ml.tables.reading import read_table
from tests.charts import BINDINGS, bundle, of_the_usual_patient
from tests.harness.api import QUICK, ok
from tests.harness.deployment import Process
from tests.harness.servers import free_port
from tests.synthetic import GRADES, PATIENT, clinic, of_kind, syndromes


@pytest.fixture
def client(api):
    with Client(api.url, api.key) as client:
        yield client


def test_a_whole_life(client, api, tmp_path, capsys):
    frame, later = pd.DataFrame(clinic()).set_index("record_no"), pd.DataFrame(clinic(seed=1, shift=1))
    with pytest.raises(MaxminusError, match="Did you mean 'outcome'") as refusal:
        client.train(frame, target="outcom", name="notebook")
    assert (refusal.value.code, refusal.value.status) == ("unknown_column", 422)
    model = client.train(frame, target="outcome", name="notebook", options=QUICK)
    assert "100%" in capsys.readouterr().err
    assert model.details["table"]["identifiers"] == ["record_no"]
    assert (
        client.model("notebook").metrics["auroc"].value == ok(api.get("/v1/models/clinic"))["metrics"]["auroc"]["value"]
    )
    assert "&lt;!doctype html" in model.report(subgroup=["ward"])._repr_html_()
    assert "auroc" in model._repr_html_()
    assert len(model.held_out_predictions()) == 240

    patients = pd.DataFrame([PATIENT, PATIENT | {"age": "old"}, PATIENT | {"crp": None}], index=[9, 7, 7])
    with pytest.warns(UserWarning, match="1 of 3 rows have no prediction"):
        scores = model.predict(patients)
    assert list(scores.index) == [9, 7, 7]
    expected = [model.ask(patients.iloc[row])["probabilities"]["ill"] for row in (0, 2)]
    assert scores["probability_ill"].tolist() == pytest.approx([expected[0], np.nan, expected[1]], nan_ok=True)

    second = model.validate(later).recalibrate()
    assert second.promote("It fits")
    assert (client.model("notebook").version, model.roll_back().version) == (2, 1)
    assert model.retrain(model.revise_labels([{"row": 1, "exclude": True}])).details["rows"]["used"] == 239
    assert model.adopt_threshold(0.3).details["threshold"] == 0.3
    model.configure(keep_predictions_days=5)
    in_use = pd.DataFrame(clinic(seed=2)).rename(columns={"record_no": "reference"})
    model.predict(in_use)
    assert model.add_outcomes(in_use)["matched"] == model.monitoring()["outcomes"]["rows"] == 240
    assert model.validate_in_use().metrics["auroc"].value == pytest.approx(
        model.monitoring()["outcomes"]["metrics"]["auroc"]["value"]
    )
    assert model.update("recalibrate").details["recalibrated_from"] == 1
    assert len(model.kept_predictions()) == model.erase_predictions(all=True) == 240
    model.bind(BINDINGS)
    assert model.assess(bundle(*of_the_usual_patient()))["prediction"][0]["probabilityDecimal"] == pytest.approx(
        100 * expected[0]
    )
    second.retire()
    second.delete()
    assert 2 not in api.versions("notebook")


@pytest.mark.parametrize("running", ["embedded"], indirect=True)
def test_training_takes_an_index_a_categorical_and_a_timedelta_for_what_they_are(running, client):
    random, frame = np.random.default_rng(0), pd.DataFrame(of_kind("ordered")).drop(columns="record_no")
    frame.index = pd.Index(random.permutation(10**5)[:300], name="locker")
    frame["stay"] = pd.to_timedelta(random.integers(1, 900, 300), "h")
    frame["race"] = pd.Categorical(random.integers(1, 5, 300))
    frame["outcome"] = pd.Categorical(frame["outcome"], GRADES, ordered=True)
    model = client.train(frame, target="outcome", name="typed", outcome={"kind": "ordered"}, options=QUICK)
    features = {each["name"]: each for each in model.details["table"]["features"]}
    assert ("locker" in features, features["race"]["kind"], model.details["classes"]) == (False, "category", GRADES)
    assert (features["stay"]["unit"], features["stay"]["max"]) == (
        "days",
        pytest.approx(frame["stay"].max() / pd.Timedelta(days=1)),
    )


def test_a_frames_types_reach_the_service_as_they_are():
    frame = pd.DataFrame(
        {
            "dose": [1.234, np.nan],
            "single": np.float32([0.1, 2]),
            "count": pd.array([3, None], "Int64"),
            "flag": pd.array([True, None], "boolean"),
            "day": pd.to_datetime(["2020-03-04", None]),
            "band": pd.cut([1, 9], [0, 5, 10]),
            "mixed": [["a", "b"], "Total"],
            7: ["01", None],
        }
    )
    table = read_table(as_file(frame).read())
    assert [[cells[row] for cells in table.columns.values()] for row in (0, 1)] == [
        ["1.2340", "0.1", "3", "true", "2020-03-04", "(0, 5]", '["a", "b"]', "01"],
        ["", "2", "", "", "", "(5, 10]", "Total", ""],
    ]


@pytest.mark.parametrize("running", ["embedded"], indirect=True)
def test_a_bundle_and_an_mlflow_model_give_the_services_numbers(running, client, tmp_path):
    frame = pd.DataFrame(syndromes(200)).replace({"outcome": {"ill": "+", "well": "01"}}).assign(age=clinic(200)["age"])
    about = {"intended_use": "For tests"}
    model = client.train(frame, target="outcome", name="travelling", options={"epochs": 2}, about=about)
    patients = frame.drop(columns="outcome").head(20).mask(np.eye(20, 6, dtype=bool)).set_axis(range(40, 20, -1))
    served = model.predict(patients).drop(columns="prediction_id")
    assert set(served["label"]) == {"+", "01"}

    offline = Bundle(path := model.export("bundle", tmp_path / "bundle.zip"))
    assert (offline.name, offline.version, offline.intended_use) == ("travelling", 1, "For tests")
    with pytest.raises(MaxminusError, match="Did you mean 'weight'"):
        offline.predict(patients.rename(columns={"weight": "wieght"}))
    pd.testing.assert_frame_equal(offline.predict(patients), served)
    offline.close()

    patients.to_csv(tmp_path / "patients.csv", index=False)
    assert "8 test cases pass" in running.run("score", path, tmp_path / "patients.csv").stderr
    assert (
        "would overwrite"
        in running.run("score", path, tmp_path / "patients.csv", "-o", tmp_path / "patients.csv").stderr
    )
    with zipfile.ZipFile(path) as sound, zipfile.ZipFile(tmp_path / "changed.zip", "w") as changed:
        manifest = json.loads(sound.read("manifest.json"))
        manifest["blend"]["slope"] *= 1.05
        for name in sound.namelist():
            changed.writestr(name, json.dumps(manifest) if name == "manifest.json" else sound.read(name))
    refused = running.run("score", tmp_path / "changed.zip", tmp_path / "patients.csv")
    assert (refused.returncode, refused.stdout, "should give" in refused.stderr) == (1, "", True)

    zipfile.ZipFile(io.BytesIO(model.export("mlflow", tmp_path / "mlflow.zip").read_bytes())).extractall(
        tmp_path / "model"
    )
    port, environment = free_port(), running.environment() | {"MLFLOW_DISABLE_TELEMETRY": "true"}
    environment["PATH"] = f"{running.command.parent}:{environment['PATH']}"
    command = ["mlflow", "models", "serve", "-m", "model", "--env-manager", "local", "--port", str(port)]
    running.processes.append(server := Process(command, environment, tmp_path / "mlflow.log", tmp_path))
    server.wait_for("Uvicorn running")

    def invoke(table):
        records = json.loads(table.to_json(orient="records"))
        return httpx2.post(
            f"http://127.0.0.1:{port}/invocations", json={"dataframe_records": records}, trust_env=False, timeout=60
        )

    assert [each["probability_+"] for each in ok(invoke(patients))["predictions"]] == pytest.approx(
        served["probability_+"].tolist()
    )
    assert "Did you mean 'weight'" in ok(invoke(patients.rename(columns={"weight": "wieght"})), 400)["message"]
    for process in server.descendants():
        process.kill()


def test_a_lost_answer_makes_no_second_job_and_no_second_deed(shared_embedded):
    api, seen = shared_embedded.api, []

    class LosesFirstAnswers(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            answer = api.request(self.command, self.path, content=body, headers=dict(self.headers))
            seen.append((self.command, self.path))
            if seen.count(seen[-1]) > 1:
                self.send_response(answer.status_code)
                self.end_headers()
                self.wfile.write(answer.content)

        def do_GET(self):
            self.do_POST()

    with ThreadingHTTPServer(("127.0.0.1", 0), LosesFirstAnswers) as proxy, Client(api.url, api.key) as direct:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        with Client(f"http://127.0.0.1:{proxy.server_port}", api.key) as client:
            model = client.train(direct.upload(pd.DataFrame(clinic())), target="outcome", name="retried", options=QUICK)
            with pytest.raises(MaxminusError, match="may have acted"):
                model.adopt_threshold(0.3)
        proxy.shutdown()
        assert [job.details["request"].get("name") for job in direct.jobs()].count("retried") == 1
    assert seen.count(("POST", "/v1/jobs")) == 2
    assert api.versions("retried") == [2, 1]


def test_it_works_beside_a_users_own_app_and_ml(shared_embedded, tmp_path):
    (tmp_path / "ml").mkdir()
    for name in ("app.py", "ml/__init__.py"):
        (tmp_path / name).write_text("OWN = True")
    script = f"""
import app, ml, pandas
from maxminus import Bundle, Client
model, frame = Client().model("clinic"), pandas.DataFrame([{PATIENT}])
print(app.OWN, ml.OWN, *model.predict(frame).label, *Bundle(model.export("bundle", "own.zip")).predict(frame).label)
"""
    environment = shared_embedded.environment(url=shared_embedded.api.url, key=shared_embedded.api.key)
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert result.stdout == "True True ill ill\n", result.stderr
