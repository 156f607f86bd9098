"""An owner changes the policy and works the emergency switch, and everyone who monitors the model sees it."""

import re

from playwright.sync_api import expect

from tests.support.console import UNSURE, card, change_settings, revisions
from tests.support.server import wait_until

SURE, LIKELY = [9, "gold"], [2, "gold"]  # The second has the probability 0.88.
MARKUP = "<img src=x onerror=alert(1)> **why** é"
PHONE = {"width": 390, "height": 720}
WATCH_MS = 5000


def test_an_owner_compares_a_trial_puts_it_in_force_by_keyboard_and_sees_it_served(admin, owner, add_model, visit):
    model = add_model()
    assert admin.predict(model, [LIKELY] * 200)[0]["outcome"] == "accepted"
    console = visit(f"policy/{model}", owner, viewport=PHONE, color_scheme="dark")
    page, put = console.page, console.page.get_by_role("button", name="Put in force…")
    expect(put).to_be_disabled()
    expect(page.locator("code.line")).to_have_count(0)

    page.get_by_role("spinbutton").fill("0.05")
    expect(put).to_be_enabled()
    console.press("Tab", "Tab", "Enter")
    rates = [admin.call("POST", f"/v1/models/{model}/preview", {"cost": c})["expected"] for c in (0.2, 0.05)]
    for title, cells in [
        ("Policy", ["Cost of a review 0.2", "Cost of a review 0.05"]),
        ("Reject rate", [f"{one['reject_rate'] + 1e-9:.1%}" for one in rates]),
        ("Reviews a day", [f"about {int(200 * one['review_rate'] + 0.5)}" for one in rates]),
    ]:
        expect(console.dialog.get_by_role("row", name=title).get_by_role("cell")).to_have_text([title, *cells])
    console.check_usable()
    console.press("Tab", "Tab")
    page.keyboard.insert_text(MARKUP)
    console.press("Escape")
    expect(put).to_be_focused()
    assert len(revisions(admin, model)) == 1

    console.press("Enter")
    expect(console.dialog.get_by_label("Note")).to_have_value(MARKUP)
    expect(console.dialog).to_contain_text("Reviews a day")
    console.press("Tab", "Tab", "Tab", "Tab", "Enter")
    expect(page.locator(":focus")).to_have_text("The new policy is served. This is revision 2.")
    expect(card(console, "Change the policy")).to_contain_text("In forceCost of a review 0.05")
    expect(put).to_be_disabled()
    assert admin.predict(model, [LIKELY])[0]["reason"] == "policy"
    newest = revisions(admin, model)[0]
    assert (newest["by"], newest["note"], newest["changes"]) == ("Ola", MARKUP, {"policy": {"cost": 0.05}})


def test_a_change_made_meanwhile_is_shown_and_the_trial_and_the_note_are_kept(admin, owner, add_model, visit):
    model = add_model()
    console = visit(f"policy/{model}?max_reject_rate=0.1", owner)
    console.allow_failed_requests("409")
    console.click("Put in force…")
    expect(console.dialog).to_contain_text("Cost of a review 0.2")
    change_settings(admin, model, MARKUP, policy={"max_error_rate": 0.03})
    change_settings(admin, model, audit_rate=0.5)
    console.confirm("Put in force", "the team has grown")

    told = console.dialog.get_by_role("alert")
    expect(told).to_contain_text(f"Policy: Error bound 3%, in place of the default{MARKUP}Revision 2 · admin")
    expect(told).to_contain_text("audit_rate: 0.5, in place of 0")
    expect(console.dialog.get_by_role("row", name="Policy")).to_have_text("PolicyError bound 3%Review budget 10%")
    assert len(revisions(admin, model)) == 3
    console.check_usable()
    console.confirm("Put in force anyway")
    console.sees("The new policy is served. This is revision 4.")
    newest = revisions(admin, model)[0]
    assert (newest["note"], newest["changes"]) == ("the team has grown", {"policy": {"max_reject_rate": 0.1}})


