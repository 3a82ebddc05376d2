"""Text that few patients have stays in the dataset, and goes when the dataset does."""

import io
import re
import subprocess
import zipfile

import httpx2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ml.cohort.privacy import Redactor
from ml.messages import Notice, quote
from tests.harness.api import ok, problem
from tests.harness.database import execute
from tests.harness.servers import postgres_binaries
from tests.synthetic import PATIENT, as_csv, clinic, cohort_of

MARKER, TELEPHONE = "zqxmark", "07700900123"
SPELLINGS = st.sampled_from(
    ["{}", "ask {} O'Neil", '"{}" said', "{} 张", "see note: " + "x" * 40 + " {} " + "y" * 40, "{}\\"]
)


def planted(seed, spellings):
    """A cell of each kind of column holds a marker of its own, and the corrections that these call for."""
    random = np.random.default_rng(seed)
    columns = clinic(200, seed) | {
        "job": random.choice(["farmer", "clerk", "nurse"], 200).tolist(),
        "centre": random.choice(["north", "south"], 200).tolist(),
        "flag": random.integers(2, size=200).tolist(),
        "notes": [""] * 200,
    }
    names = ("record_no", "crp", "age", "flag", "ward", "job", "centre", "notes", "outcome", "outcome")
    texts = [spellings[at % len(spellings)].format(f"{MARKER}{'abcdefghij'[at]}") for at in range(len(names))]
    for name, text, row in zip(names, texts, random.permutation(200), strict=False):
        columns[name][row] = text
    columns["job"][columns["job"].index("clerk")] = texts[5].upper()  # A second spelling, which a notice would quote.
    corrections = {"age": {"missing": [texts[2]]}, "outcome": {"missing": [texts[9]]}}
    columns["age"][next(row for row, age in enumerate(columns["age"]) if age == 50 or row == 199)] = TELEPHONE
    corrections["age"]["missing"].append(TELEPHONE)
    corrections["crp"] = {"missing": [texts[2]]}  # One list, given for several columns.
    return columns, {"exclude_classes": [texts[8]], "columns": corrections, "site": "centre"}, texts


def unpacked(data):
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return data
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def has_marker(data):
    return MARKER.encode() in data.lower() or TELEPHONE.encode() in data


def all_that_it_can_fetch(api, key, name):
    """By every route and page that a key of that role is let into."""
    with httpx2.Client(base_url=api.url, trust_env=False, follow_redirects=True, timeout=120) as client:
        client.post("/sign-in", data={"key": key})
        client.headers["Authorization"] = f"Bearer {key}"
        paths = {path for path, methods in ok(client.get("/openapi.json"))["paths"].items() if "get" in methods}
        paths |= {"/", *(f"/models/{{name}}/versions/{{version}}{page}" for page in ("", "/report", "/predict"))}
        validation = ok(api.get(f"/v1/models/{name}/versions/1/validations"))["items"][0]["id"]
        parts = {"name": name, "alias": "champion", "validation_id": validation, "dataset_id": "x", "job_id": "x"}
        addresses = {path.format(**parts, version=version, entry_id="x") for path in paths for version in (1, 2)}
        answers = [client.get(address) for address in sorted(addresses)]
        answers.append(client.post(f"/v1/models/{name}/predictions", json={"patients": [{"age": 50, "job": "?!"}]}))
    assert max(each.status_code for each in answers) < 500
    assert sum(each.status_code == 200 for each in answers) > 20
    return b"".join(each.content for each in answers)


def all_that_is_stored(deployment):
    blobs = {}
    for blob_id, data in execute(deployment, "SELECT blob_id, data FROM blob_chunks ORDER BY position"):
        blobs[blob_id] = blobs.get(blob_id, b"") + bytes(data)
    if url := deployment.settings.get("database_url"):
        files = [subprocess.check_output([postgres_binaries() / "pg_dump", url])]
    else:
        files = [path.read_bytes() for path in deployment.data_dir.iterdir()]
    return b"".join([*files, *map(unpacked, blobs.values()), deployment.logs.encode()])


