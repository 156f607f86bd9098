"""Queues, deadlines and machine reviewers as a team uses them: through the service, with keys."""

from contextlib import closing

import pytest

from demur.auth import keys
from demur.client import Client
from demur.db import open_database
from demur.errors import Forbidden, InvalidInput, TooManyQueues
from tests.support.server import wait_until

UNSURE = [0.5, "gold"]


@pytest.fixture(scope="module")
def key(server):
    def create(name, role, *queues, machine=False):
        with closing(open_database(server.database)) as database:
            return database.write(keys.create, name, role, (), queues, machine)

    return create


@pytest.fixture(scope="module")
def admin_key(server, key):
    made = key("admin", "admin")
    wait_until(lambda: server.api.get("/v1/me").status_code == 401)
    return made


@pytest.fixture(scope="module")
def admin(server, admin_key):
    return server.client(admin_key)


def infer(api, model, status=200, **parameters):
    tensor = {"name": "x", "datatype": "BYTES", "shape": [1, 2], "data": ["0.5", "gold"]}
    return api.call("POST", f"/v2/models/{model}/infer", {"inputs": [tensor], "parameters": parameters}, status)


def test_keys_send_to_and_claim_from_their_own_queues_only(server, key, admin, add_model):
    model = add_model("max_queues = 3")
    with (
        Client(server.url, key("shop", "caller", "de")) as shop,
        Client(server.url, key("alps", "caller", "at", "ch", "li")) as alps,
        Client(server.url, key("anna", "reviewer", "de")) as anna,
    ):
        (german,) = shop.predict(model, [UNSURE])
        (swiss,) = alps.predict(model, [UNSURE], queue="ch")
        infer(admin, model, queue="at", due_seconds=600, queue_policy="for another server")
        admin.predict(model, [UNSURE])
        with pytest.raises(Forbidden, match='may not use the queue "ch"'):
            shop.predict(model, [UNSURE], queue="ch")
        with pytest.raises(InvalidInput, match="queue: is required"):
            alps.predict(model, [UNSURE])
        with pytest.raises(TooManyQueues, match=r"max_queues \(3\)"):
            alps.predict(model, [UNSURE], queue="li")

        with pytest.raises(Forbidden):
            anna.claim(model, queue="ch")
        assert [[(q.queue, q.available) for q in own.queues] for own in anna.queues() if own.model == model] == [
            [("de", 1)]
        ]
        assert [(review.id, review.queue) for review in anna.claim(model, limit=9)] == [(german.id, "de")]
        assert (alps.decision(swiss.id).queue, alps.decision(swiss.id).due_at) == ("ch", None)
    assert [review["id"] for review in admin.claim(model, queue="ch", limit=9)] == [swiss.id]
    assert [review["due_at"] is None for review in admin.reviews(model=model, queue="at")] == [False]
    pending = {name: admin.metric("demur_queue_pending", model=model, queue=name) for name in ("default", "de", "li")}
    assert pending == {"default": 1, "de": 1, "li": None}


def test_a_bad_queue_or_deadline_is_refused_by_name(admin, add_model):
    model = add_model()
    bad = {"queue": ["", "a b", "de\n", "x" * 65, "a\x00", 7], "due_seconds": [0, -1, "4h", True, 1e12]}
    for field, value in ((field, value) for field, values in bad.items() for value in values):
        assert admin.predict(model, [UNSURE], 422, **{field: value})["field"] == field
        assert infer(admin, model, 400, **{field: value})["error"].startswith(f"parameters.{field}: ")
    assert admin.call("POST", "/v1/reviews/claim", {"queue": "a\x00"}, 422)["field"] == "queue"
    assert admin.read("/v1/reviews", 422, status="resolved", overdue=True)["field"] == "overdue"
    assert admin.reviews(model=model) == []


def test_an_overdue_case_is_told_to_its_caller_and_escalated_once_the_owner_says_so(
    server, key, admin, admin_key, add_model
):
    model = add_model("due_seconds = 600")
    reviewer = server.client(key("rolf", "reviewer"))
    with Client(server.url, admin_key) as client:
        client.predict(model, [UNSURE])
        (late,) = client.predict(model, [UNSURE], due_seconds=0.01, queue="de")
        (event,) = wait_until(lambda: [event for event in client.events()[0] if event.model == model])
        assert (event.type, event.decision, event.label, event.queue) == ("review.overdue", late.id, None, "de")
        assert admin.metric("demur_reviews_overdue", model=model) == 1
        assert admin.metric("demur_queue_overdue", model=model, queue="de") == 1
        assert [own.overdue for own in client.queues() if own.model == model] == [1]
        assert "overdue" not in reviewer.get("/v1/queues").text

        client.change_settings(model, {"when_overdue": "escalate"})
        (found,) = wait_until(lambda: client.list_reviews(model, status="escalated", overdue=True)[0])
        assert (found.id, found.overdue, client.decision(late.id).status) == (late.id, True, "pending")
