"""The whole job in a real browser."""

import base64
import re
from xml.etree import ElementTree

import httpx2
from playwright.sync_api import expect

from tests import writers
from tests.harness.api import ok, read_scores
from tests.synthetic import as_csv, clinic, hospitals, syndromes

MARKUP = "<img src=x onerror=alert(1)> $a_b$ \"&'"


def sign_in(page, key):
    page.goto("/")
    page.get_by_label("Key").fill(key)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Models")).to_be_visible()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def unfold(page, section):
    page.get_by_role("heading", name=section).click()


def choose_file(page, data, name="table.csv"):
    page.set_input_files("input[type=file]", {"name": name, "mimeType": "text/csv", "buffer": data})


def fill_training_form(page, target, model, name):
    page.locator("select[name=target]").select_option(label=target)
    page.get_by_label("Model name").fill(name)
    if not page.locator("select[name=model]").is_visible():
        page.get_by_text("Methods", exact=True).click()
    page.locator("select[name=model]").select_option(model)


def texts_in_plots(page):
    page.locator("img.plot").first.wait_for(state="attached")
    page.wait_for_load_state()
    sources = page.locator("img.plot").evaluate_all("images => images.map(image => image.naturalWidth && image.src)")
    return " ".join(
        text for source in sources for text in ElementTree.fromstring(base64.b64decode(source.split(",")[1])).itertext()
    )


