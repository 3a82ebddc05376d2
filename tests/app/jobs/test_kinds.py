"""Each kind of outcome through a real service, from the upload to a recalibrated version."""

import numpy as np
import pytest

from ml.prediction.files import score_file
from tests.harness.api import ok, problem, read_scores
from tests.synthetic import OUTCOMES, PATIENT, as_csv, of_kind

REGRESSIONS = {"time_to_event": "cox", "number": "linear", "ordered": "logistic", "labels": "logistic"}
METRICS = {
    "time_to_event": {"auc", "brier", "observed_expected", "c_index"},
    "number": {"rmse", "mae", "r_squared", "coverage"},
    "ordered": {"auroc", "log_loss", "ranked_probability_score"},
    "labels": {"auroc", "log_loss", "brier"},
}
# A number of the answer, and its column in a scored file.
RESULTS = {
    "time_to_event": (lambda answer: answer["risks"][1]["risk"], "risk_1000"),
    "number": (lambda answer: answer["interval"][0], "interval_low"),
    "ordered": (lambda answer: answer["probabilities"]["severe"], "probability_severe"),
    "labels": (lambda answer: answer["probabilities"]["damp heat"], "probability_damp heat"),
}


@pytest.mark.parametrize("kind", OUTCOMES)
def test_a_whole_life(api, kind):
    days = np.datetime64("2020-01-01") + np.arange(300)
    columns = of_kind(kind) | {"centre": ["north", "south"] * 150, "admitted": list(map(str, days))}
    job = {"outcome": OUTCOMES[kind], "options": {"model": REGRESSIONS[kind]}}
    version = api.train(as_csv(columns), kind, site="centre", date="admitted", **job)
    assert OUTCOMES[kind].items() <= version["outcome"].items()
    for figures in (version, *version["by_site"], version["by_time"]):
        assert figures["metrics"].keys() >= METRICS[kind] - (set() if figures is version else {"coverage"})

    path, (number, column) = f"/v1/models/{kind}/versions/1", RESULTS[kind]
    answer, file = api.predict(kind, PATIENT, explain=True), as_csv({name: [PATIENT[name]] for name in PATIENT})
    assert next(iter(answer["explanation"]["contributions"])) in ("age", "crp", "smoker")
    assert float(api.score(kind, file)[0][column]) == pytest.approx(number(answer))
    (offline,) = read_scores(score_file(api.get(f"{path}/bundle").content, file).csv)
    assert offline.items() < api.score(kind, file)[0].items()
    assert api.predict(kind, PATIENT | {"age": 710})["abstention"]["code"] == "far_out_of_range"

    by_ward = ok(api.get(f"{path}/evaluation", params={"subgroup": "ward"}))["subgroups"]
    assert [each["performance"]["metrics"].keys() >= METRICS[kind] for each in by_ward] == [True] * 3
    assert "TRIPOD+AI" in api.get(f"{path}/report", params={"subgroup": "ward"}).text
    at_a_threshold = api.get(f"{path}/evaluation", params={"threshold": 0.2})
    if kind in ("time_to_event", "number"):
        problem(at_a_threshold, 422, "wrong_option")
    else:
        assert ok(at_a_threshold)["performance"]["threshold"] == 0.2

    other = api.upload(as_csv(of_kind(kind, seed=1, shift=1.0)))
    validation = api.succeeded(ok(api.post(f"{path}/validations", json={"dataset_id": other["id"]}), 202))
    path += f"/validations/{validation['id']}"
    assert not ok(api.get(path))["verdict"][1]["is_reassuring"]
    assert "external validation" in api.get(f"{path}/report").text
    assert ok(api.post(f"{path}/recalibration"), 201)["metrics"].keys() >= METRICS[kind]
    assert number(api.predict(kind, PATIENT, version=2)) > number(answer)

    request = {"dataset_id": other["id"], "name": "clinic", "target": "outcome", **job}
    problem(api.post("/v1/jobs", json=request), 409, "different_outcome")
    problem(api.post("/v1/jobs", json=request | {"options": {"balance": True}}), 422, "wrong_option")


def test_a_time_to_an_event_by_the_commands(running):
    for name, seed in (("relapse", 0), ("elsewhere", 1)):
        (running.folder / f"{name}.csv").write_bytes(as_csv(of_kind("time_to_event", seed=seed)))
    where = {"url": running.api.url, "key": running.api.key}
    train = ["train", "relapse.csv", "--target", "outcome", "--time", "days", "--option", "model=cox"]
    assert "'relapse'" in running.run(*train, **where).stderr
    meanings = ["--event", "relapse", "--censored", "well", "--competing", "died", "--horizon", "365"]
    for command in ([*train, *meanings], ["validate", "relapse", "elsewhere.csv"]):
        result = running.run(*command, **where)
        assert "For the risk by 365 days" in result.stdout, result.stderr
    assert "risk_365,competing_risk_365" in running.run("predict", "relapse", "elsewhere.csv", **where).stdout
