"""Pages that lose no work, act once and do not mislead, in a real browser."""

import ast
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import ml
from app.core.page_words import in_page_words
from ml import synthetic
from tests.app.web.test_pages import choose_file, fill_training_form, press, sign_in, texts_in_plots, unfold
from tests.harness.api import ok, problem, read_scores
from tests.synthetic import TIME_TO_EVENT, as_csv, clinic, hospitals, of_kind

LONG = "入院时的" * 3 + "_".join(["a_very_long_name"] * 3)


@pytest.fixture(autouse=True)
def signed_in(request, site):
    if "page" in request.fixturenames:
        sign_in(request.getfixturevalue("page"), site.api.key)


def with_versions(api, name, count):
    dataset = api.upload(as_csv(clinic()))
    for number in range(1, count + 1):
        api.succeeded(api.submit(dataset, name, exclude=["age"] * (number == 2)))
        ok(api.put(f"/v1/models/{name}/aliases/champion", json={"version": number}))


def test_a_cancelled_job_is_run_again_as_it_was_on_a_newer_table(page, site):
    api, columns = site.api, of_kind("time_to_event")
    fields = {
        "outcome": TIME_TO_EVENT,
        "exclude": ["ward"],
        "columns": {"crp": {"missing": ["999", "0"], "unit": "mg/L"}},
    }
    options = {"model": "mlp", "epochs": 100_000, "seed": 7}
    first = api.submit(
        api.upload(as_csv(columns), name="older"), "again", options=options, about={"title": "A, b"}, **fields
    )
    page.goto(f"/jobs/{first['id']}")
    expect(page.locator("#job")).to_contain_text(re.compile(r"Model mlp, to predict outcome,\s+on older"))
    press(page, "Cancel")
    page.get_by_role("link", name="try again").click()
    expect(page.get_by_label("Model name")).to_have_value("again")
    page.goto(f"/datasets/{first['dataset_id']}")
    expect(page.get_by_label("Values of crp that mean missing")).to_have_value("999; 0")

    newer = api.upload(as_csv(dict(reversed(of_kind("time_to_event", 320, seed=1).items()))), name="newer")
    page.goto(f"/jobs/{first['id']}")
    page.get_by_label("Run it again on").select_option(label="newer (320 rows)")
    press(page, "Open the form")
    page.get_by_label("Values of crp that mean missing").press("Enter")
    expect(page.get_by_text("The form is filled in")).to_have_count(0)
    assert ok(api.get("/v1/jobs"))["items"][0]["id"] == first["id"]
    press(page, "Train")
    press(page, "Cancel")
    expect(page.get_by_text("The job was cancelled.")).to_be_visible()
    assert ok(api.get("/v1/jobs"))["items"][0]["request"] == first["request"] | {"dataset_id": newer["id"]}

    by_api = ok(api.post(f"/v1/jobs/{first['id']}/rerun"), 202)
    api.post(f"/v1/jobs/{by_api['id']}/cancel")
    assert by_api["request"] == first["request"]


def test_the_end_of_a_session_loses_neither_a_form_nor_a_link(page, site):
    with_versions(site.api, "expiring", 1)
    page.goto("/models/expiring/predict")
    page.get_by_label("age").fill("71")
    page.context.clear_cookies()
    press(page, "Predict")
    page.get_by_role("dialog", name="Your session has ended").get_by_label("Key").fill(site.api.key)
    page.keyboard.press("Enter")
    expect(page.locator("#prediction-id")).to_be_visible()
    expect(page.get_by_label("age", exact=True).first).to_have_value("71")

    page.context.clear_cookies()
    page.goto("/models/expiring/versions/1?threshold=0.3")
    expect(page.get_by_text("You are signed out")).to_be_visible()
    page.get_by_label("Key").fill(site.api.key)
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile(r"/models/expiring/versions/1\?threshold=0.3"))
    for elsewhere in ("//example.org", "/\\example.org", "https://example.org"):
        answer = httpx2.post(f"{site.api.url}/sign-in", data={"key": site.api.key, "next": elsewhere}, trust_env=False)
        assert answer.headers["location"] == "/"


