"""Quality, Policy and Decisions say what their figures do not cover, and keep up with what happens elsewhere."""

import re
from contextlib import closing

import pytest
from playwright.sync_api import expect

from demur.db import open_database
from tests.support.console import UNSURE, card, figure, send_cases
from tests.support.store import remove_old_requests

SURE = [9, "gold"]
REFRESH_MS = 15_000


def after_refreshes(console, text):
    def shown():
        console.context.clock.fast_forward(REFRESH_MS)
        return text in console.page.locator("main").inner_text()

    console.wait_until(shown)


def reconfigure(server, console, model, settings):
    def loads():
        return sum(entry["message"] == "model loaded" and entry["model"] == model for entry in server.log)

    before = loads()
    (server.models / model / "serving.toml").write_text(settings)
    console.wait_until(lambda: loads() > before)


def escalate(api, model, name):
    decision = send_cases(api, model, [name])[name]
    api.act(api.claim(model, "r2")[0], "escalate", note="over my limit")
    return decision


def test_quality_says_what_the_audits_do_not_cover_and_why_cases_were_rejected(server, api, add_model, visit):
    model = add_model(audit_rate=1)
    api.predict(model, [SURE] * 20)
    for review in api.claim(model, limit=20):
        api.act(review, "resolve", label="good")
    console = visit(None)
    reconfigure(server, console, model, "audit_rate = 0")
    unaudited = api.predict(model, [SURE] * 80)
    labels = [{"id": one["id"], "label": "bad" if i < 44 else "good"} for i, one in enumerate(unaudited[:50])]
    api.call("POST", "/v1/feedback", {"labels": labels})
    reconfigure(server, console, model, "review_everything = true")
    api.predict(model, [SURE] * 25)

    console.go(f"quality/{model}")
    console.sign_in("r1")
    console.sees("80 of 100 accepted decisions (80.0%) had no chance of an audit")
    console.sees("at least 44.0% of the accepted labels are wrong")
    console.sees("The emergency switch is on")
    expect(figure(console, "Audited error rate")).to_contain_text("Covers only 20.0%")
    expect(console.page.get_by_role("row", name="Feedback from callers")).to_contain_text("88.0%")
    expect(console.page.get_by_role("row", name="The emergency switch was on")).to_contain_text("2520.0%")
    console.check_usable()


def test_every_feature_that_moved_is_named_and_fresh_drift_comes_first(add_model, visit):
    def drift(names, described):
        shifted = {"part": "above 1", "expected": 0.1, "observed": 0.6, "shift": 0.5, "moved": True}
        features = [{"name": name, **shifted} for name in names[:described]]
        return {"status": "drifting", "version": 1, "decisions": 900, "moved": names, "features": features}

    model, console = add_model(), visit(None)
    earlier = [f"x{i}" for i in range(10)]
    drifts = {"drift": drift(earlier, 9), "recent_drift": drift(["new"], 1)}
    console.page.route("**/quality?*", lambda route: route.fulfill(json=route.fetch().json() | drifts))
    console.go(f"quality/{model}")
    console.sign_in("r1")
    expect(card(console, "Drift").locator("td:first-child")).to_have_text(
        ["newmoved in the last hour", *(f"{name}moved over the period" for name in earlier)]
    )
    console.sees("Scroll the table to see all 11 rows")
    console.check_usable()


@pytest.mark.parametrize(("section", "ready"), [("quality", "Reject rate"), ("policy", "Precision")])
def test_a_models_page_says_when_its_settings_fail_or_its_folder_goes(server, add_model, visit, section, ready):
    model = add_model("policy = { cost = 0.2 }")
    console = visit(f"{section}/{model}")
    console.allow_failed_requests("404")
    console.sees(ready)
    settings = server.models / model / "serving.toml"
    settings.write_text(settings.read_text() + "policy = { cost = 0.1 }\n")
    after_refreshes(console, f"The latest change to {model} is not in force")
    expect(console.page.locator(".cause")).to_contain_text("serving.toml")
    console.check_usable()

    settings.write_text("version = 1")
    (server.models / model).rename(away := server.folder / f"{model}-away")
    after_refreshes(console, "This is out of date")
    console.sees(ready)
    console.check_usable()
    assert console.unexpected_errors() == []
    console.allow_failed_requests("404|503")  # A refresh may come while the model is found again but still loading.
    away.rename(server.models / model)
    console.wait_until(
        lambda: (
            console.context.clock.fast_forward(REFRESH_MS) or not console.page.locator(".page-notices .notice").count()
        )
    )


