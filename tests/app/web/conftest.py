import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.harness.deployment import Deployment
from tests.needs import need

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("site")) as deployment:
        deployment.api = deployment.serve()
        yield deployment


@pytest.fixture(scope="module")
def browser():
    path = need(shutil.which("chromium"), "Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser, site):
    """A page that fails its test on any console error, or any request to another host."""
    expect.set_options(timeout=90_000)
    context, complaints = browser.new_context(base_url=site.api.url, viewport={"width": 1200, "height": 850}), []
    context.set_default_timeout(90_000)
    page = context.new_page()
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on(
        "request",
        lambda request: request.url.startswith((site.api.url, "data:", "blob:")) or complaints.append(request.url),
    )
    yield page
    context.close()
    assert complaints == []
