"""Each kind of outcome in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.app.web.test_pages import choose_file, fill_training_form, press, sign_in, texts_in_plots
from tests.synthetic import as_csv, of_kind


@pytest.mark.parametrize(
    ("kind", "model", "proposed", "plotted", "answered"),
    [
        ("time_to_event", "cox", "the time to an event", "Highest quarter", "Risk by 1,000 days"),
        ("number", "linear", "a number", "Observed − predicted", "90% interval"),
        ("ordered", "logistic", "a grade", "Decision curve", "Likeliest grade"),
        ("labels", "logistic", "several labels", "Decision curve", "Each label has its own chance"),
    ],
)
def test_the_kind_is_proposed_trained_and_answered(page, site, kind, model, proposed, plotted, answered):
    sign_in(page, site.api.key)
    choose_file(page, as_csv(of_kind(kind)))
    press(page, "Upload")
    fill_training_form(page, "outcome", model, kind)
    press(page, "Train")
    expect(page.get_by_role("alert")).to_contain_text(proposed)
    if kind == "time_to_event":
        for value, meaning in {"relapse": "event", "well": "censored", "died": "competing"}.items():
            page.get_by_label(f"Meaning of {value}").select_option(meaning)
        page.get_by_label("Risks wanted by").fill("365; 1000")
    press(page, "Train")
    page.get_by_role("link", name="See how good it is").click()
    expect(page.get_by_role("heading", name="How good is it?")).to_be_visible()
    assert plotted in texts_in_plots(page)

    page.get_by_role("link", name="Predict for a patient").click()
    page.get_by_label("age").fill("70")
    page.get_by_label("crp").fill("12")
    page.get_by_label("smoker").select_option("yes")
    press(page, "Predict")
    expect(page.locator("#result")).to_contain_text(answered)
    expect(page.locator("#result")).to_contain_text("What drove the result")
    page.goto("/")
    expect(page.get_by_role("link", name=kind, exact=True)).to_be_visible()
