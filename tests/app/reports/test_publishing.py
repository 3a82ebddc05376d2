"""What a paper needs, through the API."""

import io
import zipfile

import docx
import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import log_loss, roc_auc_score

from tests import by_hand
from tests.harness.api import ok, problem, read_scores
from tests.synthetic import OUTCOMES, as_csv, clinic, of_kind, rows_of

MODELS = {
    "classes": "logistic",
    "time_to_event": "cox",
    "number": "linear",
    "ordered": "logistic",
    "labels": "logistic",
}


def table_of(kind, rows, **more):
    columns = clinic(rows, **more) if kind == "classes" else of_kind(kind, rows, **more)
    return columns | {"score": [age // 10 for age in columns["age"]]}


def served(kind, equation, prediction):
    if kind == "time_to_event":
        return prediction["curve"]["risks"]
    if kind == "number":
        return [prediction["value"]]
    return (
        [prediction["probabilities"][equation["of"]]]
        if kind == "classes"
        else list(prediction["probabilities"].values())
    )


@pytest.mark.parametrize("kind", MODELS)
def test_the_equation_alone_gives_the_services_predictions_and_a_paper_can_be_written(shared_embedded, kind):
    api, name, fields = (
        shared_embedded.api,
        f"printed-{kind}",
        {"outcome": OUTCOMES.get(kind), "compare_with": ["score"]},
    )
    api.train(as_csv(table_of(kind, 500)), name, options={"model": MODELS[kind]}, **fields)
    here = f"/v1/models/{name}/versions"
    elsewhere = api.upload(as_csv(table_of(kind, 300, seed=3, shift=0.7)))
    job = api.succeeded(ok(api.post(f"{here}/1/validations", json={"dataset_id": elsewhere["id"]}), 202))
    ok(api.post(f"{here}/1/validations/{job['id']}/recalibration"), 201)

    new = clinic(40, seed=7)
    patients = [{feature: new[feature][row] for feature in ("age", "crp", "smoker", "ward")} for row in range(40)]
    patients += [{"age": 95, "crp": 60.25}, {"crp": 3, "ward": "ICU"}]
    for version in (1, 2):
        equation = ok(api.get(f"{here}/{version}/equation"))
        assert set(equation["knots"]) == {"age", "crp"}
        for patient, prediction in zip(
            patients, ok(api.ask(name, *patients, version=version))["predictions"], strict=True
        ):
            expected = served(kind, equation, prediction)
            assert by_hand.predict(kind, equation, patient)[: len(expected)] == pytest.approx(expected, abs=1e-6)

    document = docx.Document(io.BytesIO(api.get(f"{here}/1/report", params={"format": "docx"}).content))
    headings = {each.text for each in document.paragraphs if each.style.name.startswith("Heading")}
    assert {"The equation", "Nomogram and points score", "Comparisons", "Stability", "TRIPOD+AI"} <= headings
    assert {"1", "2", "27b", "27c"} <= {row.cells[0].text for table in document.tables for row in table.rows}

    files = zipfile.ZipFile(io.BytesIO(api.get(f"{here}/1/figures").content))
    stems = {each.rpartition(".")[0] for each in files.namelist()}
    assert len(stems) == len(document.inline_shapes) == len(files.namelist()) / 3
    for stem in stems:
        assert round(Image.open(files.open(f"{stem}.png")).info["dpi"][0]) == 300
        assert read_scores(files.read(f"{stem}.csv"))
    assert len(read_scores(api.get(f"{here}/1/held-out-predictions").content)) == 500
    assert ok(api.get(f"{here}/1/label-review"))["surprising"][0]["identifiers"]["record_no"].startswith("R0-")
    for path in (f"{here}/2/report", f"{here}/1/validations/{job['id']}/figures"):
        assert api.get(path).status_code == 200


def test_a_paper_says_what_its_ratios_and_figures_are(shared_embedded):
    api, columns, here = shared_embedded.api, of_kind("time_to_event", 400), "/v1/models/spelt-out/versions/1"
    columns["crp"] = [each and round(1_000 * each) for each in columns["crp"]]
    options = {"model": "cox", "splines": False}
    api.train(as_csv(columns), "spelt-out", outcome=OUTCOMES["time_to_event"], options=options)
    document = docx.Document(io.BytesIO(api.get(f"{here}/report", params={"format": "docx"}).content))
    text = "\n".join(each.text for each in document.paragraphs)
    assert "Cause-specific hazard ratios for a competing event" in text
    assert f"on {columns['outcome'].count('died')} events" in text
    assert f"Figure {len(document.inline_shapes)}. " in text

    (term,) = (each for each in ok(api.get(f"{here}/equation"))["terms"] if each["name"] == "crp")
    ratios = (
        row.cells[3].text
        for table in document.tables
        for row in table.rows
        if row.cells[0].text == "crp" and len(row.cells) == 4
    )
    assert next(ratios).startswith(f"{np.exp(1_000 * term['coefficient']):.3g} for each 1000 ")
    files = zipfile.ZipFile(io.BytesIO(api.get(f"{here}/figures").content))
    calibrations = [files.read(each) for each in files.namelist() if "calibration" in each and each.endswith("svg")]
    assert [b"365 days" in each for each in calibrations] == [True, False]


def test_held_out_predictions_give_the_reported_figures_and_keep_text_inert(api):
    columns = clinic(200)
    columns["record_no"][0] = "=HYPERLINK(1)"
    version = api.train(as_csv(columns), "row-by-row", options={"model": "trees"})
    rows = read_scores(api.get("/v1/models/row-by-row/versions/1/held-out-predictions").content)
    assert list(rows[0])[:4] == ["row", "record_no", "fold", "outcome"]
    assert (rows[0]["record_no"], {row["fold"] for row in rows}) == ("'=HYPERLINK(1)", set("12345"))
    loss = log_loss([row["outcome"] == "ill" for row in rows], [float(row["probability_ill"]) for row in rows])
    assert loss == pytest.approx(version["metrics"]["log_loss"]["value"])
    assert "logistic" in problem(api.get("/v1/models/row-by-row/versions/1/equation"), 404, "no_equation")


def test_two_versions_are_compared_on_the_rows_that_both_held_out(api):
    columns, here = clinic(400), "/v1/models/rivals/versions"
    api.train(as_csv(columns), "rivals")
    api.train(as_csv(rows_of(columns, np.random.default_rng(0).permutation(400)[:300])), "rivals", exclude=["age"])
    evaluation = ok(api.get(f"{here}/1/evaluation", params={"against": 2}))
    paired = evaluation["against"]
    assert (paired["with"], paired["rows"]) == ("version 2", 300)
    assert paired["metrics"]["auroc"]["value"] == pytest.approx(ok(api.get(f"{here}/2"))["metrics"]["auroc"]["value"])
    assert paired["auroc_difference"]["low"] > 0
    assert evaluation["verdict"][-1]["answer"].startswith("This model does better than version 2.")
    assert "other folds" in evaluation["verdict"][-1]["answer"]
    assert "Beside version 2" in api.get(f"{here}/1/report", params={"against": 2}).text

    api.train(as_csv(clinic(200, seed=4)), "rivals")
    assert "Validate both" in problem(api.get(f"{here}/1/evaluation", params={"against": 3}), 422, "not_comparable")
    elsewhere = {"dataset_id": api.upload(as_csv(clinic(150, seed=5)))["id"]}
    first, _ = (api.succeeded(ok(api.post(f"{here}/{number}/validations", json=elsewhere), 202)) for number in (1, 3))
    assert ok(api.get(f"{here}/1/validations/{first['id']}", params={"against": 3}))["against"]["rows"] == 150


def test_a_threshold_is_only_tried_until_it_is_adopted(api):
    here, patient = "/v1/models/adopting/versions", {"age": 55, "crp": 8, "smoker": False, "ward": "ICU"}
    table = as_csv(clinic(300))
    api.train(table, "adopting")
    report = api.get(f"{here}/1/report", params={"threshold": 0.05}).text
    assert "No threshold was set" in report
    assert "only being tried" in report

    version = ok(api.post(f"{here}/1/threshold", json={"threshold": 0.05, "reason": "A miss is costly."}), 201)
    assert (version["version"], version["threshold"], version["aliases"]) == (2, 0.05, [])
    assert version["metrics"] == ok(api.get(f"{here}/1/evaluation", params={"threshold": 0.05}))["metrics"]
    before, after = (api.predict("adopting", patient, version=number) for number in (1, 2))
    assert (before["label"], after["label"], before["probabilities"]) == ("well", "ill", after["probabilities"])
    beside = ok(api.get(f"{here}/2/evaluation", params={"against": 1}))["verdict"][-1]["answer"]
    assert "Their thresholds differ" in beside
    assert "A miss is costly." in api.get(f"{here}/2/report").text
    problem(
        api.post(f"{here}/1/threshold", json={"threshold": 0.3, "positive_class": "well"}), 422, "wrong_positive_class"
    )
    problem(api.post(f"{here}/2/threshold", json={"threshold": 0.05}), 409, "same_threshold")
    problem(api.post(f"{here}/2/validations", json={"dataset_id": api.upload(table)["id"]}), 422, "not_external")


def test_a_review_makes_a_table_whose_model_also_answers_to_the_original_labels(api):
    columns, here = clinic(300), "/v1/models/reviewed/versions"
    first = api.train(as_csv(columns), "reviewed")
    worst = ok(api.get(f"{here}/1/label-review"))["surprising"]
    assert worst[0]["identifiers"] == {"record_no": columns["record_no"][worst[0]["row"] - 1]}
    flipped = [
        {"row": each["row"], "label": "ill" if each["outcome"]["outcome"] == "well" else "well"} for each in worst[:10]
    ]
    decisions = [
        *flipped,
        *({"row": each["row"], "exclude": True} for each in worst[10:29]),
        {"row": worst[29]["row"], "accept": True},
    ]
    for wrong, code in (
        ([{"row": 301, "exclude": True}], "wrong_decision"),
        (flipped * 2, "wrong_decision"),
        ([{"row": 1, "label": "il"}], "unknown_class"),
        ([{"row": 1}], "invalid_request"),
    ):
        problem(api.post(f"{here}/1/label-review", json={"decisions": wrong}), 422, code)
    dataset = ok(api.post(f"{here}/1/label-review", json={"decisions": decisions}), 201)
    assert (dataset["rows"], dataset["parent_id"], dataset["revision"]["decided_by"]) == (
        281,
        first["dataset_id"],
        "admin",
    )

    api.succeeded(api.submit(dataset, "reviewed"))
    second, before = ok(api.get(f"{here}/2")), first["metrics"]["auroc"]["value"]
    revised = second["revised"]
    assert (revised["relabelled"], revised["excluded"], revised["rows"]) == (10, 19, 300)
    assert second["metrics"]["auroc"]["value"] > before + 0.07
    assert revised["original_metrics"]["auroc"]["value"] == pytest.approx(before, abs=0.03)
    assert "revised after seeing a model&#39;s doubts" in api.get(f"{here}/2/report").text

    assert "original labels" in problem(api.get(f"{here}/2/evaluation?against=1"), 422, "not_comparable")

    # A second review is still measured against the upload, and deleting that loses only the excluded rows.
    again = ok(api.post(f"{here}/2/label-review", json={"decisions": [{"row": 281, "exclude": True}]}), 201)
    api.delete(f"/v1/datasets/{first['dataset_id']}")
    api.succeeded(api.submit(again, "reviewed"))
    revised = ok(api.get(f"{here}/3"))["revised"]
    assert (revised["excluded"], revised["rows"], revised["excluded_rows_count"]) == (20, 280, False)
    rows, label_of = (
        read_scores(api.get(f"{here}/3/held-out-predictions").content),
        dict(zip(columns["record_no"], columns["outcome"], strict=True)),
    )
    original, risks = (
        [label_of[row["record_no"]] == "ill" for row in rows],
        [float(row["probability_ill"]) for row in rows],
    )
    assert revised["original_metrics"]["log_loss"]["value"] == pytest.approx(log_loss(original, risks))
    assert revised["original_metrics"]["auroc"]["value"] == pytest.approx(roc_auc_score(original, risks), abs=0.02)
