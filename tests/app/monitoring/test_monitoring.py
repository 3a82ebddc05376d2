"""A model in use: counts, alerts, kept predictions and late outcomes."""

import json
from datetime import date, timedelta

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tests.app.identity.test_access import client_with
from tests.app.jobs.test_kinds import METRICS, REGRESSIONS
from tests.app.registry.test_privacy import all_that_is_stored
from tests.charts import days_ago
from tests.harness.api import ok, problem, read_scores
from tests.harness.database import count, execute
from tests.harness.waiting import until
from tests.synthetic import OUTCOMES, PATIENT, TIME_TO_EVENT, as_csv, clinic, of_kind, rows_of


def patients_of(columns):
    return [{name: columns[name][row] for name in PATIENT} for row in range(len(columns["age"]))]


def in_another_unit(columns):
    return columns | {"crp": [each and round(each * 9.5, 1) for each in columns["crp"]]}


def counted(api, name, patients):
    return until(lambda: (seen := ok(api.get(f"/v1/models/{name}/monitoring")))["predictions"] == patients and seen)


def keeping(api, name, columns, **job):
    api.train(as_csv(columns), name, **job)
    ok(api.put(f"/v1/models/{name}/settings", json={"keep_predictions_days": 30}))


def upload_outcomes(api, name, columns, **fields):
    return api.post(f"/v1/models/{name}/outcomes", files={"file": ("outcomes.csv", as_csv(columns))}, data=fields)


def test_replicas_count_together_and_name_what_changed(scaled):
    api, second = scaled.serve(), scaled.serve()
    scaled.worker()
    api.train(as_csv(clinic(600)), "watched")
    ok(api.ask("watched", *patients_of(clinic(100, seed=1))))
    second.score("watched", as_csv(clinic(100, seed=2)))
    quiet = counted(api, "watched", 200)
    assert quiet["alerts"] == []
    age = quiet["versions"][0]["features"][0]
    assert age["now"]["quartiles"] == pytest.approx(age["training"]["quartiles"], abs=6)

    changed = in_another_unit(clinic(150, seed=3)) | {"smoker": [None] * 150, "ward": ["ITU"] * 150}
    for start in range(0, 150, 5):
        ok((api, second)[start % 2].ask("watched", *patients_of(changed)[start : start + 5]))
    alerts = {each["feature"]: each["code"] for each in counted(second, "watched", 350)["alerts"] if each["feature"]}
    assert alerts == {"crp": "unit_change", "smoker": "field_missing", "ward": "unknown_categories"}
    api.post("/sign-in", data={"key": api.key})
    for path in ("/", "/models/watched/versions/1", "/models/watched/monitoring"):
        assert "Its unit may have changed" in api.get(path).text, path
    assert 'maxminus_alert{code="unit_change",feature="crp",model="watched"' in api.get("/metrics").text
    assert count(scaled, "kept_predictions") == 0
    assert ok(api.get("/v1/models/watched/monitoring?until=2020-01-01"))["predictions"] == 0

    ok(api.ask("watched", *patients_of(clinic(150, seed=4))))
    assert not [each for each in counted(api, "watched", 500)["alerts"] if each["is_current"]]


def test_a_file_is_checked_at_once(api):
    api.train(as_csv(clinic()), "filed")
    for columns, codes in ((clinic(60, seed=1), []), (in_another_unit(clinic(60, seed=1)), ["unit_change"])):
        answer = api.post("/v1/models/filed/batch-predictions", files={"file": ("a.csv", as_csv(columns))})
        assert [each["code"] for each in json.loads(answer.headers["x-alerts"])] == codes
        assert {"unit may have changed" in line["warnings"] for line in read_scores(answer.content)} == {bool(codes)}


def test_a_file_whose_codes_are_refused_names_the_feature(api):
    recoded = clinic(60) | {"smoker": [1, 2] * 30}
    answer = api.post("/v1/models/clinic/batch-predictions", files={"file": ("a.csv", as_csv(recoded))})
    assert json.loads(answer.headers["x-alerts"])[0]["message"].startswith("'smoker' cannot be read in 50% of rows")


def test_a_few_patients_show_only_as_a_count(api):
    api.train(as_csv(clinic()), "discreet")
    ok(api.ask("discreet", *[PATIENT | {"ward": "surgery"}] * 11, PATIENT))
    before = counted(api, "discreet", 12)
    assert before["versions"][0]["features"][-1]["now"]["levels"] == {"ICU": None, "medicine": 0, "surgery": None}
    ok(api.ask("discreet", PATIENT | {"age": 33}))
    assert counted(api, "discreet", 13) == before | {"predictions": 13}