def test_a_refusal_stands_at_its_field_and_keeps_the_rest(page, site):
    with_versions(site.api, "refusing", 1)
    page.set_viewport_size({"width": 390, "height": 500})
    page.goto("/models/refusing/predict")
    page.get_by_label("age").fill("61 years")
    press(page, "Predict")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    expect(page.get_by_label("age")).to_be_focused()
    choose_file(page, b"other,names\n1,2\n")
    press(page, "Score and download")
    expect(page.get_by_role("alert")).to_contain_text("none of the model's features")
    expect(page.get_by_label("age")).to_have_value("61 years")
    page.reload()
    expect(page.get_by_role("heading", name="The patient")).to_be_visible()

    page.goto("/admin")
    page.get_by_label("Name").fill("a/b")
    page.get_by_label("Role").select_option("train")
    press(page, "Create a key")
    expect(page.get_by_label("Name")).to_have_attribute("aria-invalid", "true")
    expect(page.get_by_label("Role")).to_have_value("train")

    columns = clinic()
    page.goto(f"/datasets/{site.api.upload(as_csv(columns | {'copy': columns['outcome']}))['id']}")
    fill_training_form(page, "outcome", "logistic", "leaky")
    press(page, "Train")
    expect(page.locator("#columns").get_by_role("alert")).to_contain_text("“use, confirmed”")
    expect(page.get_by_label("Use of copy")).to_be_focused()


def test_no_message_keeps_json_or_backticks_on_a_page():
    for path in Path(ml.__file__).parent.rglob("*.py"):
        tree = ast.parse(path.read_text())
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
                assert not re.search(r'`\w+`|\{"', in_page_words(node.value)), path


def test_a_form_that_is_sent_twice_acts_once(site):
    api = site.api
    with_versions(api, "twice", 3)
    elsewhere = {"dataset_id": api.upload(as_csv(clinic(seed=3)))["id"]}
    validation = api.succeeded(ok(api.post("/v1/models/twice/versions/1/validations", json=elsewhere), 202))
    with httpx2.Client(base_url=api.url, trust_env=False, timeout=120) as browser, ThreadPoolExecutor(2) as pool:
        browser.post("/sign-in", data={"key": api.key})

        def twice(path, **fields):
            form = dict(re.findall(r'name="(csrf|once)" value="(\w+)"', browser.get("/").text)) | fields
            (location,) = set(pool.map(lambda _: browser.post(path, data=form).headers["location"], range(2)))
            return location

        twice("/models/twice/rollback", to="2")
        assert ok(api.get("/v1/models/twice"))["version"] == 2
        twice(f"/models/twice/versions/1/validations/{validation['id']}/recalibration")
        assert api.versions("twice") == [4, 3, 2, 1]
        assert twice("/examples/synthetic-cohort") != twice("/examples/synthetic-cohort")
        secret = re.search(r'id="new-key">(\w+)', browser.get(twice("/admin", name="doubled", role="predict")).text)[1]
        ok(site.client(api.url, secret).get("/v1/models"))

        stale = dict(re.findall(r'name="(csrf|once)" value="(\w+)"', browser.get("/").text)) | {"to": "2"}
        assert browser.post("/models/twice/rollback", data=stale).status_code == 409
        for path, above in (
            ("/models/twice/rollback", "/models/twice"),
            ("/datasets", "/"),
            ("/jobs/x/cancel", "/jobs/x"),
        ):
            assert browser.get(path, headers={"Accept": "text/html"}).headers["location"] == above


def test_a_patient_form_follows_a_roll_back(page, site):
    with_versions(site.api, "following", 2)
    page.goto("/models/following/versions/2/predict")
    page.get_by_label("crp").fill("14")
    other, asked = page.context.new_page(), []
    other.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept()))
    other.goto("/models/following")
    other.get_by_role("button", name="Roll back").dblclick()
    expect(other.get_by_role("heading", name="version 1 serving")).to_be_visible()
    expect(other.get_by_role("button", name="Roll back")).to_have_count(0)
    assert asked[0] == "Serve version 1 of following in place of version 2?"

    press(page, "Predict")
    expect(page.get_by_role("alert")).to_contain_text("Version 1 took over")
    expect(page.get_by_label("crp")).to_have_value("14")
    expect(page.get_by_label("age")).to_have_value("")
    press(page, "Predict")
    receipt = page.locator("#prediction-id").inner_text()
    page.goto("/audit")
    page.get_by_label("Search").fill(receipt)
    press(page, "Search")
    expect(page.locator("tbody tr")).to_have_text([re.compile(r"\d\d:\d\d:\d\d.*predict.*following version 1", re.S)])


