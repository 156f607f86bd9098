import os
import shutil
from contextlib import closing

import pytest
from playwright.sync_api import sync_playwright

from demur.auth import keys
from demur.db import open_database
from tests.support.console import Console
from tests.support.server import wait_until

# The first is the same engine without the windows around it, and takes far less CPU.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
# These save CPU: each new window would otherwise prepare a hidden address bar and draw through a simulated GPU.
FRUGAL_FLAGS = [
    "--disable-gpu",
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess",
]


@pytest.fixture(scope="session")
def new_database(tmp_path_factory):
    """The console behaves the same with either database, so only SQLite is used."""
    return lambda migrated=False: f"sqlite:///{tmp_path_factory.mktemp('database')}/demur.db"


# Module scope, because Playwright keeps an event loop running in this thread, which would break other tests.
@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("no browser was found (chromium is not on PATH), so the review console is not tested")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FRUGAL_FLAGS)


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


@pytest.fixture(scope="module")
def new_key(server):
    def new_key(name, role, *models, machine=False):
        with closing(open_database(server.database)) as database:
            return database.write(keys.create, name, role, models, (), machine)

    return new_key


@pytest.fixture(scope="module")
def admin(server, new_key):
    """An admin's client. From here on, the module's server needs keys."""
    client = server.client(new_key("admin", "admin"))
    wait_until(lambda: server.api.get("/v1/me").status_code == 401)
    return client


@pytest.fixture(scope="module")
def owner(admin, new_key):
    return new_key("Ola", "owner")


@pytest.fixture(scope="module")
def monitor(admin, new_key):
    return new_key("Mo", "monitor")