def test_kept_predictions_are_found_exported_erased_and_expire(embedded):
    api, path = embedded.serve(), "/v1/models/kept/predictions"
    api.train(as_csv(clinic()), "kept")
    assert not ok(api.ask("kept", PATIENT, references=["Marker-0"]))["kept"]
    problem(upload_outcomes(api, "kept", {"reference": ["Marker-0"], "outcome": ["ill"]}), 409, "nothing_kept")
    ok(api.put("/v1/models/kept/settings", json={"keep_predictions_days": 30}))
    problem(api.ask("kept", PATIENT, references=["a", "b"]), 422, "invalid_request")
    answer = ok(api.ask("kept", PATIENT, {"age": 50}, references=["Marker-1", "=Marker-2"]))
    api.score("kept", b"Reference,age\nMarker-3,60\n")

    (found,) = ok(api.get(path, params={"reference": "Marker-1"}))["items"]
    assert (found["inputs"], found["answer"], found["prediction_id"]) == (
        PATIENT,
        answer["predictions"][0],
        answer["id"],
    )
    assert [line["reference"] for line in read_scores(api.get(f"{path}.csv").content)] == [
        "Marker-1",
        "'=Marker-2",
        "Marker-3",
    ]
    problem(client_with(embedded, "ward", "predict", api).get(path), 403, "forbidden")
    assert "Marker" not in api.get("/v1/audit").text + embedded.logs

    problem(api.delete(path), 422, "invalid_request")
    assert ok(api.delete(path, params={"reference": "Marker-1"})) == {"erased": 1}
    execute(embedded, "UPDATE kept_predictions SET at = '2020-01-01 00:00:00'")
    assert ok(api.get(path))["total"] == 0
    until(lambda: b"Marker" not in all_that_is_stored(embedded))


def test_late_outcomes_are_judged_and_lead_to_a_better_version(running, api):
    keeping(api, "late", clinic())
    later, model = clinic(300, seed=5, shift=1.5), "/v1/models/late"
    references = later["record_no"]
    ok(api.ask("late", {"age": 30}, references=references[:1]))  # Its correction is what is judged.
    risks = [
        each["probabilities"]["ill"]
        for each in ok(api.ask("late", *patients_of(later), references=references))["predictions"]
    ]

    ok(api.ask("late", {"age": 7000}, {"age": 7000}, references=[references[1], "Zoë"]))
    assert ok(upload_outcomes(api, "late", {"Reference": [" Zoe\u0308"], "outcome": ["ill"]}))["matched"] == 1

    known = {
        "reference": [*references[:250], "nobody", references[250]],
        "outcome": [*later["outcome"][:250], "ill", ""],
    }
    joined = ok(upload_outcomes(api, "late", known))
    assert [joined[each] for each in ("matched", "without_outcome", "unmatched_references")] == [250, 1, ["nobody"]]
    problem(upload_outcomes(api, "late", {"reference": ["a", "a"], "outcome": ["ill", "well"]}), 422, "wrong_reference")
    assert "'poorly'" in upload_outcomes(api, "late", {"reference": references[:1], "outcome": ["poorly"]}).text
    judged = ok(api.get(f"{model}/monitoring"))["outcomes"]
    assert (judged["rows"], judged["pending"], judged["abstained"]) == (250, 50, 3)
    assert judged["metrics"]["auroc"]["value"] == pytest.approx(
        roc_auc_score(np.array(known["outcome"][:250]) == "ill", risks[:250])
    )
    assert judged["metrics"]["observed_over_expected"]["low"] > 1

    ok(api.delete(f"{model}/predictions", params={"reference": references[249]}))
    assert ok(api.get(f"{model}/monitoring"))["outcomes"]["rows"] == 249

    def update(**given):
        return api.succeeded(ok(api.post(f"{model}/updates", json=given), 202))

    api.train(as_csv(clinic(seed=6)), "late")
    scored = update(action="score", version=2)
    assert ok(api.get(f"{model}/versions/2/validations/{scored['id']}"))["rows"]["used"] == 249
    update(action="recalibrate")
    assert (
        api.predict("late", {"age": 50, "crp": 5}, version=3)["probabilities"]["ill"]
        > api.predict("late", {"age": 50, "crp": 5})["probabilities"]["ill"]
    )
    for parent, child in ((1, 4), (4, 5)):
        assert update(action="retrain", version=parent)["model"]["version"] == child
        retrained = ok(api.get(f"{model}/versions/{child}"))
        assert (retrained["rows"]["used"], retrained["features"]) == (240 + 249, list(PATIENT))
    assert ok(api.get(model))["version"] == 1


