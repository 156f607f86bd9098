"""Quality, the policy explorer and decisions."""

import json
import re
import tomllib
from functools import partial
from itertools import count

import pytest
from playwright.sync_api import expect

from tests.support.bundles import write_claims
from tests.support.console import UNSURE, card, figure, percent, send_cases
from tests.support.content import write_tickets
from tests.support.server import wait_until

SURE = [9, "gold"]
AWKWARD = 'say "no" \\ é.\x7f'


def judge(api, model):
    """For a model that audits everything: 40 decisions, of which 10 rejected, and 3 of the 30 audits find an error."""
    api.predict(model, [SURE] * 30, context=["wrong"] * 3 + ["right"] * 27)
    api.predict(model, [UNSURE] * 10)
    for review in api.claim(model, "r1", limit=40):
        if review["context"]:
            api.act(review, "resolve", label="bad" if review["context"] == "wrong" else "good")


def test_quality_shows_rates_with_their_intervals_the_queue_and_the_reviewers(api, add_model, visit):
    model = add_model("[targets]\nmax_error_rate = 0.001", audit_rate=1)
    judge(api, model)
    audited = api.read(f"/v1/models/{model}/quality")["audited_error_rate"]
    console = visit(f"quality/{model}")
    expect(figure(console, "Reject rate")).to_contain_text("25.0%")
    interval = f"{percent(audited['lower'])} to {percent(audited['upper'])}"
    expect(figure(console, "Audited error rate")).to_contain_text(f"10.0%{interval}, from 30 audits")
    expect(figure(console, "In the queue")).to_contain_text(re.compile(r"10The oldest for \d+\ss"))
    expect(card(console, "Reviewers").get_by_role("cell")).to_have_text(["r1", "30", "<1 s", *"––––", "0"])
    console.sees("The error rate is above its target of 0.10%")

    chart = console.page.get_by_role("group", name="Reject rate over time")
    chart.focus()
    console.press("ArrowLeft")
    if "No decisions" in chart.inner_text():  # a new period has begun since
        console.press("ArrowLeft")
    expect(chart.get_by_role("status")).to_contain_text(re.compile(r"% of \d+ decisions"))


def test_quality_names_a_feature_that_drifts_and_shows_no_unknown_value_as_zero(api, add_model, visit):
    def write(folder):
        write_claims(folder)
        manifest = json.loads((path := folder / "1" / "manifest.json").read_text())
        manifest["features"][0]["histogram"]["counts"] = [500, 500]
        path.write_text(json.dumps(manifest))

    model = add_model(write=write)
    console = visit(f"quality/{model}")
    console.sees("No decision was made in this period")
    expect(console.page.locator(".figure .value")).to_have_text(["0", "–", "–", "0"])

    api.predict(model, [SURE] * 500)
    # The service caches its answers, so each request asks for a different window.
    windows = count(4000)
    console.wait_until(lambda: api.read(f"/v1/models/{model}/quality", window=next(windows))["drift"]["moved"])
    console.page.get_by_role("link", name="1 hour").click()
    expect(card(console, "Drift")).to_contain_text("Drifting")
    expect(card(console, "Drift").get_by_role("row", name="amount")).to_contain_text(re.compile("moved.*50.0%"))


def test_quality_says_what_to_do_about_unfamiliar_texts_and_leads_to_them(api, add_model, visit):
    model = add_model(write=write_tickets)
    api.predict(model, [f"parcel {i} is late" for i in range(100)])
    windows = count(4000)
    wait_until(lambda: api.read(f"/v1/models/{model}/quality", window=next(windows))["drift"]["moved"])
    console = visit(f"quality/{model}")
    expect(card(console, "Drift")).to_contain_text("body: More of them are unlike the training data.")
    console.page.get_by_role("link", name="See the novel inputs").click()
    expect(console.page.get_by_label("Rejected because")).to_have_value("novel_input")


