"""Awkward exports through the service: training, JSON, scored files, validation and reading again."""

import pytest

from tests import writers
from tests.harness.api import ok, problem
from tests.harness.database import count
from tests.synthetic import as_csv, clinic, syndromes

PATIENT = {
    "symptoms": ["fatigue", "thirst"],
    "weight": "70000 g",
    "bp": "150/95",
    "protein": "++",
    "crp": "undetectable",
}


def test_every_reader_works_alike_everywhere(api):
    version = api.train(as_csv(syndromes(300)), "ticked")
    assert version["features"] == ["symptoms", "weight", "bp", "protein", "crp"]
    assert version["metrics"]["auroc"]["value"] > 0.85
    assert version["importance"][0]["feature"] == "symptoms: thirst"

    answer = api.predict("ticked", PATIENT, explain=True)
    assert (answer["label"], answer["imputed"], answer["warnings"]) == ("ill", [], [])
    assert {"symptoms: thirst", "bp: systolic", "crp: undetectable"} <= answer["explanation"]["contributions"].keys()
    assert api.predict("ticked", PATIENT | {"symptoms": None, "weight": "unknown"})["imputed"] == ["symptoms", "weight"]
    assert "cannot be converted" in problem(api.ask("ticked", PATIENT | {"weight": "70 cm"}), 422, "unreadable_value")

    file = b"seen,symptoms,weight,bp,protein,crp,notes\n2026-01-05,thirst | fatigue,70,150 / 95,2+,Undetectable,=call\n"
    (line,) = api.score("ticked", file)
    assert float(line["probability_ill"]) == pytest.approx(answer["probabilities"]["ill"], abs=1e-6)
    assert (line["seen"], line["notes"]) == ("2026-01-05", "'=call")
    for misspelt in (b"wieght", b"Weight (kg)"):
        refused = api.post("/v1/models/ticked/batch-predictions", files={"file": file.replace(b"weight", misspelt)})
        assert "Did you mean 'weight'?" in problem(refused, 422, "unknown_field")

    elsewhere = syndromes(200, seed=1)
    elsewhere["weight"] = [int(each.split()[0]) * 1000 for each in elsewhere["weight"]]
    request = {"dataset_id": api.upload(as_csv(elsewhere))["id"], "columns": {"weight": {"unit": "g"}}}
    job = api.succeeded(ok(api.post("/v1/models/ticked/versions/1/validations", json=request), 202))
    path = f"/v1/models/ticked/versions/1/validations/{job['id']}"
    shifts = {each["validation"]["column"]: each["validation"]["mean"] for each in ok(api.get(path))["population"]}
    assert (65 < shifts["weight"] < 85, 0.3 < shifts["symptoms: thirst"] < 0.7) == (True, True)
    assert "symptoms: thirst" in api.get(path + "/report").text


def test_corrections_show_their_effect_before_training(api):
    dataset = api.upload(b'age,hb\n61,"9,5"\n999,8\n48,\n')
    path = f"/v1/datasets/{dataset['id']}/preview"
    shown = ok(api.post(path, json={"columns": {"age": {"missing": [999]}}}))
    assert (shown["columns"][0]["missing"], shown["columns"][0]["max"], dataset["columns"][0]["max"]) == (1, 61, 999)
    assert shown["first_rows"] == [["61", "9.5"], [None, "8"], ["48", None]]
    problem(api.post(path, json={"columns": {"aeg": {}}}), 422, "unknown_column")


def test_a_file_is_read_again_and_goes_with_its_datasets(embedded):
    api = embedded.serve(encoding="gbk")
    assert api.upload("age,sex\n61,男\n48,女\n".encode("gbk"), name="gbk")["columns"][1]["categories"] == ["女", "男"]
    first = api.upload(writers.xlsx({"a": writers.rows_of(clinic(40)), "b": writers.rows_of(clinic(50))}))
    second = ok(api.post(f"/v1/datasets/{first['id']}/rereading", json={"sheet": "b"}), 201)
    assert (first["rows"], second["rows"], second["origin"]["sheet"], second["sha256"]) == (
        40,
        50,
        "b",
        first["sha256"],
    )

    plain = api.upload(b"a,b\nage,hb\nyoung,low\nold,high\n")
    lower = ok(api.post(f"/v1/datasets/{plain['id']}/rereading", json={"header_row": 2}), 201)
    assert [each["name"] for each in lower["columns"]] == ["age", "hb"]
    problem(api.post(f"/v1/datasets/{plain['id']}/rereading", json={"header_row": 9}), 422, "wrong_header_row")
    for dataset in ok(api.get("/v1/datasets"))["items"]:
        api.delete(f"/v1/datasets/{dataset['id']}").raise_for_status()
    assert count(embedded, "blob_chunks") == 0


def test_the_command_shows_how_a_file_is_read(embedded, tmp_path):
    sheets = {"a": writers.rows_of(clinic(40)), "b": writers.rows_of(syndromes(50))}
    (tmp_path / "two.xlsx").write_bytes(writers.xlsx(sheets))
    shown = embedded.run("preview", "two.xlsx", "--sheet", "b", "--columns", '{"weight": {"unit": "lb"}}').stdout
    assert all(each in shown for each in ("Read 50 rows", "choices", "The numbers are in 'lb'"))
