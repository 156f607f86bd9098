"""Keys, roles, and what keeps an open service to its own machine."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from demur.auth import keys as stored_keys
from demur.db import open_database
from tests.support.bundles import write_claims
from tests.support.server import Server, wait_until

SURE, UNSURE = [9, "gold"], [0.5, "gold"]
ROLES = {"caller", "reviewer", "monitor", "owner", "admin"}
PUBLIC = None
WHO_MAY = {
    "GET /healthz": PUBLIC,
    "GET /readyz": PUBLIC,
    "GET /metrics": {"monitor"},
    "GET /v1/models": ROLES,
    "POST /v1/models": {"owner"},
    "POST /v1/models/{name}/classes": {"owner"},
    "GET /v1/me": ROLES,
    "GET /v1/models/{name}": ROLES,
    "GET /v1/models/{name}/versions/{version}": ROLES,
    "GET /v1/models/{name}/versions": ROLES,
    "POST /v1/models/{name}/versions": {"owner"},
    "POST /v1/models/{name}/versions/check": {"owner"},
    "GET /v1/models/{name}/versions/{version}/bundle": {"owner"},
    "POST /v1/models/{name}/examples": {"owner"},
    "GET /v1/models/{name}/examples": {"owner"},
    "GET /v1/models/{name}/examples/counts": {"monitor"},
    "DELETE /v1/models/{name}/examples": {"owner"},
    "DELETE /v1/models/{name}/examples/{id}": {"owner"},
    "POST /v1/decisions/{id}/known-answer": set(),
    "GET /v1/models/{name}/curve": {"caller", "monitor"},
    "GET /v1/models/{name}/quality": {"monitor"},
    "GET /v1/models/{name}/comparison": {"monitor"},
    "GET /v1/models/{name}/learning": {"monitor"},
    "GET /v1/models/{name}/webhooks": {"monitor"},
    "POST /v1/models/{name}/webhooks/{id}/resume": set(),
    "GET /v1/models/{name}/settings": {"monitor"},
    "PATCH /v1/models/{name}/settings": {"owner"},
    "GET /v1/models/{name}/revisions": {"monitor"},
    "POST /v1/models/{name}/revisions/{revision}/restore": {"owner"},
    "GET /v1/models/{name}/guidelines": {"reviewer", "monitor"},
    "POST /v1/models/{name}/guidelines/preview": {"owner"},
    "GET /v1/queues": {"reviewer", "monitor"},
    "POST /v1/models/{name}/predict": {"caller"},
    "POST /v1/models/{name}/versions/{version}/predict": {"caller"},
    "POST /v1/models/{name}/preview": {"caller", "monitor"},
    "GET /v1/decisions": {"caller"},
    "DELETE /v1/decisions": {"caller"},
    "GET /v1/decisions/{id}": {"caller"},
    "GET /v1/decisions/{id}/image": {"caller"},
    "GET /v1/reviews/{id}/image": {"reviewer"},
    "DELETE /v1/decisions/{id}": {"caller"},
    "POST /v1/decisions/{id}/cancel": {"caller"},
    "POST /v1/decisions/{id}/correct": set(),
    "POST /v1/feedback": {"caller"},
    "POST /v1/labels": {"caller"},
    "GET /v1/events": {"caller"},
    "POST /v1/reviews/claim": {"reviewer"},
    "POST /v1/reviews/{id}/resolve": {"reviewer"},
    "POST /v1/reviews/{id}/renew": {"reviewer"},
    "POST /v1/reviews/{id}/release": {"reviewer"},
    "POST /v1/reviews/{id}/escalate": {"reviewer"},
    "GET /v1/reviews": set(),
    "GET /v2": {"caller"},
    "GET /v2/health/live": {"caller"},
    "GET /v2/health/ready": {"caller"},
    **{
        f"{method} /v2/models/{{name}}{version}{action}": {"caller"}
        for version in ("", "/versions/{version}")
        for method, action in (("GET", ""), ("GET", "/ready"), ("POST", "/infer"))
    },
}


def is_let_in(role, route):
    allowed = WHO_MAY[route]
    return allowed is PUBLIC or role in allowed | {"admin"} or (role == "owner" and "monitor" in allowed)


@pytest.fixture(scope="module")
def keys(server):
    """Two keys of each role, by name: "caller", "caller-2" and so on."""
    with closing(open_database(server.database)) as database:
        names = [(role + suffix, role) for role in ROLES for suffix in ("", "-2")]
        made = {name: database.write(stored_keys.create, name, role) for name, role in names}
    wait_until(lambda: server.api.get("/v1/models").status_code == 401)
    return made


@pytest.fixture(scope="module")
def by(server, keys):
    return {name: server.client(key) for name, key in keys.items()}


def test_every_route_lets_in_exactly_its_roles_and_admins(server, by):
    paths = server.api.read("/openapi.json")["paths"]
    assert {f"{method.upper()} {path}" for path in paths for method in paths[path]} == WHO_MAY.keys()
    for route, allowed in WHO_MAY.items():
        method, path = re.sub(r"\{\w+\}", "1", route).split()
        for stranger in (server.api, server.client("demur_wrong")):
            response = stranger.request(method, path, json={} if method == "POST" else None)
            assert response.status_code == (200 if allowed is PUBLIC else 401), route
            assert allowed is PUBLIC or response.headers["www-authenticate"] == "Bearer"
        for role in ROLES:
            status = by[role].request(method, path, json={} if method == "POST" else None).status_code
            assert status in ((200, 400, 404, 422) if is_let_in(role, route) else (403,)), (route, role)


def test_a_caller_reaches_only_its_own_decisions_events_and_idempotency_keys(by, add_model):
    model, key = add_model(), {"idempotency-key": "same"}
    owner, other = by["caller"], by["caller-2"]
    (decision,) = owner.predict(model, [UNSURE], headers=key)
    assert other.predict(model, [SURE], headers=key)[0]["id"] != decision["id"]
    other.decision(decision, 404)
    other.call("DELETE", f"/v1/decisions/{decision['id']}", status=404)
    other.call("POST", f"/v1/decisions/{decision['id']}/cancel", status=404)
    assert other.call("POST", "/v1/labels", {"ids": [decision["id"]]}) == {"labels": [], "unknown": [decision["id"]]}
    feedback = {"labels": [{"id": decision["id"], "label": "not even a class"}]}
    assert other.call("POST", "/v1/feedback", feedback) == {"unknown": [decision["id"]]}

    (review,) = by["reviewer"].claim(model, reviewer="somebody else")
    by["reviewer-2"].act(review, "resolve", label="good", status=409)
    by["reviewer"].act(review, "resolve", label="bad")
    assert [entry["actor"] for entry in owner.decision(decision)["history"]] == ["caller", "reviewer", "reviewer", None]
    assert [decision["id"] in str(by[name].events()) for name in ("caller", "caller-2", "admin")] == [True, False, True]


def test_only_an_admin_sees_an_open_audit(by, add_model):
    model = add_model(audit_rate=1)
    (decision,) = by["caller"].predict(model, [SURE])
    by["reviewer"].claim(model)
    assert [len(by[name].decision(decision)["history"]) for name in ("caller", "admin")] == [1, 2]
    assert [review["kind"] for review in by["admin"].reviews(model=model)] == ["audit"]


def test_keys_are_made_and_revoked_while_the_service_runs_and_only_hashes_are_kept(server, keys, demur):
    database = ["--database", server.database]
    key = demur("keys", "create", "desk 1", "--role", "monitor", *database).out
    assert re.fullmatch(r"demur_\w{64}\n", key)
    client = server.client(key.strip())
    assert client.get("/metrics").is_success
    assert "exists" in demur("keys", "create", "desk 1", "--role", "admin", *database, code=2).err
    assert "no key named" in demur("keys", "revoke", "desk 2", *database, code=2).err

    demur("keys", "revoke", "desk 1", *database)
    wait_until(lambda: client.get("/metrics").status_code == 401)
    assert re.search(r"desk 1\tmonitor\t.*revoked", demur("keys", "list", *database).out)
    with closing(open_database(server.database)) as opened:
        assert key.strip()[6:] not in str(opened.read(lambda tx: tx.run("SELECT * FROM api_keys")))


def test_a_long_poll_ends_when_its_key_is_revoked(server, by, add_model, demur):
    model, database = add_model(), ["--database", server.database]
    client = server.client(demur("keys", "create", "leaver", "--role", "reviewer", *database).out.strip())
    with ThreadPoolExecutor(1) as pool:
        polling = pool.submit(client.post, "/v1/reviews/claim", json={"model": model, "wait_seconds": 50})
        by["reviewer"].claim(model, wait_seconds=0.3)
        demur("keys", "revoke", "leaver", *database)
        assert polling.result().status_code == 401


def test_the_public_pages_of_a_service_with_keys_name_no_model(server, keys, add_model):
    add_model()
    assert "model-" not in server.api.get("/openapi.json").text + server.api.get("/readyz").text


def test_logs_are_json_with_a_request_id_and_hold_no_instance_and_no_key(tmp_path):
    write_claims(tmp_path / "models" / "claims")
    key = "an-admin-key-for-this-test"
    with Server(tmp_path, "--access-log", env={"DEMUR_ADMIN_KEY": key}) as server:
        admin = server.client(key)
        admin.predict("claims", [[0.123456, "private"]], context=["private"], headers={"x-request-id": "mine-1"})
        refused = admin.predict("claims", [["private", "gold"]], status=422, headers={"x-request-id": '"}{ private'})
        admin.read("/v1/private", 404)
        server.client("private").read("/v1/models", 401)
        wait_until(lambda: any(entry.get("status") == 401 for entry in server.log))
    assert len(server.log) == len(server.output.splitlines())
    statuses = {entry.get("request_id"): entry.get("status") for entry in server.log}
    assert (statuses["mine-1"], statuses[refused["request_id"]]) == (200, 422)
    assert not any(secret in server.output for secret in (key, "private", "0.123456"))


def test_a_service_that_had_a_key_is_never_open_again(tmp_path, demur):
    with Server(tmp_path, env={"DEMUR_ADMIN_KEY": "first"}) as server:
        assert server.client("first").read("/v1/models")["models"] == []
    with Server(tmp_path, env={"DEMUR_ADMIN_KEY": "second"}) as server:
        assert [server.client(key).get("/v1/models").status_code for key in ("first", "second")] == [401, 200]
    demur("keys", "revoke", "DEMUR_ADMIN_KEY", "--database", server.database)
    with Server(tmp_path, "--allow-anonymous", env={"DEMUR_ADMIN_KEY": "second"}) as server:
        assert [server.client(key).get("/v1/models").status_code for key in (None, "second")] == [401, 401]
        assert "was revoked" in server.output


def test_another_sites_page_cannot_drive_an_open_service(tmp_path):
    write_claims(tmp_path / "models" / "claims")
    with Server(tmp_path) as server:
        api, rebound = server.api, f"rebound.example:{server.port}"
        for headers in (
            {"origin": "https://other.example", "content-type": "text/plain"},
            {"origin": "null"},
            {"origin": "http://127.0.0.1:1"},
            {"sec-fetch-site": "cross-site"},
            {"host": rebound, "origin": f"http://{rebound}", "sec-fetch-site": "same-origin"},
        ):
            api.predict("claims", [UNSURE], headers=headers, status=403)
            api.call("GET", "/v1/reviews", headers=headers, status=403)
        assert api.reviews() == []
        api.predict("claims", [SURE], headers={"origin": server.url, "sec-fetch-site": "same-origin"})
        api.predict("claims", [SURE], headers={"host": f"[::1]:{server.port}"})