def test_the_trail_names_tables_roles_and_sign_ins(page, site):
    api = site.api
    api.train(as_csv(clinic()), "trailed")
    api.upload(as_csv(clinic()), name="ward 7, 100% complete")
    api.post("/v1/keys", json={"name": "trailed", "role": "train"})
    press(page, "Sign out admin")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    page.get_by_label("Key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_be_visible()
    latest = [(each["action"], each["detail"]) for each in ok(api.get("/v1/audit", params={"limit": 4}))["items"]]
    assert [each[0] for each in latest] == ["refused_sign_in", "sign_out", "create_key", "upload"]
    assert latest[2][1] == "Role train in default"
    assert ok(api.get("/v1/audit", params={"q": "100% COMP"}))["total"] == 1
    assert ok(api.get("/v1/audit", params={"action": "promote", "model": "trailed"}))["total"] == 1
    assert ok(api.get("/v1/audit", params={"until": "2020-01-01"}))["total"] == 0
    problem(api.get("/v1/audit", params={"action": "promoted"}), 422, "invalid_request")
    (receipt,) = {line["prediction_id"] for line in api.score("trailed", as_csv(clinic(20)))}
    assert ok(api.get(f"/v1/audit/{receipt}"))["rows"] == 20


def test_pages_say_what_their_numbers_and_lists_are(page, site):
    api, random, columns = site.api, np.random.default_rng(0), clinic(400)
    columns["outcome"] = ["ill" if age + random.normal() > 60 else "well" for age in columns["age"]]
    columns |= {
        "year": random.integers(2011, 2020, 400).tolist(),
        "ward": random.choice(["unknown", "ICU"], 400).tolist(),
    }
    columns |= {
        f"{LONG}{at}": np.where(random.random(400) < 0.1, None, random.normal(size=400).round(2)).tolist()
        for at in range(45)
    }
    excluded = [f"{LONG}{at}" for at in range(1, 45)]
    version = api.train(as_csv(columns), LONG, exclude=["smoker", *excluded], columns={"age": {"confirmed": True}})
    assert re.search(r"99\.\d% of the time", version["verdict"][0]["answer"])
    page.goto(f"/datasets/{version['dataset_id']}")
    expect(page.get_by_text("40 columns with most gaps, of 47")).to_be_visible()
    expect(page.get_by_text("2011 to 2019")).to_be_visible()
    page.goto(f"/models/{LONG}/predict")
    expect(page.get_by_label("ward").locator("option")).to_have_text(["(no answer)", "ICU", "recorded as “unknown”"])

    page.goto(f"/models/{LONG}")
    assert f"{LONG}0" in texts_in_plots(page).replace(" ", "").replace("\n", "")
    unfold(page, "Decisions and subgroups")
    page.get_by_label("Split by").select_option("smoker")
    for _ in range(2):
        with page.expect_navigation():
            press(page, "Show")
    expect(page.get_by_role("button", name="Show")).to_be_enabled()
    expect(page.locator("#decisions")).to_contain_text("smoker: yes")
    api.delete(f"/v1/datasets/{version['dataset_id']}")
    page.goto(f"/models/{LONG}")
    expect(page.get_by_text("table deleted")).to_be_visible()
    expect(page.get_by_label("Split by")).to_have_count(0)

    for at in range(21):
        api.upload(b"a,b\n1,2\n", name=f"{LONG}{at}")
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("/")
    page.locator("section", has=page.get_by_role("heading", name="Tables")).get_by_role("link", name="Older").click()
    expect(page.get_by_role("link", name=LONG, exact=True)).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_an_interview_by_keyboard_alone(page, site):
    api = site.api
    api.train(synthetic.cohort_csv(), "interviewed", target="syndrome")
    example = ok(api.get("/openapi.json"))["components"]["schemas"]["PredictionsIn"]["examples"][0]
    assert api.predict("interviewed", *example["patients"])["label"] == "yin deficiency with heat"

    page.goto("/models/interviewed/predict?interview=true")
    patient, skipped = {}, []
    for step in range(24):
        prediction = api.predict("interviewed", patient, ask_next=True, cannot_answer=skipped)
        if prediction["is_settled"]:
            break
        feature = prediction["next_questions"][0]["feature"]
        expect(page.locator(".question").get_by_label(feature)).to_be_focused()
        if step == 1 or feature in ("age", "duration_years"):
            skipped.append(feature)
            keys = ["Tab", "Tab", "Enter"]
        else:
            patient[feature] = feature in synthetic.SYNDROMES["blood stasis"]
            keys = ["y" if patient[feature] else "n", "Tab", "Enter"]
        for key in keys:
            page.keyboard.press(key)
    expect(page.locator("#result")).to_contain_text(
        re.compile("are unlikely to change.*Likeliest class: blood stasis", re.S)
    )
    expect(page.locator("#result")).to_contain_text(
        f"{prediction['probabilities']['blood stasis']:.0%}".replace("100", ">99")
    )
    assert len(patient) < 16


def test_an_interview_passes_over_no_question_by_accident_and_is_not_left_unawares(page, site):
    site.api.train(as_csv(clinic()), "careful")
    page.goto("/models/careful/predict?interview=true")
    with page.expect_response("**/predict*"):
        press(page, "Next")
    expect(page.locator("form[aria-busy]")).to_have_count(0)
    expect(page.get_by_text("Asked so far")).to_have_count(0)

    press(page, "Don't know")
    expect(page.get_by_text("Asked so far: 1 of 4")).to_be_visible()
    second_click = "it => it.dispatchEvent(new MouseEvent('click', {bubbles: true, cancelable: true, detail: 2}))"
    assert page.get_by_role("button", name="Don't know").evaluate(second_click) is False

    with page.expect_event("dialog") as asked:
        page.evaluate("setTimeout(() => location.reload())")
    asked.value.dismiss()
    expect(page.get_by_text("Asked so far: 1 of 4")).to_be_visible()


def test_reviewing_labels_comparing_and_adopting_a_threshold(page, site):
    with_versions(site.api, "papered", 2)
    page.goto("/models/papered/versions/1")
    unfold(page, "Comparisons")
    press(page, "Compare")
    expect(page.locator(".verdict")).to_contain_text("does better than version 2")
    unfold(page, "Decisions and subgroups")
    page.get_by_label("Try a threshold").fill("0.2")
    press(page, "Show")
    press(page, "Adopt 0.2 as a new version")
    expect(page.get_by_role("heading", name="papered version 3")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Held-out predictions").click()
    assert len(read_scores(download.value.path().read_bytes())) == 240

    page.get_by_role("link", name="Review the labels").click()
    page.get_by_label("Decision on row").first.select_option("exclude")
    press(page, "Make the revised table")
    expect(page.get_by_text("1 excluded")).to_be_visible()
    press(page, "Train")
    page.get_by_role("link", name="See how good it is").click()
    expect(page.locator(".verdict")).to_contain_text("Revised labels")
    assert ok(site.api.get("/v1/models/papered/versions/4"))["threshold"] == 0.2


def test_every_page_passes_axe_and_fits_a_phone(browser, site):
    api = site.api
    version = api.train(
        as_csv(hospitals()),
        "checked",
        site="centre",
        compare_with=["crp"],
        options={"model": "logistic", "max_features": 2},
    )
    api.train(as_csv(clinic()), "checked")
    later = clinic(seed=8)
    ok(api.put("/v1/models/checked/settings", json={"keep_predictions_days": 9, "needs_approval": True}))
    ok(api.put("/v1/models/checked/aliases/champion", json={"version": 2}), 202)
    api.score("checked", as_csv({"reference": later.pop("record_no")} | later))
    outcomes = as_csv({"reference": clinic(seed=8)["record_no"], "outcome": later["outcome"]})
    ok(api.post("/v1/models/checked/outcomes", files={"file": ("late.csv", outcomes)}))
    here = "/models/checked/versions/1"
    validating = f"{here}/validations?dataset_id={api.upload(as_csv(clinic(seed=9)))['id']}"
    paths = [
        "/",
        here,
        f"{here}/report",
        f"{here}/label-review",
        validating,
        "/admin",
        "/audit",
        f"/jobs/{version['job_id']}",
    ]
    paths += [
        f"/datasets/{version['dataset_id']}",
        "/models/checked/predict?interview=true",
        "/models/checked/monitoring",
        "/models/checked/bindings",
        "/models/none",
        "/sign-in",
    ]
    for width in (390, 1200):
        page = browser.new_page(base_url=api.url, viewport={"width": width, "height": 800})
        sign_in(page, api.key)
        for path in (*paths, "/models/checked/predict"):
            page.goto(path)
            if path.endswith("predict"):
                page.get_by_label("age").fill("70")
                press(page, "Predict")
                expect(page.locator("#prediction-id")).to_be_visible()
            page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
            faults = Axe().run(page).response["violations"]
            assert [(each["id"], each["nodes"][0]["html"][:150]) for each in faults] == [], path
            assert page.evaluate("document.documentElement.scrollWidth") <= width, path
        page.goto(here)
        assert page.get_by_role("button", name="Promote").bounding_box()["x"] < width - 90
        page.close()
