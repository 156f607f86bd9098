"""Single sign-on in the browser, against a real provider process, behind a proxy with a path prefix."""

import pytest
from playwright.sync_api import expect

from tests.support.bundles import write_claims
from tests.support.console import OFFLINE, actions, holders, send_cases
from tests.support.provider import Provider
from tests.support.proxy import behind_prefix
from tests.support.server import Server

ADMIN_KEY = "the-admin-key-of-this-test"
GROUPS = {
    "reviewers": {"role": "reviewer"},
    "owners-of-a": {"role": "owner", "models": ["a"]},
    "monitors-of-b": {"role": "monitor", "models": ["b"]},
}
BUTTON = "Sign in with your company account"


@pytest.fixture(scope="module")
def provider():
    with Provider() as running:
        yield running


@pytest.fixture(scope="module")
def server(tmp_path_factory, provider):
    folder = tmp_path_factory.mktemp("server")
    for name in "abc":
        write_claims(folder / "models" / name)
    with Server(folder, env=provider.environment(GROUPS) | {"DEMUR_ADMIN_KEY": ADMIN_KEY}) as running:
        yield running


@pytest.fixture(scope="module")
def api(server):
    return server.client(ADMIN_KEY)


@pytest.fixture
def console(server, provider, visit):
    with behind_prefix(server.port, "/teams/demur") as url:
        console = visit(None, url=url)
        console.other_hosts.append(provider.url)
        yield console
        console.context.close()


def sign_in(console, subject):
    """Returns the address of the provider's page."""
    console.click(BUTTON)
    console.page.get_by_placeholder("sub").fill(subject)
    address = console.page.url
    console.click("Authorize")
    return address


def test_signing_in_returns_to_the_place_and_signing_out_sends_every_tabs_verdict(
    server, api, add_model, provider, console
):
    model = add_model()
    cases = send_cases(api, model, ["first", "second", "third", "fourth"])
    console.go(f"review/{model}")
    console.sees(BUTTON)
    console.check_usable()
    assert "prompt=" not in sign_in(console, provider.add_user("id-1", "reviewers", name="Zoë <b>Ng"))
    console.has_open("first")
    assert console.page.url == f"{console.url}/review#/review/{model}"
    (cookie,) = console.context.cookies()
    assert (cookie["path"], cookie["httpOnly"], cookie["sameSite"]) == ("/teams/demur/v1", True, "Strict")

    other = console.another_tab()
    other.go(f"review/{model}")
    other.decide("third", "2")
    console.decide("first", "1")
    console.sign_out("Zoë <b>Ng")
    for tab in (console, other):
        tab.sees(BUTTON)
    server.api.call("GET", "/v1/me", status=401, headers={"cookie": f"{cookie['name']}={cookie['value']}"})
    for name in ("first", "third"):
        assert ("verdict", "Zoë <b>Ng") in actions(api, cases[name])
    assert holders(api, model) == [None, None]
    assert "prompt=login" in sign_in(console, "id-1")
    console.has_open("second")


def test_a_verdict_outlasts_the_session_and_waits_for_its_own_reviewer(
    server, api, add_model, provider, console, demur
):
    model = add_model()
    cases = send_cases(api, model, ["first"])
    console.allow_failed_requests(f"401|{OFFLINE}")
    console.go(f"review/{model}")
    sign_in(console, provider.add_user("ann-1", "reviewers", name="Ann"))
    console.decide("first", "2")
    demur("people", "sign-out", "Ann", "--database", server.database)
    console.let_undo_pass()
    console.sees("Your session has ended")

    sign_in(console, provider.add_user("ann-2", "reviewers", name="Ann"))
    console.sees("Nothing waits for you")
    console.context.set_offline(True)
    console.sign_out("Ann (2)")
    console.sees("Waiting for the service")
    console.page.goto("about:blank")
    console.context.set_offline(False)
    console.go(f"review/{model}")
    console.sees(BUTTON)
    assert (console.context.cookies(), api.decision(cases["first"])["label"]) == ([], None)

    sign_in(console, "ann-1")
    console.wait_until(lambda: ("verdict", "Ann") in actions(api, cases["first"]))


def test_each_page_offers_what_the_persons_groups_allow_on_that_model(provider, console):
    console.go("versions/a")
    sign_in(console, provider.add_user("mixed", *GROUPS))
    switch = console.page.locator(".switch")
    expect(switch.get_by_role("button")).to_have_count(1)
    console.page.locator("main summary").first.click()
    expect(console.page.locator("main .menu-list a > :first-child")).to_have_text(["a", "b"])
    console.go("versions/b")
    console.sees("You can only read")
    expect(switch.get_by_role("button")).to_have_count(0)


def test_each_failure_is_explained_and_keys_work_while_the_provider_is_down(provider, console):
    console.allow_failed_requests("401|403|503")
    console.go("review")
    for fault, cause in (("expired", "expired"), ("wrong audience", "'aud'"), ("unsigned", "'none'")):
        sign_in(console, provider.add_user("eve", "reviewers", fault=fault))
        expect(console.page.get_by_role("alert")).to_contain_text(cause)
    sign_in(console, provider.add_user("guest"))
    console.sees("is in no group that has access")
    console.click(BUTTON)
    console.page.wait_for_url("**/*prompt=login*")
    console.click("Deny")
    console.sees("The provider did not sign you in")

    provider.stop()
    console.click(BUTTON)
    console.sees("provider cannot be reached")
    console.page.get_by_label("Your key").fill(ADMIN_KEY)
    console.press("Enter")
    console.sign_out("DEMUR_ADMIN_KEY")

    provider.start()  # with a new signing key
    sign_in(console, provider.add_user("back", "reviewers", name="Bea"))
    expect(console.page.locator("header.top")).to_contain_text("Bea")
