"""The console's main paths in Firefox. Playwright drives only its own build of Firefox, so this uses Selenium.

Each page is saved in build/firefox, to be looked at.
"""

from contextlib import closing
from functools import partial

import pytest
from selenium.common import NoSuchElementException, StaleElementReferenceException
from selenium.webdriver import ActionChains, Firefox, FirefoxOptions, FirefoxService, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from demur.auth import keys
from demur.client import Client
from demur.db import open_database
from tests.support.bundles import write_claims
from tests.support.console import UNSURE, revisions, send_cases
from tests.support.images import encoded, quarters
from tests.support.learning import Learning, write_imported
from tests.support.photos import write_red_or_blue
from tests.support.prometheus import ROOT
from tests.support.server import wait_until

PICTURES = ROOT / "build" / "firefox"
MARKUP = '<img src=x onerror="document.title=1"><b>'
ARABIC = "لم تصل بطاقتي الجديدة بعد!"
OFFLINE = {
    "app.normandy.enabled": False,
    "app.update.auto": False,
    "app.update.disabledForTesting": True,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,  # Whatever else Firefox would call, it cannot look up.
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.unified": False,
}
# Headless, it has no pointer, and would get the console for a touch screen. 6 is a fine pointer that can hover.
WITH_A_MOUSE = {"ui.primaryPointerCapabilities": 6, "ui.allPointerCapabilities": 6}


class Console:
    def __init__(self, driver, url):
        self.driver, self.url, self.errors = driver, url, []
        driver.script.add_javascript_error_handler(lambda error: self.errors.append(error.text))
        driver.script.add_console_message_handler(lambda log: log.level == "error" and self.errors.append(log.text))

    def until(self, condition, what):
        passing = (NoSuchElementException, StaleElementReferenceException)
        return WebDriverWait(self.driver, 30, 0.1, passing).until(lambda _: condition(), f"waited for {what}")

    def find(self, selector, text=""):
        """Waits for an element that is shown and enabled, and has this text or label."""

        def matching():
            for each in self.driver.find_elements(By.CSS_SELECTOR, selector):
                named = text in each.text or text in (each.get_dom_attribute("aria-label") or "")
                if named and each.is_displayed() and each.is_enabled():
                    return each
            return None

        return self.until(matching, f"{selector} with {text!r}")

    def go(self, place):
        self.driver.get(f"{self.url}/review#/{place}")

    def press(self, *pressed):
        ActionChains(self.driver).send_keys(*pressed).perform()

    def click(self, button, within="main"):
        self.find(f"{within} button", button).click()

    def has_open(self, text):
        """The case, once it accepts key presses."""
        return self.find('[aria-busy="false"] > article', text)

    def loaded(self, selector, width):
        self.until(lambda: self.find(selector).get_property("naturalWidth") == width, f"an image {width} wide")
        return self.find(selector)

    def save(self, name):
        """Also asserts that nothing is wider than the window."""
        PICTURES.mkdir(parents=True, exist_ok=True)
        if self.driver.find_elements(By.CSS_SELECTOR, "dialog[open]"):  # It covers only the window.
            self.driver.save_screenshot(PICTURES / f"{name}.png")
        else:
            self.driver.save_full_page_screenshot(str(PICTURES / f"{name}.png"))
        page = self.driver.find_element(By.TAG_NAME, "html")
        assert page.get_property("scrollWidth") <= page.get_property("clientWidth")


@pytest.fixture(scope="module")
def new_database(tmp_path_factory):
    return lambda migrated=False: f"sqlite:///{tmp_path_factory.mktemp('database')}/demur.db"


@pytest.fixture(scope="module")
def key(server):
    with closing(open_database(server.database)) as database:
        made = database.write(keys.create, "admin", "admin")
    wait_until(lambda: server.api.get("/v1/me").status_code == 401)
    return made


@pytest.fixture
def api(server, key):
    return server.client(key)


@pytest.fixture(scope="module")
def signed_in(needed, server, key):
    options = FirefoxOptions()
    options.binary_location, options.enable_bidi = needed("firefox-esr"), True
    options.add_argument("--headless")
    for name, value in (OFFLINE | WITH_A_MOUSE).items():
        options.set_preference(name, value)
    with Firefox(options, FirefoxService(needed("geckodriver"))) as driver:  # Given both, Selenium downloads nothing.
        driver.set_window_size(1280, 900)
        console = Console(driver, server.url)
        console.go("")
        console.find("#credential:focus")
        console.save("sign-in")
        console.press(key, Keys.ENTER)
        console.find("summary", "admin")
        yield console


@pytest.fixture
def console(signed_in):
    yield signed_in
    signed_in.save("last")  # It shows where a failed test stopped.
    errors, signed_in.errors = signed_in.errors, []
    assert errors == []


def test_a_queue_is_cleared_from_the_keyboard(api, add_model, console):
    model = add_model()
    cases = send_cases(api, model, ["first", "second", "third"])
    console.go(f"review/{model}")
    console.has_open("first")
    console.press("1")
    console.has_open("second")
    console.press("u")
    console.has_open("first")
    console.press("2")
    console.has_open("second")
    console.save("review")
    ActionChains(console.driver).pause(0.5).send_keys("n").perform()  # Sooner, it would count as a word being typed.
    console.press("1 receipt / unused", Keys.ESCAPE, "1")
    console.has_open("third")
    console.press("e")
    console.find("main", "Nothing waits for you")

    first, second = (api.decision(cases[name], wait=30) for name in ("first", "second"))
    assert (first["label"], second["label"]) == ("good", "bad")
    assert [entry["note"] for entry in second["history"] if entry["note"]] == ["1 receipt / unused"]
    escalated = wait_until(lambda: api.reviews(model=model, status="escalated"))
    assert [review["id"] for review in escalated] == [cases["third"]["id"]]


