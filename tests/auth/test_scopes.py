"""A key for some models sees nothing of the others, and changes nothing of theirs."""

import json
import re
from contextlib import closing
from dataclasses import dataclass
from itertools import product

import pytest
from prometheus_client.parser import text_string_to_metric_families

from demur.auth import keys
from demur.db import open_database
from tests.auth.test_access import ROLES, UNSURE, WHO_MAY, is_let_in
from tests.support.bundles import write_claims
from tests.support.server import Server, wait_until

# The other team's models, classes and cases all have this word in them. Their models come first in any sorted list.
SECRET = "hush"
OURS, THEIRS, BROKEN, PLANNED = "ours", "hush-model", "hush-broken", "planned"
SCOPE = [OURS, PLANNED]
RETRY = {"idempotency-key": "first"}


@dataclass(frozen=True)
class Target:
    """What a request is aimed at."""

    model: str
    id: str
    lease: str
    label: str


def body_for(route, target):
    """A valid body. One that a route takes a `model` in is sent both with it and without."""
    tensors = [{"name": "amount", "datatype": "FP64", "shape": [1], "data": [9]}]
    tensors += [{"name": "plan", "datatype": "BYTES", "shape": [1], "data": ["gold"]}]
    to_create = OURS if target.model == PLANNED else target.model  # The planned model must stay absent.
    return {
        "models": {"name": to_create, "classes": ["a", "b"], "features": [{"name": "amount", "type": "number"}]},
        "predict": {"instances": [UNSURE]},
        "infer": {"inputs": tensors},
        "preview": {"cost": 0.2},
        "settings": {"revision": 1, "settings": {"lease_seconds": 600}},
        "check": {"size": 1},
        "correct": {"label": target.label},
        "feedback": {"labels": [{"id": target.id, "label": target.label}]},
        "labels": {"ids": [target.id]},
        "claim": {"limit": 20, "resume": True},
        "resolve": {"lease": target.lease, "label": target.label},
        **{action: {"lease": target.lease} for action in ("renew", "release", "escalate")},
    }.get(route.rpartition("/")[2], {})


