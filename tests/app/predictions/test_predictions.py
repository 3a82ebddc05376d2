"""What a prediction says, and what it refuses."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.api import ok, problem
from tests.synthetic import PATIENT, as_csv, clinic


def test_gaps_unknown_categories_and_other_columns(api):
    gap = api.predict("clinic", PATIENT | {"age": None})
    assert (gap["imputed"], gap["label"] in gap["prediction_set"]) == (["age"], True)
    unknown = api.predict("clinic", PATIENT | {"ward": "new wing"})
    assert [(each["code"], each["column"]) for each in unknown["warnings"]] == [("unknown_category", "ward")]
    assert unknown["probabilities"] == api.predict("clinic", PATIENT | {"ward": None})["probabilities"]
    typed = {"age": "71.0", "crp": "14,5", "smoker": " YES", "ward": "icu ", "record_no": "R9", "outcome": "well"}
    assert api.predict("clinic", typed) == api.predict("clinic", PATIENT)


def test_a_coded_category_and_a_threshold(api):
    columns = clinic()
    columns["ward"] = [{"ICU": 1, "surgery": 2, "medicine": 3}[ward] for ward in columns["ward"]]
    version = api.train(as_csv(columns), "coded", columns={"ward": {"kind": "category"}}, threshold=0.1)
    answers = [api.predict("coded", PATIENT | {"age": 48, "crp": 7, "ward": ward}) for ward in (2, 2.0, "2")]
    assert answers[0] == answers[1] == answers[2]
    assert (version["positive_class"], answers[0]["label"], answers[0]["warnings"]) == ("ill", "ill", [])
    assert 0.1 < answers[0]["probabilities"]["ill"] < 0.5


@pytest.mark.parametrize(
    ("patient", "code", "cause"),
    [
        ({"agee": 61}, "unknown_field", "Did you mean 'age'?"),
        ({"age": None, "record_no": "R1"}, "no_values", "Every feature is missing"),
        ({"age": "abc"}, "unreadable_value", "'age': 'abc'"),
        ({"age": 1e39}, "unreadable_value", "'age'"),
        ({"age": "inf"}, "unreadable_value", "'age'"),
        ({"age": True}, "unreadable_value", "'age'"),
        ({"ward": ["ICU"]}, "unreadable_value", "'ward'"),
        ({"smoker": 2}, "unreadable_value", "'smoker'"),
    ],
)
def test_one_bad_patient_refuses_the_request(api, patient, code, cause):
    detail = problem(api.ask("clinic", PATIENT, patient), 422, code)
    assert detail.startswith("Patient 2")
    assert cause in detail


@pytest.mark.parametrize(
    ("patient", "status"),
    [(b'{"age": NaN}', 422), (b'{"age": 1e999}', 422), (b'{"age": 1, "age": 2}', 422), (b'{"age": ', 422),
     (b'{"ward": "\xff"}', 400), (b'{"ward": "\\ud800"}', 400), (b'{"ward": "\\u0000"}', 400), (b"[" * 100_000, 400)],
    ids=range(8),
)  # fmt: skip
def test_json_that_is_not_quite_json(api, patient, status):
    body = b'{"patients": [' + patient + b"]}"
    response = api.post("/v1/models/clinic/predictions", content=body, headers={"Content-Type": "application/json"})
    assert ok(response, status)["code"]


def test_requests_that_arrive_together_keep_their_own_answers(api):
    patients = [PATIENT | {"age": age, "ward": f"wing {age}" if age % 3 else "ICU"} for age in range(40, 88)]
    expected = ok(api.ask("clinic", *patients))["predictions"]
    asked = [each for patient in patients for each in (patient, {"age": "abc"})]
    with ThreadPoolExecutor(16) as pool:
        responses = list(pool.map(lambda patient: api.ask("clinic", patient), asked))
    assert {response.status_code for response in responses[1::2]} == {422}
    for response, alone in zip(responses[::2], expected, strict=True):
        assert ok(response)["predictions"] == [
            alone | {"probabilities": pytest.approx(alone["probabilities"], abs=1e-6)}
        ]


def test_too_many_patients(api):
    assert len(ok(api.ask("clinic", *[PATIENT] * 1000))["predictions"]) == 1000
    assert "1,000" in problem(api.ask("clinic", *[PATIENT] * 1001), 413, "too_many_patients")


@pytest.mark.parametrize(
    ("patient", "code"),
    [
        (PATIENT | {"age": 71 * 12}, "far_out_of_range"),
        (PATIENT | {"age": 0.71}, "far_out_of_range"),
        ({"age": 71}, None),
    ],
)
def test_the_model_abstains_far_from_its_training_rows(api, patient, code):
    prediction = api.predict("clinic", patient)
    assert (prediction["label"], prediction["abstention"]["code"]) == (None, code or "too_much_missing")
    assert prediction["prediction_set"]


def test_a_value_just_out_of_range_has_a_label_and_a_warning(api):
    prediction = api.predict("clinic", PATIENT | {"age": 97})
    assert (prediction["label"], prediction["warnings"][0]["code"]) == ("ill", "out_of_range")


def test_contributions_add_up_and_repeat(api):
    patient = PATIENT | {"age": 88, "crp": None}
    prediction = api.predict("clinic", patient, explain=True)
    explanation = prediction["explanation"]
    assert next(iter(explanation["contributions"])) == "age"
    assert explanation["baseline"] + sum(explanation["contributions"].values()) == pytest.approx(
        prediction["probabilities"]["ill"], abs=1e-6
    )
    assert api.predict("clinic", patient, explain=True) == prediction


def test_a_scored_file_has_a_line_for_each_row_and_no_formula(api):
    lines = api.score("clinic", b"mrn,age,crp,ward\n=1+1,71,9,ICU\n-7,abc,9,ICU\n,,,\n@x,71,4,2,ICU\n+A1,900,9,=cmd\n")
    assert [line["mrn"] for line in lines] == ["'=1+1", "-7", "", "", "'+A1"]
    assert [bool(line["label"]) for line in lines] == [True, False, False, False, False]
    assert [bool(line["probability_ill"]) for line in lines] == [True, False, False, False, True]
    causes = ["", "'abc'", "Every feature is missing", "Line 5", ""]
    assert all(cause in line["error"] for cause, line in zip(causes, lines, strict=True))
    assert (lines[0]["imputed"], "'age' is 900" in lines[4]["abstention"]) == ("smoker", True)


@pytest.mark.parametrize(
    ("data", "code"), [(b"age,cpr\n71,9\n", "unknown_field"), (b"71,9\n60,4\n", "no_header"), (b"", "empty_file")]
)
def test_a_file_whose_columns_cannot_be_matched_is_refused(api, data, code):
    problem(api.post("/v1/models/clinic/batch-predictions", files={"file": ("x.csv", data)}), 422, code)


def test_a_misspelt_feature_is_not_taken_for_an_identifier(api):
    columns = clinic()
    columns["site_id"] = columns.pop("ward")
    api.train(as_csv(columns), "sited")
    refusal = api.post("/v1/models/sited/batch-predictions", files={"file": ("x", b"Site_ID,age\nICU,50\n")})
    assert "Did you mean 'site_id'" in problem(refusal, 422, "unknown_field")


def test_a_table_without_a_header_scores_only_with_its_columns_in_place(api):
    columns = clinic()
    del columns["record_no"]
    body = as_csv(columns).split(b"\n", 1)[1]
    api.train(body, "headerless", target="column_5")
    assert len(api.score("headerless", body)) == 240
    shifted = api.post("/v1/models/headerless/batch-predictions", files={"file": ("x", b"9.5,yes,ICU\n7.5,no,ICU\n")})
    problem(shifted, 422, "no_header")
