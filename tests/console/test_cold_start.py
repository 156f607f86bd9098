"""From an empty service to a reviewed case, and a class that was missing."""

from playwright.sync_api import expect

from tests.support.console import card


def test_a_model_is_created_reviewed_and_given_another_class(api, visit):
    console = visit("quality")
    page = console.page
    console.allow_failed_requests("422")
    page.get_by_role("link", name="New model").click()
    page.get_by_label("Name").fill("tickets")
    page.get_by_label("Classes").fill("refund\n\nrefund\n")
    page.get_by_label("Feature").fill("body")
    console.click("Add a feature")
    page.keyboard.insert_text("amount")
    page.get_by_label("Type").last.select_option("number")
    console.click("Create the model")
    console.sees('Nothing was created. Classes: "refund" is given 2 times.')
    console.check_usable()
    page.get_by_label("Classes").fill("refund\n<b>other</b>")
    console.click("Create the model")
    console.sees("tickets is served")
    console.check_usable()
    settings = api.read("/v1/models/tickets/settings")["settings"]
    assert (settings["policy"]["max_error_rate"], settings["live"]) == (0.03, True)

    (decision,) = api.predict("tickets", [{"body": "my card is lost", "amount": 12.5}])
    page.get_by_role("link", name="Write guidelines").click()
    page.get_by_label("Name of the new class").fill("lost card")
    console.click("Add…")
    console.confirm("Add the class")
    console.sees("The class is added.")
    console.check_usable()

    console.go("policy/tickets")
    page.get_by_role("spinbutton").fill("1")
    console.check_usable()
    console.click("Put in force…")
    console.confirm("Put in force")
    console.sees("The new policy is served.")
    assert api.read("/v1/models/tickets/settings")["settings"]["policy"] == {"max_error_rate": 0.01}

    console.go("review/tickets")
    console.has_open("my card is lost")
    expect(card(console, "Features")).to_have_text("Featuresamount12.5")
    expect(page.locator(".choices button")).to_have_text(["1refund", "2<b>other</b>", "3lost card"])
    console.press("3")
    console.let_undo_pass()
    console.wait_until(lambda: api.decision(decision)["label"] == "lost card")
