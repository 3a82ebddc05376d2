"""Upload, train and predict over HTTP, in both deployments."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sklearn.metrics import roc_auc_score

from ml import synthetic
from tests.harness.api import ok, problem
from tests.synthetic import PATIENT, as_csv, clinic


def test_the_blend_predicts_a_syndrome_for_a_patient_with_gaps(api):
    dataset = api.upload(api.get("/v1/examples/synthetic-cohort.csv").content, "cohort.csv")
    assert (dataset["name"], dataset["rows"], len(dataset["columns"])) == ("cohort", 700, 26)
    assert ok(api.get(f"/v1/datasets/{dataset['id']}")) == dataset

    request = {"dataset_id": dataset["id"], "target": "syndrome", "name": "证型", "options": {"epochs": 4}}
    accepted = api.post("/v1/jobs", json=request)
    assert ok(api.get(accepted.headers["location"]))["id"] == ok(accepted, 202)["id"]
    fractions = []
    job = api.wait_until(
        accepted.json(), lambda job: fractions.append(job["progress"]["fraction"]) or job["finished_at"]
    )
    assert (job["status"], job["model"], job["error"]) == ("succeeded", {"name": "证型", "version": 1}, None)
    assert fractions == sorted(fractions)
    assert len(set(fractions)) > 4

    version = ok(api.get("/v1/models/证型/versions/champion"))
    assert sorted(version["classes"]) == sorted(synthetic.SYNDROMES)
    assert len(version["features"]) == 24
    assert {"auroc", "log_loss", "brier", "accuracy", "macro_f1"} <= version["metrics"].keys()
    assert 0.9 < version["metrics"]["auroc"]["low"] < version["metrics"]["auroc"]["high"] < 1
    assert sum(map(sum, version["performance"]["confusion_matrix"])) == 700
    assert [member["learner"] for member in version["comparison"]["members"]] == ["swin", "logistic", "trees"]

    patient = dict.fromkeys(synthetic.SYMPTOMS, False) | dict.fromkeys(synthetic.SYNDROMES["blood stasis"], True)
    prediction = api.predict("证型", patient | {"age": 60, "thirst": None})
    assert prediction["label"] == "blood stasis"
    assert prediction["imputed"] == ["duration_years", "thirst"]
    assert prediction["probabilities"]["blood stasis"] > 0.6


def test_a_file_is_scored_as_its_patients_are_one_by_one(api):
    columns = clinic(150, seed=1)
    lines = api.score("clinic", as_csv(columns))
    assert [line["record_no"] for line in lines] == columns["record_no"]
    risks = [float(line["probability_ill"]) for line in lines]
    assert roc_auc_score([outcome == "ill" for outcome in columns["outcome"]], risks) > 0.78
    patients = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    answers = ok(api.ask("clinic", *patients))["predictions"]
    assert [each["probabilities"]["ill"] for each in answers] == pytest.approx(risks, abs=1e-6)


def test_later_versions_serve_only_once_promoted_and_can_be_rolled_back(api):
    dataset = api.upload(as_csv(clinic()))
    for job in [api.submit(dataset, "promoted", options={"model": "logistic", "seed": seed}) for seed in range(3)]:
        api.succeeded(job)
    assert api.versions("promoted") == [3, 2, 1]
    first = ok(api.get("/v1/models/promoted/versions/1"))

    def serving():
        return ok(api.ask("promoted", PATIENT))["version"]

    alias = "/v1/models/promoted/aliases/champion"
    assert serving() == 1
    assert ok(api.ask("promoted", PATIENT, version=2))["version"] == 2
    for version in (2, 3):
        ok(api.put(alias, json={"version": version}))
        assert serving() == version
    problem(api.put(alias, json={"version": 9}), 404, "version_not_found")
    for version in (2, 1):
        assert ok(api.post(f"{alias}/rollback"))["version"] == serving() == version
    problem(api.post(f"{alias}/rollback"), 409, "nothing_to_roll_back")
    assert [change["version"] for change in ok(api.get(f"{alias}/history"))["items"]] == [1, 2, 3, 2, 1]
    assert ok(api.get("/v1/models/promoted/versions/1")) == first

    assert "champion" in problem(api.delete("/v1/models/promoted/versions/1"), 409, "version_in_use")
    assert api.delete("/v1/models/promoted/versions/3").status_code == 204
    assert api.succeeded(api.submit(dataset, "promoted"))["model"]["version"] == 4


def test_cancelling_stops_a_running_job_and_registers_nothing(api):
    dataset = api.upload(as_csv(clinic()))
    job = api.submit(dataset, "cancelled", options={"model": "mlp", "epochs": 100_000})
    api.midway(job)
    assert job["id"] in problem(api.delete(f"/v1/datasets/{dataset['id']}"), 409, "dataset_in_use")
    ok(api.post(f"/v1/jobs/{job['id']}/cancel"))
    assert api.ended(job)["status"] == "cancelled"
    problem(api.get("/v1/models/cancelled"), 404, "model_not_found")


def test_a_retried_request_makes_one_job(api):
    request = {"dataset_id": api.upload(as_csv(clinic()))["id"], "target": "outcome", "name": "once"}
    request["options"], headers = {"model": "logistic"}, {"Idempotency-Key": "retry-1"}
    with ThreadPoolExecutor(4) as pool:
        jobs = list(pool.map(lambda _: ok(api.post("/v1/jobs", json=request, headers=headers), 202), range(4)))
    assert len({job["id"] for job in jobs}) == 1
    problem(api.post("/v1/jobs", json=request | {"name": "twice"}, headers=headers), 409, "idempotency_key_reused")
    api.succeeded(jobs[0])
    problem(api.post(f"/v1/jobs/{jobs[0]['id']}/cancel"), 409, "job_finished")
    assert api.versions("once") == [1]


def test_validating_and_recalibrating_on_a_sicker_population(api):
    version = api.train(as_csv(clinic(400, seed=5)), "travelled")
    base = "/v1/models/travelled/versions/1"
    same = api.post(f"{base}/validations", json={"dataset_id": version["dataset_id"]})
    assert "400 of the 400" in problem(same, 422, "not_external")

    elsewhere = clinic(600, seed=6, shift=1.5)
    job = api.succeeded(
        ok(api.post(f"{base}/validations", json={"dataset_id": api.upload(as_csv(elsewhere))["id"]}), 202)
    )
    validation = ok(api.get(f"{base}/validations/{job['id']}", params={"subgroup": "ward"}))
    risks = [float(line["probability_ill"]) for line in api.score("travelled", as_csv(elsewhere))]
    expected = roc_auc_score([outcome == "ill" for outcome in elsewhere["outcome"]], risks)
    assert validation["metrics"]["auroc"]["value"] == pytest.approx(expected, abs=1e-4)
    assert validation["performance"]["by_class"][0]["metrics"]["calibration_intercept"]["low"] > 0.8
    assert validation["population"][0]["standardised_difference"] > 0.3
    assert sum(group["rows"] for group in validation["subgroups"]) == 600
    assert "How the populations differ" in api.get(f"{base}/validations/{job['id']}/report").text
    assert [each["id"] for each in ok(api.get(f"{base}/validations"))["items"]] == [job["id"]]

    updated = ok(api.post(f"{base}/validations/{job['id']}/recalibration"), 201)
    assert (updated["version"], updated["recalibrated_from"], updated["aliases"]) == (2, 1, [])
    assert updated["metrics"]["auroc"] == validation["metrics"]["auroc"]
    fresh = clinic(1000, seed=7, shift=1.5)
    risks = [float(line["probability_ill"]) for line in api.score("travelled", as_csv(fresh), version="2")]
    assert sum(risks) == pytest.approx(fresh["outcome"].count("ill"), rel=0.08)


def test_the_evaluation_takes_a_threshold_and_subgroups(api):
    base = "/v1/models/clinic/versions/1"
    stored, low = (
        ok(api.get(f"{base}/evaluation", params=asked)) for asked in ({}, {"threshold": 0.1, "subgroup": "smoker"})
    )
    assert low["metrics"]["auroc"] == stored["metrics"]["auroc"]
    sensitivities = [each["performance"]["by_class"][0]["metrics"]["sensitivity"]["value"] for each in (stored, low)]
    assert sensitivities[0] < 0.9 < sensitivities[1]
    assert [(each["value"], each["is_small"]) for each in low["subgroups"]][::2] == [("no", False), (None, True)]
    assert "'smoker'" in problem(api.get(f"{base}/evaluation?subgroup=smokr"), 422, "unknown_column")
    problem(api.get(f"{base}/evaluation?subgroup=record_no"), 422, "too_many_subgroups")

    report = api.get(f"{base}/report", params={"subgroup": "ward"}).text
    assert report.count('src="data:image/svg+xml') == report.count("src=") == 10
    assert all(part in report for part in ("TRIPOD+AI", "For the author to state", "ward: ICU", "Riley"))
    assert "R0-" not in report
