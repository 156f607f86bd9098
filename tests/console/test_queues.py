"""Picking a queue, finding what is overdue, and stopping machine reviewers."""

from playwright.sync_api import expect

from tests.support.console import UNSURE
from tests.support.server import wait_until


def test_a_reviewer_picks_a_queue_and_an_admin_finds_the_overdue_case(api, add_model, visit):
    model = add_model()
    for name, more in {"Brief": {"queue": "de"}, "Lettre": {"queue": "fr", "due_seconds": 0.01}, "Letter": {}}.items():
        api.predict(model, [UNSURE], context=[{"name": name}], **more)
    wait_until(lambda: api.reviews(overdue=True))

    console = visit("review")
    cards = console.page.locator(".named-queues a")
    expect(cards).to_have_text(["default21 waiting", "de31 waiting", "fr41 waiting 1 overdue"])
    console.check_usable()
    console.press("3")
    console.has_open("Brief")
    expect(console.page.locator(".progress")).to_have_text("1 in the queue0 reviewed")
    assert [review["queue"] for review in api.reviews() if review["reviewer"]] == ["de"]

    console.go(f"quality/{model}")
    expect(console.page.locator(".figure", has_text="In the queue")).to_contain_text("1 overdue")

    console.go("decisions?status=overdue")
    expect(console.page.locator("tbody tr")).to_contain_text(["Lettre"])
    console.page.locator("tbody a").click()
    for text in ("Queuefr", "overdue", "It passed its deadline"):
        console.sees(text)


def test_an_owner_stops_the_machine_reviewers_and_their_cases_go_to_people(api, add_model, visit):
    model = add_model("machine_seconds = 600")
    api.predict(model, [UNSURE])
    assert api.claim(model) == []
    console = visit(f"quality/{model}")
    console.sees("Machine reviewers have each rejected case first, for up to 10")
    console.click("Stop…")
    console.confirm("Stop them")
    console.sees("The machine reviewers are stopped")
    assert len(api.claim(model, wait_seconds=30)) == 1