@pytest.mark.parametrize("kind", OUTCOMES)
def test_late_outcomes_of_each_kind_give_the_figures_of_a_validation(shared_embedded, kind):
    api, name, later = shared_embedded.api, f"late-{kind}", of_kind(kind, 200, seed=1)
    keeping(api, name, of_kind(kind), outcome=OUTCOMES[kind], options={"model": REGRESSIONS[kind]})
    api.score(name, as_csv({"reference": later["record_no"]} | {each: later[each] for each in PATIENT}))
    own = {"reference": later["record_no"]} | {each: later[each] for each in ("outcome", "days") if each in later}
    if "days" in own:
        in_months = own | {"days": [days // 30 for days in own["days"]]}
        problem(upload_outcomes(api, name, in_months), 422, "suspect_outcome")
        assert "If its unit differs" in ok(upload_outcomes(api, name, in_months, confirmed="true"))["notices"][-1]
    joined = ok(upload_outcomes(api, name, rows_of(own, range(199, -1, -1))))
    assert (joined["matched"], joined["notices"]) == (200, [])

    job = api.succeeded(ok(api.post(f"/v1/models/{name}/updates", json={"action": "score"}), 202))
    validated = ok(api.get(f"/v1/models/{name}/versions/1/validations/{job['id']}"))["metrics"]
    seen = counted(api, name, 200)
    for figure in METRICS[kind]:
        assert seen["outcomes"]["metrics"][figure]["value"] == pytest.approx(validated[figure]["value"]), figure
    assert seen["alerts"] == []
    execute(
        shared_embedded, f"UPDATE kept_predictions SET at = datetime(at, '-32 days') WHERE name = '{name}' AND id % 2"
    )
    ok(api.put(f"/v1/models/{name}/settings", json={"keep_predictions_days": 90}))
    with shared_embedded.client(api.url, api.key) as browser:
        browser.post("/sign-in", data={"key": api.key})
        page = browser.get(f"/models/{name}/monitoring?since=2020-01-01").raise_for_status().text
    assert page.count('<img class="plot') >= 2


def test_tables_made_from_kept_predictions_go_when_one_of_those_does(running, api):
    keeping(api, "fleeting", clinic())
    later, model = clinic(80, seed=5), "/v1/models/fleeting"
    references = [f"Fleeting-{row}" for row in range(80)]
    ok(api.ask("fleeting", *patients_of(later), references=references))
    ok(upload_outcomes(api, "fleeting", {"reference": references[:70], "outcome": later["outcome"][:70]}))

    def table_made_to(action, **given):
        return api.succeeded(ok(api.post(f"{model}/updates", json={"action": action, **given}), 202))["dataset_id"]

    def are_stored(*ids):
        return [api.get(f"/v1/datasets/{each}").status_code == 200 for each in ids]

    upload = ok(api.get(f"{model}/versions/1"))["dataset_id"]
    scored, retrained = table_made_to("score"), table_made_to("retrain")
    revision = {"decisions": [{"row": 1, "exclude": True}]}
    revised = ok(api.post(f"{model}/versions/2/label-review", json=revision), 201)["id"]
    reread = ok(api.post(f"/v1/datasets/{scored}/rereading", json={}), 201)["id"]

    ok(api.delete(f"{model}/predictions", params={"reference": references[-1]}))  # It has no outcome, so is in none.
    assert all(are_stored(scored, retrained, revised, reread))
    ok(api.delete(f"{model}/predictions", params={"reference": references[0]}))
    assert are_stored(upload, scored, retrained, revised, reread) == [True, False, False, False, False]
    api.predict("fleeting", PATIENT, version=2)
    problem(api.post(f"{model}/updates", json={"action": "retrain", "version": 2}), 409, "dataset_deleted")

    again = table_made_to("retrain", version=1)
    execute(running, "UPDATE kept_predictions SET at = '2020-01-01 00:00:00' WHERE name = 'fleeting'")
    until(lambda: not any(are_stored(again)))
    if "database_url" not in running.settings:
        until(lambda: b"Fleeting-" not in all_that_is_stored(running))


@pytest.mark.parametrize("has_outcome_come", [False, True])
def test_a_prediction_that_may_know_the_outcome_is_not_judged(running, api, has_outcome_come):
    name, later = f"hindsight-{has_outcome_come}", clinic(100, seed=5)
    keeping(api, name, clinic())
    known = {"reference": later["record_no"], "outcome": later["outcome"]}
    first = ok(api.ask(name, *patients_of(later), references=known["reference"]))["predictions"]
    if has_outcome_come:
        ok(upload_outcomes(api, name, known))
    else:
        execute(
            running,
            "UPDATE kept_predictions SET at = :at WHERE name = :name",
            at=f"{days_ago(2)[:10]} 00:00:00",
            name=name,
        )
    telling = [PATIENT | {"age": 88 if each == "ill" else 31} for each in later["outcome"]]
    ok(api.ask(name, *telling, references=known["reference"]))

    expected = roc_auc_score(np.array(later["outcome"]) == "ill", [each["probabilities"]["ill"] for each in first])
    for _ in range(2):
        joined = ok(upload_outcomes(api, name, known))
        judged = ok(api.get(f"/v1/models/{name}/monitoring"))["outcomes"]
        assert (judged["metrics"]["auroc"]["value"], judged["pending"]) == (pytest.approx(expected), 0)
        assert joined["notices"][0].startswith("Later predictions for 100 references are not judged")

    execute(
        running, "DELETE FROM kept_predictions WHERE name = :name AND label IS NOT NULL", name=name
    )  # As by expiry.
    ok(upload_outcomes(api, name, known))
    assert ok(api.get(f"/v1/models/{name}/monitoring"))["outcomes"]["rows"] == 0


@pytest.mark.parametrize("outcomes", [[9999], [-99], [2.1, 1.9, 2.4, 1.8, 2.2], [80, 81, 82, 83, 84, 99]])
def test_a_few_late_outcomes_are_checked_against_training(shared_embedded, outcomes):
    api, name = shared_embedded.api, f"checked{outcomes[0]}"
    keeping(api, name, of_kind("number"), outcome=OUTCOMES["number"], options={"model": "linear"})
    known = {"reference": list("abcdef")[: len(outcomes)], "outcome": outcomes}
    ok(api.ask(name, *[PATIENT] * len(outcomes), references=known["reference"]))
    problem(upload_outcomes(api, name, known), 422, "suspect_outcome")
    assert ok(upload_outcomes(api, name, known, confirmed="true"))["notices"]


def test_updates_read_each_source_as_it_was_read_at_first(shared_embedded):
    def dated(columns, form):
        start = date(2015, 3, 13)
        ends = [(start + timedelta(days)).strftime(form) for days in columns.pop("days")]
        return columns | {"seen": [start.strftime(form)] * len(ends), "left": ends}

    api, model = shared_embedded.api, "/v1/models/german"
    training, later = dated(of_kind("time_to_event"), "%d.%m.%Y"), dated(of_kind("time_to_event", seed=1), "%m/%d/%Y")
    training["crp"] = [each and f"{each:.1f}".replace(".", ",") for each in training["crp"]]
    training["crp"][0] = "1.250,5"
    later["crp"] = [each and round(each + 0.021, 3) for each in later["crp"]]
    outcome = {name: each for name, each in TIME_TO_EVENT.items() if name != "time"} | {"start": "seen", "end": "left"}
    keeping(api, "german", training, outcome=outcome, options={"model": "cox"})
    ok(api.ask("german", *patients_of(later)[:150], references=later["record_no"][:150]))
    later["crp"] = [each and str(each).replace(".", ",") for each in later["crp"]]
    api.score(
        "german",
        as_csv(rows_of({"reference": later["record_no"]} | {each: later[each] for each in PATIENT}, range(150, 300))),
    )
    ok(
        upload_outcomes(
            api,
            "german",
            {"reference": later["record_no"]} | {each: later[each] for each in ("outcome", "seen", "left")},
        )
    )

    scored, retrained = (
        api.succeeded(ok(api.post(f"{model}/updates", json={"action": each}), 202)) for each in ("score", "retrain")
    )
    validated = ok(api.get(f"{model}/versions/1/validations/{scored['id']}"))["metrics"]["brier"]["value"]
    assert validated == pytest.approx(ok(api.get(f"{model}/monitoring"))["outcomes"]["metrics"]["brier"]["value"])
    columns = {each["name"]: each for each in ok(api.get(f"/v1/datasets/{retrained['dataset_id']}"))["columns"]}
    assert columns["crp"]["max"] == 1250.5
    assert ok(api.get(f"{model}/versions/2"))["rows"]["used"] > 590


def test_alerts_are_of_the_latest_patients_however_close_together_they_come(api):
    api.train(as_csv(clinic()), "hurried")
    usual, lacking = (
        patients_of(clinic(900, seed=1)),
        [each | {"age": None} for each in patients_of(clinic(130, seed=2))],
    )
    for patients in (usual, lacking):
        ok(api.ask("hurried", *patients))
    alerts = counted(api, "hurried", 1030)["alerts"]
    assert ("field_missing", "age") in [(each["code"], each["feature"]) for each in alerts if each["is_current"]]
