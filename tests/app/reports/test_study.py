"""The study's design over HTTP and by command: sites, dates, the event, subgroups and what validates a version."""

import re

import numpy as np
import pytest

from tests.harness.api import ok, problem
from tests.synthetic import as_csv, clinic, hospitals, joined, rows_of


def ask_validation(api, version, columns, /, **fields):
    dataset = api.upload(as_csv(columns), name="elsewhere")
    return api.post(f"{version}/validations", json={"dataset_id": dataset["id"], **fields})


def validate(api, version, columns, /, **fields):
    job = api.succeeded(ok(ask_validation(api, version, columns, **fields), 202))
    return f"{version}/validations/{job['id']}"


def weighed(rows, seed, shift=0.0):
    """With enough features that no two strangers match."""
    weights, heights = np.random.default_rng(seed).normal([[75], [170]], 10, (2, rows)).round(1).tolist()
    return clinic(rows, seed, shift) | {"weight": weights, "height": heights}


def text_of(response):
    return " ".join(re.sub(r"<[^>]+>", "", response.text).split())


def test_one_job_gives_each_site_left_out_and_the_latest_patients(api):
    columns = hospitals()
    job = api.submit(api.upload(as_csv(columns)), "travelling", site="centre", date="admitted")
    assert "3 sites in 'centre'" in job["study"]["sites"]
    api.succeeded(job)
    version = ok(api.get("/v1/models/travelling/versions/1"))
    assert (version["study"], "centre" in version["features"]) == (job["study"], False)
    assert [(each["site"], each["rows"]) for each in version["by_site"]] == [
        ("north", 200),
        ("south", 200),
        ("west", 200),
    ]
    assert (version["by_time"]["from"], version["by_time"]["rows"]) == (sorted(columns["admitted"])[450], 150)
    assert version["by_time"]["metrics"]["auroc"]["low"] > 0.65

    # The same as training without the west and validating on it.
    api.train(as_csv(rows_of(columns, range(400))), "unsited", exclude=["centre"])
    by_hand = ok(api.get(validate(api, "/v1/models/unsited/versions/1", rows_of(columns, range(400, 600)))))
    west, expected = version["by_site"][2]["metrics"], by_hand["performance"]["by_class"][0]["metrics"]
    for name, margin in (("auroc", 0.02), ("calibration_intercept", 0.15)):
        assert west[name]["value"] == pytest.approx(expected[name]["value"], abs=margin)
    findings = {each["heading"]: each["is_reassuring"] for each in version["verdict"]}
    assert not findings["At a new site"]
    assert not findings["Trusting the risks"]
    report = api.get("/v1/models/travelling/versions/1/report")
    assert 'alt="With each left out of training"' in report.text
    assert "Each of the 3 sites" in text_of(report)


@pytest.mark.parametrize("running", ["embedded"], indirect=True)
def test_sites_that_differ_only_by_chance_raise_no_alarm(api):
    version = api.train(as_csv(clinic(600) | {"centre": [*range(1, 11)] * 60}), "alike sites", site="centre")
    (finding,) = (each for each in version["verdict"] if each["heading"] == "At a new site")
    assert finding["is_reassuring"], finding


def test_without_an_event_both_classes_have_figures_and_a_threshold_needs_one(api):
    columns = clinic()
    columns["outcome"] = [1 + (outcome == "ill") for outcome in columns["outcome"]]
    version = api.train(as_csv(columns), "one or two")
    assert (version["positive_class"], "diagnostic_rate" in version["metrics"]) == (None, False)
    assert all(each["curves"] for each in version["performance"]["by_class"])
    evaluation = "/v1/models/one or two/versions/1/evaluation"
    problem(api.get(evaluation, params={"threshold": 0.1}), 422, "positive_class_needed")
    assert "'threshold'" in problem(api.get(evaluation, params={"treshold": 0.1}), 422, "invalid_request")
    figures = ok(api.get(evaluation, params={"threshold": 0.1, "positive_class": "2"}))["performance"]
    assert figures["by_class"][1]["metrics"]["sensitivity"]["value"] > 0.9


def test_subgroups_go_by_what_cells_mean(api):
    columns, random = clinic(), np.random.default_rng(0)
    spellings = {"yes": ["Y", "yes", "yes", "1"], "no": ["N", "no", "no", "0"], None: ["", "unknown", "9"]}
    columns["smoker"] = [random.choice(spellings[each]) for each in columns["smoker"]]
    columns["insured"] = columns["smoker"]
    codes = {name: {"missing": [9]} for name in ("smoker", "insured")}
    api.train(as_csv(columns), "spelt", columns=codes, exclude=["insured"])
    for name in codes:
        subgroups = ok(api.get("/v1/models/spelt/versions/1/evaluation", params={"subgroup": name}))["subgroups"]
        assert {each["value"]: each["rows"] for each in subgroups} == {
            each: clinic()["smoker"].count(each) for each in spellings
        }


