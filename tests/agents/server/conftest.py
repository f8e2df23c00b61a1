"""For the page's tests: a real server, and visitors in a real browser."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.agents.server.browsing import DESKTOP, FRIENDS_HOST, Visitor
from tests.agents.server.serving import PATIENCE, connect, serving
from tests.agents.server.studied import fill_runs_folder

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
LAUNCHES = {
    "chromium": {
        "executable_path": CHROMIUM,
        "args": [f"--host-resolver-rules=MAP {FRIENDS_HOST} 127.0.0.1", "--no-proxy-server"],
    },
    "firefox": {
        "channel": "moz-firefox",  # Mozilla's own build, driven by WebDriver BiDi.
        "executable_path": shutil.which("firefox"),
        "firefox_user_prefs": {"network.dns.localDomains": FRIENDS_HOST, "network.proxy.type": 0},
    },
}
BROWSER = os.environ.get("HEXENV_BROWSER", "chromium")


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return fill_runs_folder(tmp_path_factory.mktemp("runs"))


@pytest.fixture(scope="module")
def url(tmp_path_factory, runs):
    with serving(tmp_path_factory.mktemp("data"), runs=runs, hosts=[FRIENDS_HOST]) as url:
        yield url


@pytest.fixture(scope="module")
def client(url):
    with connect(url) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    launch = LAUNCHES[BROWSER]
    assert launch["executable_path"], f"these tests need {BROWSER} on PATH: see docs/browser.md"
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        yield playwright[BROWSER].launch(**launch)


@pytest.fixture
def visitor(browser, url):
    """Makes visitors, and fails the test if any of their pages had a fault."""
    visitors = []

    def make(device=DESKTOP, at=url):
        visitors.append(Visitor(browser.new_context(**device), at))
        visitors[-1].page.context.set_default_timeout(1000 * PATIENCE)
        return visitors[-1]

    yield make
    for each in visitors:
        each.page.context.close()
    assert [fault for each in visitors for fault in each.faults] == []
