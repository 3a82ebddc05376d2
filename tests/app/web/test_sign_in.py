"""Signing in through a real provider, in a real browser."""

import os
import sys

import httpx2
import pytest
from playwright.sync_api import expect

from tests.app.web.test_pages import press
from tests.harness import provider
from tests.harness.api import ok
from tests.harness.deployment import Deployment, Process
from tests.synthetic import as_csv, clinic


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("provided")
    with Deployment(folder) as deployment:
        running = Process([sys.executable, "-P", provider.__file__], os.environ, folder / "provider.log", folder)
        deployment.processes.append(running)
        deployment.issuer = running.wait_for(r"providing at (\S+)")[1]
        deployment.api = deployment.serve(
            oidc_issuer=deployment.issuer, oidc_client_id="maxminus", oidc_client_secret="shared"
        )
        ok(deployment.api.post("/v1/grants", json={"group": "analysts", "role": "train"}), 201)
        yield deployment


@pytest.fixture
def arrive(browser, site):
    """Opens a page as someone new, who is sent to the provider and back."""
    pages = []

    def as_user(subject, path="/", **claims):
        httpx2.put(f"{site.issuer}/users/{subject}", json=claims, trust_env=False).raise_for_status()
        pages.append(page := browser.new_page(base_url=site.api.url))
        page.route(lambda url: not url.startswith("http://127.0.0.1"), lambda route: route.abort())  # Its stylesheet.
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(path)
        page.get_by_role("link", name="Sign in with your organisation").click()
        page.get_by_placeholder("sub").fill(subject)
        press(page, "Authorize")
        page.wait_for_url(f"{site.api.url}/**")
        return page

    expect.set_options(timeout=90_000)
    yield as_user
    for page in pages:
        page.close()


@pytest.mark.parametrize("fault", provider.FAULTS)
def test_a_wrong_token_is_refused(arrive, site, fault):
    page = arrive(fault, groups=["analysts"])
    expect(page.get_by_role("alert")).to_contain_text("The provider's token was refused")
    assert page.context.cookies(site.api.url) == []
    assert fault not in site.api.get("/v1/people").text


def test_an_answer_that_another_browser_asked_for_is_refused(site):
    with httpx2.Client(trust_env=False) as first:
        there = first.get(f"{site.api.url}/sign-in/provider").headers["location"]
        back = first.post(there, data={"sub": "anyone"}).headers["location"]
    assert "not begun in this browser" in httpx2.get(back, trust_env=False).text


def test_nobody_has_access_until_it_is_given_and_it_ends_at_once(arrive, site):
    api, person = site.api, "nurse@example.org"
    expect(arrive("nurse", email=person).get_by_role("alert")).to_contain_text("has no role in any project")
    ok(api.post("/v1/projects", json={"name": "renal"}), 201)
    grant = ok(api.post("/v1/grants", json={"person": person, "role": "predict", "project": "renal"}), 201)
    page = arrive("nurse", email=person)
    expect(page.get_by_role("button", name=f"Sign out {person}")).to_be_visible()
    assert page.goto("/admin").status == 403
    assert ok(api.get("/v1/audit?action=sign_in", headers={"X-Project": "renal"}))["items"][0]["actor"] == person

    expect(arrive("namesake", email=person).get_by_role("alert")).to_contain_text(f"{person} (2) has no role")
    assert api.delete(f"/v1/grants/{grant['id']}").status_code == 204
    page.goto("/")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_a_second_person_approves_a_promotion(arrive, site):
    api = site.api
    for _ in range(2):
        api.train(as_csv(clinic()), "signed")
    ok(api.put("/v1/models/signed/settings", json={"needs_approval": True}))
    first, second = (
        arrive(name, "/models/signed", email=f"{name}@example.org", groups=["analysts"]) for name in ("first", "second")
    )
    first.get_by_label("Why version 2 should serve").fill("Newer")
    press(first, "Promote")
    expect(first.get_by_role("heading", name="Version 2 waits for approval")).to_be_visible()
    expect(first.get_by_role("button", name="Approve")).to_have_count(0)
    second.reload()
    expect(second.locator("#approval")).to_contain_text("Version 1, serving")
    press(second, "Approve")
    expect(
        second.get_by_text("first@example.org promoted version 2, approved by second@example.org: Newer")
    ).to_be_visible()
