"""Bindings and late outcomes, in a real browser."""

import json

from playwright.sync_api import expect

from tests.app.monitoring.test_monitoring import counted
from tests.app.web.test_pages import choose_file, press, sign_in
from tests.charts import CRP, SMOKER, bundle, of_the_usual_patient
from tests.harness.api import ok
from tests.synthetic import as_csv, clinic


def test_suggestions_are_confirmed_tried_and_saved(page, site):
    site.api.train(as_csv(clinic()), "joined")
    sign_in(page, site.api.key)
    page.goto("/models/joined")
    page.get_by_role("link", name="Join it to a record system").click()
    page.get_by_label("C-reactive protein, LOINC 1988-5").check()
    smoker = page.get_by_role("group", name="smoker")
    smoker.get_by_label("Comes from").select_option("condition")
    smoker.get_by_label("Codes").fill("77176002")
    press(page, "Try them")
    expect(page.get_by_role("alert")).to_contain_text("give its unit in training")
    page.get_by_role("group", name="crp").get_by_label("Unit in training").fill("mg/L")
    choose_file(page, json.dumps(bundle(*of_the_usual_patient())).encode(), "bundle.json")
    press(page, "Try them")
    expect(page.locator("#result")).to_contain_text("14.5")
    assert ok(site.api.get("/v1/models/joined/bindings")) == {}
    press(page, "Save")
    expect(page.get_by_text("Saved.")).to_be_visible()
    expected = {"crp": {"observation": CRP, "unit": "mg/L"}, "smoker": {"condition": SMOKER}}
    assert ok(site.api.get("/v1/models/joined/bindings")) == expected


def test_from_keeping_predictions_to_a_recalibration(page, site):
    site.api.train(as_csv(clinic()), "followed")
    sign_in(page, site.api.key)
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/models/followed/monitoring")
    page.get_by_label("Days to keep predictions").fill("30")
    press(page, "Save")
    expect(page.get_by_role("heading", name="Kept predictions")).to_be_visible()
    later = clinic(seed=4, shift=1)
    later = {"reference": later.pop("record_no")} | later
    site.api.score("followed", as_csv(later))
    choose_file(page, as_csv(later))
    press(page, "Join outcomes")
    expect(page.get_by_text("240 outcomes are judged")).to_be_visible()
    page.get_by_label("Reference", exact=True).fill("R4-00003")
    press(page, "Look up")
    expect(page.locator("#kept")).to_contain_text(f"age: {later['age'][3]}")
    press(page, "Erase these 1")
    expect(page.get_by_text("239 outcomes are judged")).to_be_visible()
    press(page, "Recalibrate")
    expect(page.get_by_role("link", name="version 2")).to_be_visible()


def test_a_patient_is_counted_once_and_keeps_the_values_between_form_and_interview(page, site):
    site.api.train(as_csv(clinic()), "pressed")
    sign_in(page, site.api.key)
    page.goto("/models/pressed/predict")
    receipt = "none"
    for age in ("70", "70", "70", "50"):
        page.get_by_label("age").fill(age)
        press(page, "Predict")
        expect(page.locator("#prediction-id")).not_to_have_text(receipt)
        receipt = page.locator("#prediction-id").inner_text()
    for button, heading in (("Ask one question at a time", "The interview"), ("Use the full form", "The patient")):
        press(page, button)
        expect(page.get_by_role("heading", name=heading)).to_be_visible()
        expect(page.get_by_role("textbox", name="age")).to_have_value("50")
    counted(site.api, "pressed", 2)
