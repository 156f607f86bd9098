"""Signing in against a real provider process, with the calls that the console makes, on two replicas."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import product
from urllib.parse import parse_qsl, urlsplit

import anyio
import pytest

from demur.auth.sign_on import provider as provider_module
from demur.auth.sign_on import sessions
from demur.auth.sign_on.config import read_config
from demur.db import open_database
from demur.errors import ProviderUnavailable, SignInFailed
from tests.support.bundles import write_claims
from tests.support.provider import Provider
from tests.support.server import Server, free_port, wait_until

UNSURE = [0.5, "gold"]
ADMIN_KEY = "the-admin-key-of-this-test"
GROUPS = {
    "reviewers": {"role": "reviewer"},
    "claims-admins": {"role": "admin", "models": ["claims"]},
    "refunds-reviewers": {"role": "reviewer", "models": ["refunds"]},
    "desks": [
        {"role": "reviewer", "models": ["claims"], "queues": ["de"]},
        {"role": "reviewer", "models": ["refunds"], "queues": ["fr"]},
    ],
}


@pytest.fixture(scope="module")
def provider():
    with Provider() as running:
        yield running


@pytest.fixture(scope="module")
def server(new_database, tmp_path_factory, provider):
    folder = tmp_path_factory.mktemp("server")
    for name in ("claims", "refunds"):
        write_claims(folder / "models" / name)
    env = provider.environment(GROUPS) | {"DEMUR_ADMIN_KEY": ADMIN_KEY}
    with Server(folder, database=new_database(), env=env) as running:
        yield running


@pytest.fixture(scope="module")
def replica(server, provider):
    """Its sessions are short."""
    with Server(server.folder, database=server.database, env=provider.environment(GROUPS, session_seconds=2)) as second:
        yield second


@pytest.fixture(scope="module")
def admin(server):
    return server.client(ADMIN_KEY)


@pytest.fixture
def signed_in(server, provider):
    def signed_in(subject, *groups, **claims):
        provider.sign_in(browser := server.client(), provider.add_user(subject, *groups, **claims))
        return browser

    return signed_in


def with_session_of(browser, server):
    """A client that goes on sending the browser's cookie, whatever it is told."""
    client = server.client()
    client.headers["cookie"] = f"demur_session={browser.cookies['demur_session']}"
    return client


def sign_in_directly(provider, subject, **variables):
    async def sign_in():
        calls = provider_module.Provider(read_config(provider.environment({}, **variables)))
        url = await calls.sign_in_url("http://127.0.0.1/review", "state", "v" * 43, False)
        return await calls.account("http://127.0.0.1/review", provider.authorize(url, subject)["code"], "v" * 43)

    return anyio.run(sign_in)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("expired", "expired_token"),
        ("wrong audience", "aud"),
        ("wrong issuer", "iss"),
        ("wrong nonce", "nonce"),
        ("unsigned", "none"),
        ("signed with another key", "bad_signature"),
        ("signed with the client's secret", "HS256"),
        ("no token at all", "decode_error"),
    ],
)
def test_a_token_that_is_not_valid_gives_no_session(server, provider, fault, cause):
    browser = server.client()
    problem = provider.sign_in(browser, provider.add_user("eve", "reviewers", fault=fault), 401)
    assert problem["type"].endswith("sign-in-failed")
    assert cause in problem["detail"].partition("is not valid")[2]
    browser.read("/v1/me", 401)


@pytest.mark.parametrize("fault", ["clock ahead", "groups only in the user info"])
def test_a_provider_may_differ_in_harmless_ways(provider, fault):
    assert sign_in_directly(provider, provider.add_user("odd", "a", "b", fault=fault)).groups == {"a", "b"}


def test_a_wrong_secret_and_a_wrong_issuer_are_named(provider):
    with pytest.raises(SignInFailed, match="invalid_client"):
        sign_in_directly(provider, "ann", client_secret="mistyped")
    with pytest.raises(ProviderUnavailable, match=r"no usable answer at /realm/.* \(status 404\)"):
        sign_in_directly(provider, "ann", issuer=f"{provider.url}/realm")


def test_a_provider_that_never_answers_is_given_up_on(provider, monkeypatch):
    monkeypatch.setattr(provider_module, "_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", port := free_port())), pytest.raises(ProviderUnavailable, match="within"):
        sign_in_directly(provider, "ann", issuer=f"http://127.0.0.1:{port}")


def test_a_rotated_signing_key_works_at_once_and_ends_no_session(provider, signed_in):
    before = signed_in("before", "reviewers")
    provider.rotate_key()
    assert [each.read("/v1/me")["name"] for each in (signed_in("after", "reviewers"), before)] == ["after", "before"]


