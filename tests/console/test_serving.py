"""The pages of a service with keys, behind a proxy's path prefix."""

import pytest
from playwright.sync_api import expect

from tests.support.console import actions, send_cases
from tests.support.proxy import behind_prefix


@pytest.fixture(scope="module")
def url(server, admin):
    with behind_prefix(server.port, "/tools/demur") as url:
        yield url


def test_a_key_opens_the_sections_of_its_role_and_stays_in_its_tab(url, new_key, add_model, visit):
    add_model()
    console = visit(None, url=url)
    page, sections = console.page, console.page.get_by_role("navigation", name="Sections").get_by_role("link")
    page.goto(f"{url}/")
    console.sign_in(key := new_key("the lead", "monitor"))
    expect(sections).to_have_text(["Quality", "Learning", "Policy", "Versions"])
    console.go("decisions")
    page.reload()
    console.sees("Audited error rate")
    assert key not in page.evaluate("JSON.stringify(localStorage) + location.href + document.cookie")
    assert console.errors == []

    console.sign_out("the lead")
    expect(page.get_by_label("Your key")).to_be_visible()
    assert key not in page.evaluate("JSON.stringify(sessionStorage)")
    console.allow_failed_requests("401")
    for given, said in [("demur_wrong", "is not known"), ("ключ", "not a key"), (new_key("app", "caller"), "a caller")]:
        page.get_by_label("Your key").fill(given)
        console.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text(said)
    page.get_by_label("Your key").fill(new_key("an expert", "reviewer"))
    console.press("Enter")
    expect(sections).to_have_text(["Review"])


def test_a_key_for_one_model_shows_no_other_even_at_its_address(url, admin, new_key, add_model, visit):
    theirs, ours = add_model(), add_model()
    send_cases(admin, theirs, ["their case"])
    case = send_cases(admin, ours, ["our case"])["our case"]
    reviewer = visit("review", new_key("our reviewer", "reviewer", ours), url)
    reviewer.decide("our case", "2")
    reviewer.let_undo_pass()
    reviewer.wait_until(lambda: admin.decision(case)["label"] == "good")
    reviewer.page.locator("summary", has_text="our reviewer").click()
    reviewer.sees(f"Models: {ours}")

    owner = visit("quality", new_key("our owner", "owner", ours), url)
    owner.sees("Audited error rate")
    for console in (reviewer, owner):
        assert theirs not in console.page.content()
    owner.allow_failed_requests("404")
    owner.go(f"policy/{theirs}")
    owner.sees(f'No model "{theirs}"; the models are "{ours}".')


def test_a_proxys_own_404_during_a_restart_loses_no_verdict(server, url, admin, new_key, add_model, visit):
    model = add_model()
    case = send_cases(admin, model, ["first"])["first"]
    console = visit(f"review/{model}", new_key("r1", "reviewer"), url)
    console.allow_failed_requests("404")
    console.has_open("first")
    server.kill()
    console.press("2")
    with console.page.expect_response(lambda response: response.url.endswith("/resolve") and response.status == 404):
        console.let_undo_pass()
    server.restart()
    assert admin.decision(case, wait=30)["label"] == "good"
    assert actions(admin, case)[1] == ("verdict", "r1")


def test_an_unsent_verdict_waits_for_its_own_reviewer_to_sign_in_again(url, admin, new_key, add_model, visit):
    model = add_model()
    case = send_cases(admin, model, ["first"])["first"]
    console = visit(f"review/{model}", key := new_key("r2", "reviewer"), url)
    console.allow_failed_requests("ERR_INTERNET_DISCONNECTED")

    def sign_out(name):
        console.sign_out(name)
        expect(console.page.get_by_label("Your key").or_(console.page.get_by_text("Waiting for the"))).to_be_visible()

    console.has_open("first")
    console.context.set_offline(True)
    console.press("2")
    sign_out("r2")
    console.context.set_offline(False)
    console.sign_in(new_key("r3", "reviewer"))
    console.sees("Nothing waits for you")
    sign_out("r3")
    assert admin.decision(case)["status"] == "pending"
    console.sign_in(key)
    assert admin.decision(case, wait=30)["label"] == "good"


def test_a_revoked_key_leads_back_to_signing_in(server, url, new_key, visit, demur):
    console = visit("review/*", new_key("leaver", "reviewer"), url)
    console.allow_failed_requests("401")
    console.sees("All models")
    demur("keys", "revoke", "leaver", "--database", server.database)
    console.sees("The service needs a key that it knows")


def test_the_api_reference_needs_no_other_host_and_its_examples_run(url, visit):
    page = visit(None, url=url).page
    page.goto(f"{url}/docs/")
    page.get_by_role("button", name="healthz").first.click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".request-url")).to_contain_text(f"{url}/healthz")
    expect(page.locator(".live-responses-table")).to_contain_text('"ok"')


@pytest.mark.parametrize("path", ["/review", "/review/index.html", "/review/main.js", "/docs", "/docs/start.js"])
def test_the_pages_need_no_key_and_allow_nothing_inline_or_from_elsewhere(server, admin, path):
    response = server.api.get(path).raise_for_status()
    policy = {name: set(rest) for name, *rest in map(str.split, response.headers["content-security-policy"].split(";"))}
    assert policy["default-src"] == policy["frame-ancestors"] == {"'none'"}
    assert policy["script-src"] == policy["style-src"] == policy["connect-src"] == {"'self'"}
    assert policy["img-src"] == {"'self'", "data:"}
    assert server.api.get(path, headers={"if-none-match": response.headers["etag"]}).status_code == 304


@pytest.mark.parametrize("path", ["/review/%2e%2e/errors.py", "/review/%2e%2e/v1/me", "/docs/%00", "/review/core"])
def test_nothing_but_the_pages_files_is_public(server, admin, path):
    assert server.api.get(path).status_code == 404


def test_the_docs_example_works_once_a_key_is_entered(server, admin, add_model, visit):
    page = visit(None).page
    add_model()
    page.goto(f"{server.url}/docs")
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".modal-ux input").fill(admin.headers["authorization"].removeprefix("Bearer "))
    with page.expect_response("**/openapi.json"):
        page.locator(".modal-ux .authorize").click()
    expect(page.locator(".modal-ux")).to_have_count(0)
    page.locator("#operations-predict-predict .opblock-summary-control").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"decisions"')