def test_the_emergency_switch_works_whatever_else_changed_and_shows_on_every_page(
    admin, owner, new_key, add_model, visit
):
    model, other = add_model(), add_model()
    (case,) = admin.predict(model, [UNSURE])
    console = visit(f"versions/{model}", owner)
    console.allow_failed_requests("409")
    console.click("Review everything…")
    change_settings(admin, model, managed_by="file")
    console.confirm("Review everything", "bad input upstream")
    expect(card(console, "Emergency switch")).to_contain_text(re.compile("bad input upstreamTurned on · Ola"))
    assert admin.predict(model, [SURE])[0]["reason"] == "review_everything"
    expect(console.page.get_by_role("button", name="Restore")).to_have_count(0)

    lead = visit(f"quality/{model}", new_key("lead", "admin"), viewport=PHONE)
    banner = lead.page.get_by_role("link", name="The emergency switch is on.")
    pages = [f"{section}/{model}" for section in ("quality", "policy", "versions", "review")]
    for place in [*pages, f"decisions?model={model}", f"decisions/{case['id']}"]:
        lead.go(f"quality/{other}")
        expect(banner).to_have_count(0)
        lead.go(place)
        expect(banner).to_be_in_viewport(ratio=1)
    lead.sees("History")
    lead.page.mouse.wheel(0, 2000)
    lead.wait_until(lambda: lead.page.evaluate("scrollY"))
    expect(banner).to_be_in_viewport(ratio=1)
    lead.check_usable()

    console.click("Turn it off…")
    console.confirm("Turn it off")
    console.sees("The emergency switch is off.")
    assert admin.predict(model, [SURE])[0]["outcome"] == "accepted"
    lead.wait_until(lambda: lead.context.clock.fast_forward(WATCH_MS) or not banner.count())


def test_a_monitor_reads_it_all_and_a_reviewer_sees_none_of_it(admin, monitor, new_key, add_model, visit):
    model = add_model()
    change_settings(admin, model, MARKUP, review_everything=True)
    console = visit(f"versions/{model}", monitor)
    for text in ("The emergency switch is on", "Your key can only read", "Version 1", MARKUP):
        console.sees(text)
    expect(console.page.get_by_role("main").get_by_role("button")).to_have_count(0)
    console.go(f"policy/{model}?cost=0.1")
    expect(card(console, "For serving.toml")).to_contain_text("policy = { cost = 0.1 }Your key can only read")
    expect(console.page.get_by_role("button", name="Put in force")).to_have_count(0)

    reviewer = visit(f"versions/{model}", new_key("Rae", "reviewer", model))
    expect(reviewer.page).to_have_url(re.compile(f"#/review/{model}$"))
    reviewer.sees("Nothing waits for you")
    expect(reviewer.page.locator("body")).not_to_contain_text(re.compile("emergency|Versions"))


def test_qualitys_charts_mark_each_change_and_tell_it_on_hover_and_on_focus(admin, monitor, add_model, visit):
    model = add_model()
    admin.predict(model, [SURE, UNSURE])
    change_settings(admin, model, MARKUP, policy={"cost": 0.1})
    console = visit(f"quality/{model}", monitor)
    rates, tip = card(console, "Reject rate"), console.page.get_by_role("tooltip")
    marker = rates.get_by_role("button", name="2 changes, revisions 1 to 2")
    expect(rates.locator("line.revision")).to_have_count(2)
    expect(tip).to_have_count(0)
    marker.hover()
    expect(tip).to_contain_text(f"Policy: Cost of a review 0.1, in place of the default{MARKUP}")
    console.page.mouse.move(0, 0)
    expect(tip).to_have_count(0)
    marker.focus()
    expect(tip).to_contain_text("Revision 2 · admin")
    console.check_usable()
    console.press("Escape")
    expect(tip).to_have_count(0)


def test_an_owner_is_warned_of_a_machine_whose_error_rate_is_above_its_target(
    server, admin, owner, new_key, add_model, visit
):
    model = add_model("machine_seconds = 600\nmachine_audit_rate = 1")
    machine = server.client(new_key("bot", "reviewer", machine=True))
    wait_until(lambda: machine.get("/v1/me").status_code == 200)
    admin.predict(model, [[0.5, "gold"]] * 10)
    for reviewer, labels in ((machine, ["good"] * 10), (admin, ["good", "bad"] * 5)):  # simulated verdicts
        for case, label in zip(reviewer.claim(model, limit=10), labels, strict=True):
            reviewer.act(case, "resolve", label=label)
    console = visit(f"quality/{model}", owner)
    console.sees("error rate is above its target of 10")
    expect(console.page.locator(".reviewers tr", has_text="bot")).to_contain_text("Above target")

    # The interval of 5 errors in 10 begins at 18.7%.
    settings = f"/v1/models/{model}/settings"
    change = {"revision": admin.read(settings)["revision"], "settings": {"targets": {"max_machine_error_rate": 0.2}}}
    admin.call("PATCH", settings, change)
    wait_until(lambda: admin.read(f"/v1/models/{model}/quality")["exceeded"] == [])