def test_a_code_works_once_and_only_in_the_browser_that_asked_for_it(server, provider):
    own, other, console = server.client(), server.client(), {"console": f"{server.url}/review"}
    urls = [browser.call("POST", "/v1/sign-in", params=console)["url"] for browser in (own, own, other)]
    answer = console | provider.authorize(urls[0], provider.add_user("once", "reviewers"))
    others_state = {"state": dict(parse_qsl(urlsplit(urls[2]).query))["state"]}
    assert "another browser" in other.call("POST", "/v1/session", status=401, params=answer)["detail"]
    assert "invalid_grant" in other.call("POST", "/v1/session", status=401, params=answer | others_state)["detail"]
    assert own.call("POST", "/v1/session", params=answer) == {"name": "once"}
    own.call("POST", "/v1/session", status=401, params=answer)


def test_the_cookie_is_hidden_from_scripts_and_other_sites_and_secure_under_https(server, provider):
    def attributes(console):
        header = server.client().post("/v1/sign-in", params={"console": console}).headers["set-cookie"]
        return set(header.lower().split("; ")[1:])

    assert attributes(f"{server.url}/review") == {"httponly", "samesite=strict", "max-age=1800"}
    assert "secure" in attributes("https://demur.example/review")
    server.api.call("POST", "/v1/sign-in", status=422, params={"console": "http://demur.example/review"})


def test_another_origins_page_cannot_use_or_end_a_session(server, signed_in):
    browser = signed_in("target", "reviewers")
    for headers in ({"origin": "http://127.0.0.1:1"}, {"sec-fetch-site": "same-site"}, {"origin": "null"}):
        for method, path in (("POST", "/v1/reviews/claim"), ("DELETE", "/v1/session"), ("POST", "/v1/sign-in")):
            browser.call(method, path, status=403, headers=headers)
    browser.call("GET", "/v1/me", headers={"origin": "https://proxy.example", "sec-fetch-site": "same-origin"})


def test_a_tab_that_expects_someone_else_is_refused_and_signs_nobody_out(signed_in):
    browser = signed_in("zoe", "reviewers", name="Zoë")
    browser.call("GET", "/v1/me", status=401, headers={"demur-person": "Ann"})
    browser.call("DELETE", "/v1/session", headers={"demur-person": "Ann"})
    assert browser.call("GET", "/v1/me", headers={"demur-person": "Zo%C3%AB"})["name"] == "Zoë"


def test_someone_in_no_group_with_access_is_told_so_and_not_stored(server, provider, demur):
    problem = provider.sign_in(server.client(), provider.add_user("guest", "canteen", name="Gil"), 403)
    assert '"Gil" is in no group' in problem["detail"]
    assert any(entry.get("groups") == ["canteen"] for entry in server.log)
    assert "Gil" not in demur("people", "list", "--database", server.database).out


def test_a_role_in_one_group_does_not_spread_to_another_groups_models(admin, signed_in):
    (claim,), (refund,) = (admin.predict(model, [UNSURE]) for model in ("claims", "refunds"))
    browser = signed_in("mixed", "claims-admins", "refunds-reviewers")
    assert [(each["role"], each["models"]) for each in browser.read("/v1/me")["grants"]] == [
        ("admin", ["claims"]),
        ("reviewer", ["refunds"]),
    ]
    for model, status in (("claims", 200), ("refunds", 403)):
        browser.read(f"/v1/models/{model}/settings", status)
        browser.predict(model, [[9, "gold"]], status)
    browser.decision(claim)
    browser.decision(refund, 404)
    assert {review["model"] for review in browser.reviews()} == {"claims"}
    assert {review["model"] for review in browser.claim(limit=10)} == {"claims", "refunds"}


def test_a_person_gets_the_overdue_count_of_the_models_that_they_do_more_than_review(admin, signed_in):
    def overdue(api):
        return {each["model"]: each.get("overdue") for each in api.read("/v1/queues")["queues"]}

    decisions = [admin.predict(model, [UNSURE], due_seconds=0.01)[0] for model in ("claims", "refunds")]
    wait_until(lambda: overdue(admin)["claims"] and overdue(admin)["refunds"])
    assert overdue(signed_in("mixed", "claims-admins", "refunds-reviewers")) == {"claims": 1, "refunds": None}
    for decision in decisions:
        admin.call("POST", f"/v1/decisions/{decision['id']}/cancel")


def test_a_queue_of_one_model_gives_no_queue_of_another(admin, signed_in):
    for model, queue in product(("claims", "refunds"), ("de", "fr")):
        admin.predict(model, [UNSURE], queue=queue)
    browser = signed_in("desk-worker", "desks")
    assert browser.claim("claims", queue="fr") == []
    taken = sorted((review["model"], review["queue"]) for review in browser.claim(limit=10))
    listed = [(each["model"], own["queue"]) for each in browser.read("/v1/queues")["queues"] for own in each["queues"]]
    assert taken == listed == [("claims", "de"), ("refunds", "fr")]