def test_a_model_has_one_outcome(api):
    dataset = api.upload(as_csv(clinic()))
    request = {"dataset_id": dataset["id"], "name": "clinic", "target": "ward"}
    assert "predicts 'outcome'" in problem(api.post("/v1/jobs", json=request), 409, "different_outcome")

    # Neither has a version yet when both are asked for.
    slow = {"model": "mlp", "epochs": 600}
    jobs = [api.submit(dataset, "raced", target=target, options=slow) for target in ("outcome", "ward")]
    assert {(job["error"] or {}).get("code") for job in map(api.ended, jobs)} == {None, "different_outcome"}
    assert api.versions("raced") == [1]


def test_seen_rows_are_left_out_through_recalibration_and_deletion(api):
    training, second, third = weighed(300, seed=11), weighed(250, seed=12, shift=1), weighed(200, seed=13)
    first = api.train(as_csv(training), "lineal")
    path = validate(api, "/v1/models/lineal/versions/1", joined(rows_of(training, range(50)), second))
    validation = ok(api.get(path))
    assert (validation["rows_shared"], validation["performance"]["rows"]) == (50, 250)
    report = text_of(api.get(f"{path}/report"))
    assert re.search(r"Sample size ?Development: 300 patients.*?Validation: 250 rows", report)

    child = ok(api.post(f"{path}/recalibration"), 201)
    assert child["population"][0]["mean"] == child["rows"]["by_class"]["ill"] / 250
    assert child["recalibration"]["development_rows"] == first["rows"]
    version = "/v1/models/lineal/versions/2"
    assert re.search(
        r"Development: table Of 300 rows.*Recalibration: elsewhere.*leaves 250", text_of(api.get(f"{version}/report"))
    )

    rounded = training | {"crp": [value and round(value) for value in training["crp"]]}
    for seen in (rounded, second):
        problem(ask_validation(api, version, seen), 422, "not_external")
    ok(api.put("/v1/models/lineal/aliases/champion", json={"version": 2}))
    for doomed in ("models/lineal/versions/1", f"datasets/{first['dataset_id']}", f"datasets/{child['dataset_id']}"):
        assert api.delete(f"/v1/{doomed}").status_code == 204
    assert ok(api.get(validate(api, version, joined(training, second, third))))["rows_shared"] == 550


def test_a_validation_takes_the_name_checks_and_corrections_of_training(api):
    version, clean = "/v1/models/clinic/versions/1", clinic(200, seed=14)
    clean["age"][:5] = [None] * 5
    expected = ok(api.get(validate(api, version, clean)))["metrics"]
    messy = {"CRP" if name == "crp" else name: values for name, values in clean.items()}
    messy |= {"age": [age or 999 for age in clean["age"]], "visit_date": ["2021-05-23"] * 200}

    assert "'CRP' may be 'crp'" in problem(ask_validation(api, version, messy), 422, "unknown_field")
    renamed = {"rename": {"CRP": "crp"}}
    for fields, code in (
        ({"rename": {"CRP": "age"}}, "wrong_correction"),
        (renamed | {"columns": {"Age": {"missing": [999]}}}, "unknown_column"),
        (renamed | {"columns": {"age": {"kind": "category"}}}, "wrong_correction"),
    ):
        problem(ask_validation(api, version, messy, **fields), 422, code)
    uncorrected = ok(api.get(validate(api, version, messy, **renamed)))
    assert ("suspect_value", "age") in [(each["code"], each["column"]) for each in uncorrected["notices"]]
    assert (
        ok(api.get(validate(api, version, messy, **renamed, columns={"age": {"missing": [999]}})))["metrics"]
        == expected
    )


@pytest.mark.parametrize("running", ["embedded"], indirect=True)
def test_the_commands_show_the_design_and_validate(running, tmp_path):
    (tmp_path / "three.csv").write_bytes(as_csv(hospitals()))
    (tmp_path / "more.csv").write_bytes(as_csv(joined(clinic(200, seed=20), clinic(200, seed=30))))

    def run(*arguments):
        result = running.run(*arguments, url=running.api.url)
        assert result.returncode == 0, result.stderr
        return result.stdout

    trained = run(
        "train",
        tmp_path / "three.csv",
        "--target=outcome",
        "--site=centre",
        "--date=admitted",
        "--option=model=logistic",
    )
    assert re.search(r"The event is 'ill'.*west +200 +0\.\d\d.*From 2021-.*At a new site:", trained, re.S)
    validated = run("validate", "three", tmp_path / "more.csv", "--recalibrate")
    assert re.search(r"on (19\d|200) rows.*Left out.*20\d rows.*AUROC.*three, version 2", validated, re.S)