def test_a_trial_policy_is_kept_in_the_address_and_a_bad_bound_gives_no_line(server, api, add_model, visit):
    by_file = 'managed_by = "file"\n'
    model, other = add_model(by_file + "audits_per_day = 5", audit_rate=0.5), add_model(by_file)
    api.predict(model, [SURE] * 800)
    console = visit(f"policy/{model}")
    page, line = console.page, console.page.locator("code.line")
    rejected = api.call("POST", f"/v1/models/{model}/preview", {"cost": 0.2})["expected"]["reject_rate"]
    expect(figure(console, "Review load, with audits")).to_contain_text(f"about {round(800 * rejected) + 5} a day")

    page.get_by_label("Review budget").check()
    for bad in ("150", "-1", ""):
        page.get_by_label("in percent").fill("7")
        expect(page.get_by_role("button", name="Copy")).to_be_enabled()
        page.get_by_label("in percent").fill(bad)
        expect(page.get_by_role("button", name="Copy")).to_be_disabled()
        expect(line).not_to_contain_text("policy")
        expect(figure(console, "Error rate").locator(".value")).to_have_text("–")
    console.check_usable()
    page.get_by_label("in percent").fill("12")
    expect(page).to_have_url(re.compile(r"\?max_reject_rate=0.12$"))

    page.get_by_role("link", name="Quality").click()
    page.get_by_role("link", name="Policy").click()
    expect(line).to_have_text("policy = { max_reject_rate = 0.12 }")
    page.reload()
    expect(line).to_have_text("policy = { max_reject_rate = 0.12 }")
    reconfigure(server, console, model, by_file + "policy = { cost = 0.3 }")
    after_refreshes(console, "max_reject_rate = 0.12")

    page.get_by_role("heading", name=model).click()
    page.get_by_role("link", name=f"{other} version").click()
    expect(line).to_have_text("policy = { cost = 0.2 }")
    page.go_back()
    expect(line).to_have_text("policy = { max_reject_rate = 0.12 }")
    page.get_by_role("button", name="Back to served").click()
    expect(line).to_have_text("policy = { cost = 0.3 }")
    for query in ("cost=x", "max_class_error_rates=null", 'max_class_error_rates={"nobody":0.1}'):
        console.go(f"policy/{other}?{query}")
        expect(page).to_have_url(re.compile(f"{other}$"))
        expect(line).to_have_text("policy = { cost = 0.2 }")


@pytest.mark.parametrize(
    ("action", "body", "told", "button"),
    [("correct", {"label": "bad"}, "settled as bad", "Replace it"), ("cancel", None, "withdrew", "Give it anyway")],
)
def test_an_admin_is_asked_before_replacing_a_change_and_keeps_the_draft(
    api, add_model, visit, action, body, told, button
):
    decision = escalate(api, add_model(), "a hard one")
    console = visit(f"decisions/{decision['id']}")
    page = console.page
    console.allow_failed_requests("409")
    page.get_by_role("combobox").select_option(label="good")
    page.get_by_label("Note").fill("looked it up")
    before = api.call("POST", f"/v1/decisions/{decision['id']}/{action}", body)
    after_refreshes(console, told)

    page.locator("form button").dblclick(delay=100)
    expect(page.locator(".question")).to_contain_text(re.compile(f"It has changed.*{told}"))
    assert api.decision(decision) == before
    console.check_usable()
    page.get_by_role("button", name=button).click()
    console.sees("Saved. The label is now good")
    assert api.decision(decision)["history"][-1]["note"] == "looked it up"

    page.get_by_role("combobox").select_option(label="good")
    page.get_by_label("Note").fill("and again")
    page.get_by_role("button", name="Confirm it").click()
    console.sees("Confirmed. The label stays good")
    expect(card(console, "History")).to_contain_text("confirmed it as goodand again")


def test_the_list_gains_a_case_as_it_is_escalated_and_back_finds_the_same_place(api, add_model, visit):
    model = add_model()
    console = visit(f"decisions?model={model}")
    page = console.page
    console.sees("No review is escalated")
    escalate(api, model, "a hard one")
    after_refreshes(console, "a hard one")

    send_cases(api, model, [f"case {i}." for i in range(70)])
    page.get_by_role("link", name="Pending").click()
    page.get_by_role("button", name="Show more").click()
    link = page.get_by_role("row", name="case 60.").get_by_role("link")
    for go_back in (page.get_by_role("main").get_by_role("link", name="Decisions").click, page.go_back):
        link.click()
        console.sees("History")
        go_back()
        expect(link).to_be_focused()
        expect(link).to_be_in_viewport()
    expect(page).to_have_url(re.compile(f"status=pending&model={model}$"))
    console.check_usable()


def test_a_decision_says_that_retention_removed_its_data_and_takes_no_note(server, api, add_model, visit):
    model = add_model()
    removed, _ = api.predict(model, [SURE, UNSURE], context=["one", "its open review keeps the request"])
    console = visit(f"decisions/{removed['id']}")
    console.sees("Context")
    with closing(open_database(server.database)) as database:
        bundle = database.read(lambda tx: tx.value("SELECT id FROM bundles WHERE model = ?", model))
        remove_old_requests(database, bundle, 0)
    after_refreshes(console, "Retention removed its instance, context and notes")
    expect(console.page.get_by_label("Note")).to_have_count(0)
    console.check_usable()
