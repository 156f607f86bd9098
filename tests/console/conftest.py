import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.support.console import Console

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
# Each new window would otherwise prepare an address bar that nobody sees, and draw through a simulated GPU.
SPARING = ["--disable-gpu", "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess"]


@pytest.fixture(scope="session")
def new_database(tmp_path_factory):
    """The page cannot tell the stores apart, so one will do."""
    return lambda: f"sqlite:///{tmp_path_factory.mktemp('database')}/demur.db"


# Not for the session: Playwright keeps an event loop running in this thread, which other tests could not live with.
@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("no browser was found (chromium is not on PATH), so the review console is not tested")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=SPARING)


@pytest.fixture
def visit(browser, request):
    """Opens the console at a place and signs in. The test fails if any page logs an error that it did not allow."""
    consoles = []

    def visit(place, who="r1", url=None, **options):
        url = url or request.getfixturevalue("server").url
        consoles.append(console := Console(browser.new_context(reduced_motion="reduce", **options), url))
        if place is not None:
            console.go(place)
            console.sign_in(who)
        return console

    yield visit
    for console in consoles:
        console.context.close()
    assert [error for console in consoles for error in console.unexpected_errors()] == []