def test_a_text_stays_text_and_an_image_stands_upright_and_zooms(api, add_model, console):
    model = add_model(write=partial(write_red_or_blue, with_text=True))
    sideways = encoded(quarters(1500, 1000).rotate(90, expand=True), "JPEG", orientation=6)
    text = f"{MARKUP}\n{ARABIC}\n" + "a word " * 1000 + "in the middle " + "😀 words " * 1000 + "the very end"
    (decision,) = api.predict(model, [[sideways, text]], policy={"cost": 0})
    console.go(f"review/{model}")
    shown = console.has_open("the very end").text
    assert (MARKUP in shown, ARABIC in shown, "in the middle" in shown) == (True, True, False)
    photo = console.loaded("article img[alt=photo]", 1280)
    assert photo.rect["width"] == pytest.approx(1.5 * photo.rect["height"], rel=0.01)
    console.save("text-and-image")

    photo.click()
    large = console.loaded("dialog img", 1500)
    fitting = large.rect["width"]
    beside_the_scrollbar = console.find("html").get_property("clientWidth")
    assert console.find("dialog").rect["width"] == beside_the_scrollbar
    console.click("Zoom in", "dialog")
    console.press("+", "+", "-")
    assert large.rect["width"] == pytest.approx(2.25 * fitting, abs=1)
    console.save("zoom")
    console.press("0")
    ActionChains(console.driver).scroll_from_origin(ScrollOrigin.from_element(large), 0, -200).perform()
    console.until(lambda: large.rect["width"] > 1.2 * fitting, "the wheel to zoom")
    console.press("2", Keys.ESCAPE)  # "2" would be a verdict, if the viewer were not open.
    console.click("characters in between")
    console.has_open("in the middle")
    console.press("1")
    assert api.decision(decision, wait=30)["label"] == "red"


def test_quality_and_learning_show_what_the_learner_made_and_its_version_is_promoted(server, api, add_model, console):
    settings = 'audits_per_day = 100000\n[learning]\nevery_labels = 100\npromote = "ask"'
    model = Learning(server, add_model(settings, 1, write_imported))
    model.api = api
    model.traffic(120, good_from=3)
    model.learn()
    model.trial(90, good_from=3)
    model.learn()

    console.go(f"quality/{model.model}")
    error_rate = api.read(f"/v1/models/{model.model}/quality")["audited_error_rate"]["estimate"]
    console.find(".figure", f"{error_rate:.1%}")
    console.save("quality")
    console.find("a", "See what it has learnt").click()
    console.find(".card", "Recalibrated on 120 labelled decisions")
    console.click("Promote version 2…")
    console.click("Promote", "dialog")
    console.find("main", "Version 2 is served.")
    console.save("learning")
    assert model.settings()["version"] == 2


def test_a_policy_is_tried_and_put_in_force(api, add_model, console):
    model = add_model()
    assert api.predict(model, [[2, "gold"]])[0]["outcome"] == "accepted"  # Its probability is 0.88.
    console.go(f"policy/{model}")
    cost = console.find(".slider-field input[type=number]")
    cost.send_keys(Keys.CONTROL, "a")
    console.press("0.05")
    assert cost.get_property("value") == "0.05"
    console.click("Put in force…")
    console.find("dialog", "Cost of a review 0.05")
    console.save("policy-dialog")
    console.click("Put in force", "dialog")
    console.find(":focus", "The new policy is served.")
    console.save("policy")
    assert revisions(api, model)[0]["changes"] == {"policy": {"cost": 0.05}}
    assert api.predict(model, [[2, "gold"]])[0]["outcome"] == "rejected"


def test_a_pushed_version_is_promoted_and_rolled_back(server, key, api, add_model, console, tmp_path):
    model = add_model()
    with Client(server.url, key=key) as client:
        client.push(model, tmp_path / "built" / str(write_claims(tmp_path / "built", slope=2)), note=MARKUP)
    console.go(f"versions/{model}")
    console.find(".version-list", MARKUP)
    for action, version in (("Promote", 2), ("Roll back", 1)):
        console.click(f"{action}: version {version}")
        console.click(action, "dialog")
        console.find("main", f"Version {version} is served.")
        assert api.decision(api.predict(model, [UNSURE])[0])["version"] == version
    console.save("versions")


def test_a_decision_is_listed_and_found_by_its_reference(api, add_model, console):
    model = add_model()
    api.predict(model, [[9, "gold"], UNSURE], references=["A-17", "B-4"], context=["the sure one", "the doubtful one"])
    console.go(f"decisions?model={model}")
    console.find("a", "All decisions").click()
    console.find("tbody .reference", "A-17")
    console.save("decisions")
    console.find("main input", "A decision").send_keys("B-4", Keys.ENTER)
    console.find("main", "the doubtful one")
    console.find("h1", "Case ")
    console.save("decision")