@pytest.fixture(scope="module")
def server(new_database, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    write_claims(folder / "models" / OURS, "version = 1\naudit_rate = 0")
    write_claims(folder / "models" / THEIRS, "version = 1\naudit_rate = 0", classes=("hush-bad", "hush-good"))
    with Server(folder, database=new_database(), env={"DEMUR_ADMIN_KEY": "root"}) as running:
        write_claims(draft := folder / BROKEN)
        (draft / "1" / "manifest.json").write_text(SECRET)
        draft.rename(running.models / BROKEN)
        root = running.client("root")
        wait_until(lambda: root.read("/v1/models")["failed"])
        yield running


@pytest.fixture(scope="module")
def root(server):
    return server.client("root")


@pytest.fixture(scope="module")
def teams(server, root):
    """A scoped key of each role, and our and their leased case for it.

    Each name had every model before, and the decisions and leases are its own. So only the scope keeps it from them.
    """
    with closing(open_database(server.database)) as database:
        before = {role: server.client(database.write(keys.create, role, "admin")) for role in ROLES}
        targets = {role: [] for role in ROLES}
        for (role, client), (model, label) in product(before.items(), [(OURS, "bad"), (THEIRS, "hush-bad")]):
            client.predict(model, [UNSURE] * 2, context=[model] * 2, headers=RETRY if model == THEIRS else None)
            settled, held = client.claim(model, limit=2)
            client.act(settled, "resolve", label=label)
            targets[role].append(Target(model, held["id"], held["lease"], label))
        root.predict(THEIRS, [UNSURE] * 3, context=[SECRET] * 3, references=[SECRET] * 3, priority=5)
        for role in ROLES:
            database.write(keys.revoke, role)
        scoped = {role: server.client(database.write(keys.create, role, role, SCOPE)) for role in ROLES}
    return {role: (scoped[role], *targets[role]) for role in ROLES}


@pytest.fixture(scope="module")
def operations(root):
    """Each route of the OpenAPI document, and where it takes a `model` besides its path."""
    document, found = root.read("/openapi.json"), {}
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            shapes = re.findall(r"#/components/schemas/([\w-]+)", json.dumps(operation.get("requestBody")))
            places = {each["in"] for each in operation.get("parameters", ()) if each["name"] == "model"}
            if any("model" in document["components"]["schemas"][name].get("properties", ()) for name in shapes):
                places.add("body")
            found[f"{method.upper()} {path}"] = places
    return found


def ask(client, route, target, place=None):
    """The status and the whole answer, without what the request itself said."""
    values = {"name": target.model, "id": target.id}
    method, path = re.sub(r"\{(\w+)\}", lambda match: values.get(match[1], "1"), route).split()
    named = {"model": target.model}
    body = None if method in ("GET", "DELETE") else body_for(route, target) | (named if place == "body" else {})
    params = (named if place == "query" else {}) | ({"reference": SECRET} if route == "DELETE /v1/decisions" else {})
    response = client.request(method, path, json=body, params=params, headers={"x-request-id": "same"})
    headers = {name: value for name, value in response.headers.items() if name not in ("date", "content-length")}
    text = f"{headers} {response.text}"
    if "{name}" in route or place:
        text = text.replace(target.model, "MODEL", 1)
    return response.status_code, text.replace(target.id, "ID") if target.id in f"{path} {body}" else text


def all_of_theirs(root, teams):
    decisions = [root.decision({"id": theirs.id}) for *_, theirs in teams.values()]
    return decisions, root.reviews(model=THEIRS), root.read(f"/v1/models/{THEIRS}/revisions")


@pytest.mark.parametrize("role", sorted(ROLES))
def test_every_route_answers_a_scoped_key_as_if_other_models_did_not_exist(role, root, teams, operations):
    assert operations.keys() == WHO_MAY.keys()
    (client, ours, theirs), before = teams[role], all_of_theirs(root, teams)
    traces = re.compile("|".join([SECRET, *(case["id"] for case in before[1])]))
    nothing = Target("absent", theirs.id[:-3] + "-99", theirs.lease, theirs.label)
    planned = Target(PLANNED, nothing.id, ours.lease, ours.label)

    for route, places in operations.items():
        for place in (None, *places):
            let_in, where = is_let_in(role, route), (route, place)
            own, other, absent, unborn = (ask(client, route, each, place) for each in (ours, theirs, nothing, planned))
            assert not traces.search(f"{own} {other} {absent} {unborn}"), where

            if not let_in:
                assert own[0] == 403, where
            elif own[0] not in (200, 409):
                assert "{name}" in route or route.endswith("/image"), f"{route} needs a valid body in body_for"
                assert own[0] == ask(root, route, ours, place)[0], where

            if "{name}" in route or (let_in and (place or "{id}" in route)):
                assert other[0] == 404, where
            if other[0] != 200 or theirs.id in str(body_for(route, theirs)):
                assert other == absent, where
    assert all_of_theirs(root, teams) == before


def test_lists_hold_all_that_is_ours_and_an_unscoped_key_sees_theirs_too(root, teams):
    admin = teams["admin"][0]
    for path in ("/v1/models", "/v1/queues", "/v1/reviews?status=resolved", "/v1/events", "/metrics"):
        assert f'"{OURS}"' in admin.get(path).text, path
        assert f'"{THEIRS}"' in root.get(path).text, path
    assert [BROKEN in client.read("/v1/models")["problems"] for client in (admin, root)] == [False, True]
    assert [client.get("/v2/health/ready").status_code for client in (admin, root)] == [200, 400]
    assert [client.read("/v1/me")["models"] for client in (admin, root)] == [SCOPE, None]


def test_a_claim_that_names_no_model_passes_over_more_urgent_cases_of_others(root, teams):
    reviewer = teams["reviewer"][0]
    (decision,) = root.predict(OURS, [UNSURE], priority=1)
    assert [review["id"] for review in reviewer.claim()] == [decision["id"]]


def test_a_retry_does_not_replay_an_answer_of_a_model_that_the_key_has_lost(teams):
    refused = teams["caller"][0].predict(THEIRS, [UNSURE] * 2, 404, RETRY, context=[THEIRS] * 2)
    assert (refused["type"], refused["detail"]) == (
        "urn:demur:problem:not-found",
        'no model "hush-model"; the models are "ours"',
    )


def test_the_documents_examples_are_of_the_keys_own_model(root, teams):
    document = teams["caller"][0].get("/openapi.json").text
    assert (SECRET in document, f'"{OURS}"' in document) == (False, True)
    assert THEIRS in root.get("/openapi.json").text


def test_metrics_leave_out_the_traffic_of_the_whole_service(root, teams):
    families = text_string_to_metric_families(teams["monitor"][0].get("/metrics").text)
    others = {each.name for family in families for each in family.samples if each.labels.get("model") != OURS}
    assert others == {"demur_database_up"}
    assert root.metric("demur_request_duration_seconds_count")
