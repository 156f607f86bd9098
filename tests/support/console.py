"""The review console in a real browser, as a person uses it."""

import copy
import re

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

UNDO_MS, SETTLE_MS = 5000, 250
OFFLINE = "ERR_INTERNET_DISCONNECTED"
UNSURE = [0.5, "gold"]

expect.set_options(timeout=30_000)


def send_cases(api, model, names, instance=UNSURE):
    """Queues a case for each name, which is its context. Returns the decisions by name."""
    decisions = api.predict(model, [instance] * len(names), context=[{"name": name} for name in names])
    return dict(zip(names, decisions, strict=True))


def actions(api, decision):
    """The history of a decision without its first entry (the prediction), as (action, actor) pairs."""
    return [(entry["action"], entry["actor"]) for entry in api.decision(decision)["history"][1:]]


def percent(share):
    return f"{share:.2%}" if 0 < share < 0.01 else f"{share:.1%}"


def figure(console, title):
    return console.page.locator(".figure", has=console.page.get_by_text(title, exact=True))


def card(console, title):
    return console.page.locator(".card", has=console.page.get_by_role("heading", name=title, exact=True))


def change_settings(api, model, note=None, **settings):
    path = f"/v1/models/{model}/settings"
    return api.call("PATCH", path, {"revision": api.read(path)["revision"], "settings": settings, "note": note})


def revisions(api, model):
    return api.read(f"/v1/models/{model}/revisions")["revisions"]


def holders(api, model):
    return [review["reviewer"] for review in api.reviews(model=model)]


def open_console(api, model, visit, names):
    """A console with the first of these cases open, and the second loaded."""
    cases = send_cases(api, model, names)
    console = visit(f"review/{model}")
    console.has_open(names[0])
    return console, cases


def withdraw(api, decision):
    api.call("POST", f"/v1/decisions/{decision['id']}/cancel")


class Console:
    """One person's browser. It notes every error that a page logs, and every request to another address."""

    def __init__(self, context, url):
        self.context, self.url = context, url
        self.errors, self.expected_errors = [], None
        self.other_hosts = []  # where the browser may also go
        context.clock.install()  # it runs as usual, but can be put forward
        context.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        context.on("weberror", lambda error: self.errors.append(error.error.stack))
        context.on("request", self._note_request)
        self.page = context.new_page()

    def _note_request(self, request):
        if not request.url.startswith((self.url + "/", "data:", *self.other_hosts)):
            self.errors.append(f"a request to {request.url}")

    def allow_failed_requests(self, cause):
        """The browser logs every failed request, even when the page handles the failure."""
        self.expected_errors = re.compile(f"Failed to load resource: .*({cause})")

    def unexpected_errors(self):
        return [error for error in self.errors if not (self.expected_errors and self.expected_errors.match(error))]

    def go(self, place):
        self.page.goto(f"{self.url}/review#/{place}")

    def sign_in(self, name_or_key):
        expect(self.page.get_by_label(re.compile("Your (name|key)"))).to_be_focused()
        self.page.keyboard.insert_text(name_or_key)
        self.press("Enter")

    def sign_out(self, name):
        self.page.locator("summary", has_text=name).click()
        self.page.get_by_role("button", name="Sign out").click()

    def another_tab(self):
        """The same browser, seen through a new tab."""
        other = copy.copy(self)
        other.page = self.context.new_page()
        return other

    def press(self, *keys):
        if keys[0] in ("m", "n", "?", "/"):  # Right after another shortcut, these would count as a word being typed.
            self.context.clock.fast_forward(500)
        for key in keys:
            self.page.keyboard.press(key)

    def sees(self, text):
        expect(self.page.locator("body")).to_contain_text(text)

    @property
    def dialog(self):
        return self.page.get_by_role("dialog")

    def click(self, button):
        self.page.get_by_role("button", name=button).click()

    def confirm(self, action, note=""):
        """Answers the dialog of a change."""
        if note:
            self.dialog.get_by_label("Note").fill(note)
        self.dialog.get_by_role("button", name=action, exact=True).click()

    @property
    def case(self):
        """The open case, once it accepts key presses."""
        return self.page.locator('[aria-busy="false"] > article')

    def has_open(self, text):
        expect(self.page.locator("article")).to_contain_text(text)
        if not self.case.count():
            self.context.clock.fast_forward(SETTLE_MS)
        expect(self.case).to_contain_text(text)

    def decide(self, text, key):
        self.has_open(text)
        self.press(key)

    def let_undo_pass(self):
        self.context.clock.fast_forward(UNDO_MS)

    def wait_until(self, condition):
        """Unlike a plain sleep, this lets the page's events and intercepted requests be handled meanwhile."""
        for _ in range(600):
            if value := condition():
                return value
            self.page.wait_for_timeout(50)
        raise AssertionError("the condition did not become true in time")

    def check_usable(self):
        """Asserts that axe finds no accessibility problem, and that nothing is wider than the window."""
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(Axe().axe_script)
        found = self.page.evaluate("axe.run({resultTypes: ['violations']}).then((results) => results.violations)")
        assert [(one["id"], one["impact"], [node["html"] for node in one["nodes"]][:3]) for one in found] == []
        assert self.page.evaluate("document.documentElement.scrollWidth") <= self.page.viewport_size["width"]