def test_the_explorer_shows_what_preview_gives_and_a_line_that_serving_toml_takes(server, api, add_model, visit):
    model = add_model('managed_by = "file"', write=partial(write_claims, classes=(AWKWARD, "good")), audit_rate=0.1)
    console = visit(f"policy/{model}", permissions=["clipboard-read", "clipboard-write"])
    page = console.page

    def shown_policy():
        policy = tomllib.loads(page.locator("code.line").text_content())["policy"]
        expected = api.call("POST", f"/v1/models/{model}/preview", policy)["expected"]
        for title, name in (("Review load, with audits", "review_rate"), ("Error rate", "error_rate")):
            expect(figure(console, title).locator(".value > span")).to_have_text(percent(expected[name]))
        return policy

    assert shown_policy() == {"cost": 0.2}
    console.sees("its settings change only in its serving.toml")
    place = page.locator("circle.tried").get_attribute("cx")
    page.get_by_role("slider").focus()
    console.press("PageDown")
    assert shown_policy() == {"cost": 0.1}
    expect(page.locator("circle.tried")).not_to_have_attribute("cx", place)

    page.get_by_label("Review budget").check()
    page.locator(".chart").click(position={"x": 400, "y": 100})
    budget = shown_policy()["max_reject_rate"]
    expect(page.locator(".tip")).to_contain_text(f"{percent(1 - budget)} accepted")

    console.allow_failed_requests("422")
    page.get_by_label("Error bound").check()
    page.get_by_label("in percent").fill("0.1")
    page.get_by_label("The bound holds").select_option("0.95")
    expect(page.locator(".notice.bad")).to_contain_text("certif")
    expect(page.locator(".notice.bad")).not_to_contain_text("policy.guarantee")  # the message starts with its field
    expect(page.get_by_role("button", name="Copy")).to_be_disabled()

    page.get_by_label("Budget per class").check()
    page.get_by_label("good, in percent").fill("25")
    wanted = {"max_class_reject_rates": {AWKWARD: 0.1, "good": 0.25}}
    assert shown_policy() == wanted
    page.get_by_role("button", name="Copy").click()
    console.sees("Copied")
    (server.models / model / "serving.toml").write_text(page.evaluate("navigator.clipboard.readText()"))
    console.wait_until(lambda: api.read(f"/v1/models/{model}")["policy"] == wanted)


def test_an_admin_settles_an_escalated_case_and_corrects_a_decision_found_by_its_id(api, add_model, visit):
    model = add_model()
    escalated = send_cases(api, model, ["a hard one"])["a hard one"]
    api.act(api.claim(model, "r2")[0], "escalate", note="over my limit")
    (accepted,) = api.predict(model, [SURE])
    console = visit(f"decisions?model={model}")
    page = console.page

    def give(label, button):
        page.get_by_role("combobox").select_option(label=label)
        page.get_by_label("Note").fill("looked it up")
        page.get_by_role("button", name=button).click()
        console.sees(f"Saved. The label is now {label}")

    page.get_by_role("row", name="a hard one").get_by_role("link").click()
    expect(card(console, "History")).to_contain_text("r2 escalated itover my limit")
    give("good", "Settle it")
    assert api.decision(escalated)["label"] == "good"

    page.get_by_role("main").get_by_role("link", name="Decisions").click()
    page.get_by_role("search").get_by_role("textbox").fill(f' "{accepted["id"]}"')
    console.press("Enter")
    console.sees("accepted it as good")
    give("bad", "Correct it")
    expect(card(console, "History")).to_contain_text("corrected it to badlooked it up")
    assert [(e["type"], e["label"]) for e in api.events() if e["decision"] == accepted["id"]] == [
        ("decision.corrected", "bad")
    ]

    console.allow_failed_requests("404")
    console.go("decisions/no-such-id")
    console.sees("No decision has this id")


@pytest.mark.parametrize(("scheme", "width"), [("dark", 1280), ("light", 360)])
def test_every_view_passes_axe_and_fits_the_window(api, add_model, visit, scheme, width):
    model = add_model(audit_rate=1)
    judge(api, model)
    console = visit("decisions", color_scheme=scheme, viewport={"width": width, "height": 800})
    console.sees("Escalated")
    for place, ready in [
        (f"quality/{model}", "Overturned"),
        (f"policy/{model}", "Precision"),
        (f"decisions?status=pending&model={model}", "Suggestion"),
        (f"decisions/{api.reviews(model=model)[0]['id']}", "History"),
    ]:
        console.go(place)
        console.sees(ready)
        console.check_usable()