def test_a_chinese_table_from_the_printed_link_to_a_prediction(page, site):
    link = site.api.server.wait_for(r"http\S+token=\S+")[0]
    page.goto(link)
    (cookie,) = page.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Lax")
    assert "has been used" in httpx2.get(link, trust_env=False).text

    source, words = clinic(), {"yes": "是", "no": "否", "ill": "气阴两虚", "well": "阴虚热盛"}
    columns = {"住院号": source["record_no"], "年龄": source["age"], "血糖": source["crp"]}
    columns |= {"口渴": list(map(words.get, source["smoker"])), "证型": list(map(words.get, source["outcome"]))}
    dropped = page.evaluate_handle(
        "bytes => { const data = new DataTransfer();"
        "data.items.add(new File([new Uint8Array(bytes)], '糖尿病.csv')); return data }",
        list(as_csv(columns, "gb18030")),
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": dropped})
    expect(page.get_by_role("heading", name="糖尿病")).to_be_visible()
    assert "血糖" in texts_in_plots(page)
    fill_training_form(page, "证型", "auto", "证型模型")
    press(page, "Train")
    expect(page.get_by_role("alert")).to_contain_text("Which class is the event?")
    page.get_by_role("radio", name="气阴两虚").check()
    press(page, "Train")
    page.get_by_role("link", name="See how good it is").click(timeout=300_000)
    unfold(page, "The study's design")
    unfold(page, "Discrimination")
    expect(page.get_by_text("The event is '气阴两虚', as the job stated.")).to_be_visible()
    expect(page.get_by_text("Risk of class 气阴两虚")).to_be_visible()

    page.get_by_role("link", name="Predict for a patient").click()
    page.get_by_role("textbox", name="年龄").fill("85")
    page.get_by_label("口渴").select_option("yes")
    press(page, "Predict")
    expected = site.api.predict("证型模型", {"年龄": 85, "口渴": "是"})["probabilities"]["气阴两虚"]
    expect(page.locator("#result")).to_contain_text(
        re.compile(f"Likeliest class: 气阴两虚.*{expected:.0%}.*imputed: 血糖.*drove", re.S)
    )
    page.get_by_role("textbox", name="年龄").fill("8500")
    press(page, "Predict")
    expect(page.locator("#result")).to_contain_text("No prediction")
    expect(page.locator("#result progress")).to_have_count(0)


def test_markup_stays_text_through_corrections_versions_and_validation(page, site):
    def marked(seed):
        columns = clinic(seed=seed)
        columns[MARKUP] = columns.pop("crp")
        columns["age"][0] = 999
        return columns | {"grade": [f"<b>{outcome}</b>" for outcome in columns["outcome"]]}

    sign_in(page, site.api.key)
    page.set_viewport_size({"width": 768, "height": 1024})
    choose_file(page, b"")
    press(page, "Upload")
    expect(page.get_by_role("alert")).to_have_text("The file is empty.")
    choose_file(page, as_csv(marked(0)))
    press(page, "Upload")
    fill_training_form(page, "outcome", "logistic", "marked")
    assert MARKUP[:20] in texts_in_plots(page)
    page.get_by_label("Values of age that mean missing").fill("999")
    press(page, "Train")
    expect(page.get_by_role("alert")).to_contain_text("can be read off 'grade'")
    page.get_by_label("Use of grade").select_option("exclude")
    press(page, "Train")
    page.get_by_role("link", name="See how good it is").click()
    assert page.evaluate("document.documentElement.scrollWidth") <= 768
    assert ok(site.api.get("/v1/models/marked/versions/1"))["table"]["features"][0]["missing_codes"] == ["999"]

    site.api.upload(as_csv(marked(1)), name="<i>elsewhere</i>")
    unfold(page, "Decisions and subgroups")
    page.get_by_label("Split by").select_option("ward")
    press(page, "Show")
    expect(page.locator("#decisions").get_by_text("ward: ICU")).to_be_visible()
    page.get_by_label("Another labelled table").select_option(label="<i>elsewhere</i> (240 rows)")
    press(page, "Continue")
    press(page, "Validate")
    page.get_by_role("link", name="See the validation").click()
    page.get_by_role("link", name="Full report").click()
    expect(
        page.get_by_role("rowheader", name=MARKUP, exact=True).or_(page.locator("th", has_text=MARKUP)).first
    ).to_be_visible()
    page.go_back()
    press(page, "Recalibrate to it")
    expect(page.get_by_role("heading", name="marked version 2")).to_be_visible()
    page.on("dialog", lambda dialog: dialog.accept())
    for button, version in (("Promote", 2), ("Roll back to version 1", 1)):
        press(page, button)
        expect(page.get_by_role("heading", name=f"marked version {version} serving")).to_be_visible()

    page.get_by_role("link", name="Predict for a patient").click()
    page.get_by_label("age", exact=True).fill("70")
    page.get_by_label(MARKUP).fill("12,5")
    press(page, "Predict")
    expect(page.locator("#result")).to_contain_text(MARKUP)
    choose_file(page, as_csv(marked(2)))
    with page.expect_download() as download:
        press(page, "Score and download")
    assert len(read_scores(download.value.path().read_bytes())) == 240


def test_sites_dates_and_a_validation_table_with_other_names(page, site):
    sign_in(page, site.api.key)
    columns = hospitals()
    columns["age"][:2] = 0, 999
    choose_file(page, as_csv(columns), "hospitals.csv")
    press(page, "Upload")
    fill_training_form(page, "outcome", "logistic", "travels")
    expect(page.get_by_text("centre looks like one.")).to_be_visible()
    page.locator("select[name=site]").select_option(label="centre")
    page.locator("select[name=date]").select_option(label="admitted")
    page.get_by_label("Values of age that mean missing").fill("0,999")
    press(page, "Train")
    expect(page.get_by_role("alert")).to_contain_text("put a semicolon between them")
    page.get_by_label("Values of age that mean missing").fill("0; 999; 777")
    press(page, "Train")
    page.get_by_role("link", name="See how good it is").click()
    expect(page.get_by_text("No cell is '777'")).to_be_visible()
    expect(page.locator(".verdict .caution", has_text="At a new site")).to_contain_text("too low for class ill at west")
    assert "Calibration intercept" in texts_in_plots(page)

    elsewhere = clinic(300, seed=8)
    elsewhere["CRP"] = elsewhere.pop("crp")
    site.api.upload(as_csv(elsewhere), name="capitals")
    page.reload()
    tables = page.get_by_label("Another labelled table")
    expect(tables).to_have_value("")
    expect(tables).not_to_contain_text("hospitals")
    tables.select_option(label="capitals (300 rows)")
    press(page, "Continue")
    press(page, "Validate")
    expect(page.get_by_role("alert")).to_contain_text("'CRP' may be 'crp'")
    page.get_by_label("Use of CRP").select_option(label="as crp")
    press(page, "Validate")
    page.get_by_role("link", name="See the validation").click()
    expect(page.get_by_text("so imputed")).to_have_count(0)
    press(page, "Recalibrate to it")
    expect(page.get_by_text("the figures are of that table's 300 rows")).to_be_visible()
    expect(page.get_by_text("Riley")).to_have_count(0)
    expect(
        page.get_by_label("Another labelled table").locator("option", has_text=re.compile("hospitals|capitals"))
    ).to_have_count(0)


def test_watching_and_cancelling_a_job(page, site):
    sign_in(page, site.api.key)
    press(page, "Try a synthetic cohort")
    fill_training_form(page, "syndrome", "mlp", "endless")
    page.locator("input[name=epochs]").fill("100000")
    press(page, "Train")
    expect(page.get_by_alt_text("Learning curves")).to_be_visible()
    press(page, "Cancel")
    expect(page.get_by_text("The job was cancelled.")).to_be_visible()


def test_an_admin_makes_a_key_whose_role_limits_its_session(page, site):
    sign_in(page, site.api.key)
    page.get_by_role("link", name="Administration").click()
    page.get_by_label("Name").fill("ward screen")
    press(page, "Create a key")
    key = page.locator("#new-key").inner_text()
    press(page, "Sign out admin")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    sign_in(page, key)
    expect(page.locator("input[type=file]")).to_have_count(0)
    assert [page.request.get(path).status for path in ("/admin", "/datasets/any", "/jobs/any")] == [403] * 3
    site.api.delete("/v1/keys/ward screen")
    page.reload()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_a_form_needs_its_token_and_our_own_origin(site):
    with httpx2.Client(base_url=site.api.url, trust_env=False) as browser:
        browser.post("/sign-in", data={"key": site.api.key})
        admin = browser.get("/admin")
        assert "default-src 'none'" in admin.headers["content-security-policy"]
        form = {"name": "from a form", "role": "train", "csrf": re.search(r'name="csrf" value="(\w+)"', admin.text)[1]}
        assert browser.post("/admin", data=form | {"csrf": "guessed"}).status_code == 403
        assert browser.post("/admin", data=form, headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
        assert browser.get("/v1/keys").status_code == 401
        assert "new-key" in browser.post("/admin", data=form, follow_redirects=True).text


def test_the_api_docs_work_offline_and_can_upload(page, site):
    page.goto("/docs")
    press(page, "Authorize")
    page.locator(".modal-ux input").fill(site.api.key)
    page.keyboard.press("Enter")
    press(page, "Close")
    page.locator("#operations-datasets-upload_dataset .opblock-summary-control").click()
    press(page, "Try it out")
    choose_file(page, as_csv(clinic()), "from-docs.csv")
    press(page, "Execute")
    expect(page.locator(".live-responses-table")).to_contain_text('"name": "from-docs"')


def test_an_awkward_export_is_looked_over_read_again_and_predicted_from(page, site):
    columns = syndromes(300)
    columns["weight"][0] = "999 kg"
    sign_in(page, site.api.key)
    choose_file(page, writers.xlsx({"old": writers.rows_of(clinic(40)), "new": writers.rows_of(columns)}), "two.xlsx")
    press(page, "Upload")
    expect(page.locator("#rows")).to_contain_text("R0-00009")
    page.get_by_label("Sheet").select_option("new")
    press(page, "Read again")
    expect(page.locator("#rows")).to_contain_text(columns["bp"][9])
    assert [each["rows"] for each in ok(site.api.get("/v1/datasets"))["items"] if each["name"] == "two"] == [300]

    weight = page.locator("#columns tr", has=page.get_by_label("Unit of weight"))
    expect(weight).to_contain_text("to 999 kg")
    page.get_by_label("Values of weight that mean missing").fill("999")
    press(page, "Show the corrections' effect")
    expect(weight).to_contain_text("to 99 kg")
    fill_training_form(page, "outcome", "logistic", "ticked")
    press(page, "Train")
    page.get_by_role("link", name="See how good it is").click()
    page.get_by_role("link", name="Predict for a patient").click()
    for symptom in ("thirst", "cough"):
        page.get_by_role("checkbox", name=symptom).check()
    page.get_by_label("weight kg").fill("80")
    press(page, "Predict")
    expected = site.api.predict("ticked", {"symptoms": "cough;thirst", "weight": 80})["probabilities"]["ill"]
    expect(page.locator("#result")).to_contain_text(re.compile(f"{expected:.0%}.*symptoms: thirst", re.S))
    expect(page.get_by_role("checkbox", name="thirst")).to_be_checked()
