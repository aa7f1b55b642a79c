import os
import shutil
import subprocess
import sys

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.web.analysis import Analysis

expect.set_options(timeout=20_000)


@pytest.fixture(scope="package")
def scratch(tmp_path_factory):
    """Where the server puts its temporary files."""
    return tmp_path_factory.mktemp("scratch")


@pytest.fixture(scope="package")
def address(scratch):
    """The real command, on a free port."""
    line = [sys.executable, "-m", "coarsefit", "serve", "--port", "0", "--no-browser"]
    environment = {**os.environ, "TMPDIR": str(scratch)}
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, env=environment) as server:
        yield server.stdout.readline().split()[3]
        server.terminate()


@pytest.fixture
def client(address):
    with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture(scope="package")
def browser():
    """Chromium; or the Firefox whose path is in TEST_FIREFOX, driven through WebDriver BiDi."""
    firefox = os.environ.get("TEST_FIREFOX")
    chromium = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if not (firefox or chromium):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        if firefox:
            browser = playwright.firefox.launch(channel="moz-firefox", executable_path=firefox)
        else:
            browser = playwright.chromium.launch(executable_path=chromium)
        with browser:
            yield browser


@pytest.fixture
def visit(browser, address):
    """Open a page. The test fails if its script does, or if it asks for anything from elsewhere."""
    contexts, faults = [], []

    def visit(path, **device):
        contexts.append(browser.new_context(**device))
        page = contexts[-1].new_page()
        for event in ("pageerror", "dialog"):
            page.on(event, lambda fault: faults.append(fault))
        page.on(
            "request",
            lambda r: r.url.startswith((address, "data:", "blob:")) or faults.append(r.url),
        )
        page.goto(address + path)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def app(visit):
    return Analysis(visit("analyze"))