def test_namesakes_are_two_reviewers_and_a_renamed_person_is_still_one(admin, add_model, signed_in):
    model, name = add_model("verdicts_needed = 2"), "Ann Lee"
    (decision,) = admin.predict(model, [UNSURE])
    first, second = (signed_in(subject, "reviewers", name=name) for subject in ("ann-1", "ann-2"))
    (review,) = first.claim(model)
    second.act(review, "resolve", label="bad", status=409)
    renamed = signed_in("ann-1", "reviewers", name="Ann Park")
    renamed.act(review, "resolve", label="good")
    assert renamed.claim(model) == []
    assert second.act(*second.claim(model), "resolve", label="good")["status"] == "resolved"
    history = admin.decision(decision)["history"]
    assert [entry["actor"] for entry in history if entry["action"] == "verdict"] == ["Ann Lee", "Ann Lee (2)"]


def test_no_person_shares_a_name_with_a_key_or_with_a_forgotten_person(server, signed_in, demur):
    database = ["--database", server.database]
    demur("keys", "create", "desk", "--role", "caller", *database)
    assert signed_in("d", "reviewers", name="desk").read("/v1/me")["name"] == "desk (2)"
    browser = signed_in("bo-1", "reviewers", name="Bo", email="bo@example.org")
    assert "has signed in" in demur("keys", "create", "Bo", "--role", "reviewer", *database, code=2).err
    assert "Bo\tbo@example.org\tbo-1\t" in demur("people", "list", *database).out
    demur("people", "forget", "Bo", *database)
    browser.read("/v1/me", 401)
    with closing(open_database(server.database)) as opened:
        assert "bo" not in str(opened.read(lambda tx: tx.run("SELECT * FROM people WHERE name = 'Bo'")))
    assert signed_in("bo-1", "reviewers", name="Bo").read("/v1/me")["name"] == "Bo (2)"


def test_a_sign_in_may_end_on_another_replica_and_a_sign_out_holds_on_all(server, replica, provider, add_model):
    browser, console = server.client(), {"console": f"{server.url}/review"}
    url = browser.call("POST", f"{replica.url}/v1/sign-in", params=console)["url"]
    browser.call("POST", "/v1/session", params=console | provider.authorize(url, provider.add_user("two", "reviewers")))
    here, there, model = with_session_of(browser, server), with_session_of(browser, replica), add_model()
    with ThreadPoolExecutor(1) as pool:
        polling = pool.submit(here.post, "/v1/reviews/claim", json={"model": model, "wait_seconds": 50})
        assert there.claim(model, wait_seconds=0.3) == []
        there.call("DELETE", "/v1/session")
        assert polling.result().status_code == 401
    for client in (here, there):
        client.read("/v1/me", 401)
    assert browser.cookies["demur_session"] not in server.output + replica.output


def test_a_session_expires_on_every_replica_and_its_row_is_removed(server, replica, provider):
    provider.sign_in(browser := replica.client(), provider.add_user("brief", "reviewers"))
    client = with_session_of(browser, server)
    assert client.read("/v1/session") == {"name": "brief"}
    wait_until(lambda: client.get("/v1/me").status_code == 401)
    with closing(open_database(server.database)) as database:
        database.write(sessions.remove_expired, 100)
        assert database.read(lambda tx: tx.run("SELECT 1 FROM sessions WHERE person = 'brief'")) == []


def test_an_operator_ends_all_of_a_persons_sessions(server, signed_in, demur):
    browsers = [signed_in(subject, "reviewers") for subject in ("leaver", "leaver", "stayer")]
    assert "sessions ended: 2" in demur("people", "sign-out", "leaver", "--database", server.database).out
    assert [browser.get("/v1/me").status_code for browser in browsers] == [401, 401, 200]
    assert "no person named" in demur("people", "sign-out", "lever", "--database", server.database, code=2).err


def test_a_backup_keeps_peoples_names_and_no_session(server, signed_in, new_database, demur, tmp_path):
    signed_in("kept", "reviewers")
    demur("backup", tmp_path / "backup.db", "--database", server.database)
    demur("restore", tmp_path / "backup.db", "--database", restored := new_database())
    (line,) = (line for line in demur("people", "list", "--database", restored).out.splitlines() if "kept" in line)
    assert line.endswith("sessions: 0")


def test_a_service_with_a_provider_is_never_open_even_if_it_is_down_or_a_replica_lacks_it(tmp_path, provider, demur):
    env = provider.environment(GROUPS, issuer=f"http://127.0.0.1:{free_port()}")
    with Server(tmp_path, "--allow-anonymous", env=env) as server:
        server.api.read("/v1/models", 401)
        problem = server.api.call("POST", "/v1/sign-in", status=503, params={"console": f"{server.url}/review"})
        assert problem["type"].endswith("provider-unavailable")
        assert demur("keys", "list", "--database", server.database).out == ""
    with Server(tmp_path) as server:
        server.api.read("/v1/models", 401)
        key = demur("keys", "create", "ops", "--role", "admin", "--database", server.database).out.strip()
        server.client(key).read("/v1/models")