@pytest.mark.parametrize("kind", ["embedded", "scaled"])
def test_a_marker_in_single_cells_reaches_no_predict_key_and_goes_with_the_dataset(request, kind):
    deployment = request.getfixturevalue(kind)
    api = deployment.serve()
    if kind == "scaled":
        deployment.worker()
    key = ok(api.post("/v1/keys", json={"name": "ward", "role": "predict"}), 201)["key"]

    @settings(max_examples=2, suppress_health_check=list(HealthCheck), phases=["generate"])
    @given(st.integers(0, 1000), st.lists(SPELLINGS, min_size=3, max_size=3))
    def life_cycle(seed, spellings):
        name, (columns, job, texts) = f"life-{seed}", planted(seed, spellings)
        first = api.train(as_csv(columns), name, **job)
        assert not any(line["error"] for line in api.score(name, as_csv(columns)))
        other, _, _ = planted(seed + 2000, spellings)
        other["crp"][other["crp"].index(None)] = f"{MARKER} new"
        asked = {"dataset_id": api.upload(as_csv(other))["id"], "columns": {"crp": {"missing": [f"{MARKER} new"]}}}
        version = f"/v1/models/{name}/versions/1"
        validation = api.succeeded(ok(api.post(f"{version}/validations", json=asked), 202))
        ok(api.post(f"{version}/validations/{validation['id']}/recalibration"), 201)

        assert has_marker(all_that_is_stored(deployment))
        assert not has_marker(all_that_it_can_fetch(api, key, name))
        for path in ("/v1/jobs", f"{version}/bundle", f"{version}/report?subgroup=job&subgroup=centre"):
            assert not has_marker(unpacked(api.get(path).raise_for_status().content)), path
        assert api.predict(name, PATIENT | {"job": texts[5]})["warnings"][0]["code"] == "unknown_category"

        for dataset_id in (first["dataset_id"], asked["dataset_id"]):
            api.delete(f"/v1/datasets/{dataset_id}").raise_for_status()
        assert not has_marker(all_that_is_stored(deployment))
        api.delete(f"/v1/models/{name}/aliases/champion").raise_for_status()
        for number in (1, 2):
            api.delete(f"/v1/models/{name}/versions/{number}").raise_for_status()
        assert not re.search(rb'farmer|surgery|"well"|\'ill\'', all_that_is_stored(deployment))

    life_cycle()


@given(st.text(min_size=1), st.text(min_size=1))
def test_any_quoted_text_is_withheld_from_a_notice(first, second):
    texts = [quote(f"{first} {MARKER} {second}"), quote(f"{MARKER}{second}")]
    notice = Notice(code="odd_words", message=f"This column's words: {texts[0]} (1 row), {texts[1]} and 'ICU', '<0.5'.")
    (redacted,) = Redactor(SCHEMA).notices([notice])
    assert redacted.message == "This column's words: (withheld) (1 row), (withheld) and 'ICU', '<0.5'."


SCHEMA = cohort_of(clinic()).schema


def test_five_visits_of_one_patient_do_not_make_a_text_common():
    columns = clinic(200) | {"patient_id": np.repeat(range(40), 5).tolist()}
    columns["ward"][:5], columns["ward"][5:30:5] = [MARKER] * 5, ["maternity"] * 5
    assert cohort_of(columns).schema.features[3].categories == ["ICU", "maternity", "medicine", "surgery"]


def test_signing_in_again_ends_the_earlier_session(api):
    with httpx2.Client(base_url=api.url, trust_env=False) as browser:
        browser.post("/sign-in", data={"key": api.key})
        earlier = dict(browser.cookies)
        browser.post("/sign-in", data={"key": api.key})
        assert browser.get("/").status_code == 200
    assert httpx2.get(api.url, cookies=earlier, trust_env=False).status_code == 303


def test_half_a_character_is_refused_and_nothing_is_stored(api):
    before = ok(api.get("/v1/datasets"))["total"]
    for data in (b"a,b\n1,+2AA-\n2,x\n", b"a,+2AA-\n1,2\n"):
        problem(
            api.post("/v1/datasets", files={"file": ("t.csv", data)}, data={"encoding": "utf-7"}), 422, "wrong_encoding"
        )
    assert ok(api.get("/v1/datasets"))["total"] == before
