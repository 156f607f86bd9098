"""`demur.client` against the real server."""

import asyncio
import inspect
import math
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import httpx
import numpy as np
import pytest

from demur import errors
from demur.client import AsyncClient, Client, PartlyDecided
from demur.client.calls import polling
from demur.errors import Conflict, InvalidInput, NotFound, Unavailable
from tests.support.bundles import write_scores
from tests.support.relay import Relay
from tests.support.server import Server, free_port, wait_until

SURE, UNSURE = [9, "gold"], [0.5, "gold"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("client")) as running:
        yield running


@pytest.fixture
def client(server):
    with Client(server.url) as connected:
        yield connected


def test_a_large_call_is_split_and_lost_answers_store_nothing_twice(server, api, add_model):
    model = add_model()
    amounts = np.linspace(-9, 9, 2_500)
    with Relay(server.url) as relay, Client(relay.url) as client:
        relay.faults += ["drop", None, 502, "drop"]
        decisions = client.predict(model, [[x, "gold"] for x in amounts], probabilities=True, context=range(2_500))
        assert len(relay.paths) == 6
    np.testing.assert_allclose([d.probabilities[1] for d in decisions], 1 / (1 + np.exp(-amounts)), atol=1e-6)
    assert api.metric("demur_decisions_total", model=model) == len({d.id for d in decisions}) == 2_500
    assert api.read(f"/v1/decisions/{decisions[2_400].id}")["context"] == 2_400


def test_large_contexts_are_split_by_size(client, add_model):
    assert len(client.predict(add_model(), [SURE] * 300, context=["x" * 60_000] * 300)) == 300


def test_ones_own_key_makes_the_whole_call_repeatable(client, add_model):
    model = add_model()
    first, again, other = (client.predict(model, [SURE] * 1_001, idempotency_key=key) for key in ("ü 1", "ü 1", "2"))
    assert first == again
    assert not {d.id for d in first} & {d.id for d in other}


def test_a_bad_instance_in_a_later_part_is_placed_and_the_earlier_decisions_are_kept(client, add_model):
    with pytest.raises(PartlyDecided, match=r'instances\[1002\].amount: expected a number, got "x"') as failed:
        client.predict(add_model(), [SURE] * 1_002 + [["x", "gold"]])
    assert len(failed.value.decisions) == 1_000
    assert failed.value.__cause__.field == "instances[1002].amount"


def test_arrays_and_nan_are_understood_and_refusals_name_their_cause(client, add_model):
    model, scores = add_model(), add_model(write=write_scores)
    assert client.predict(scores, np.float32([[0.0, 1.0, 0.0]]))[0].label == "dog"
    (missing,) = client.predict(model, [{"amount": np.float32("nan"), "plan": np.str_("gold")}])
    assert client.decision(missing.id).instance == {"amount": None, "plan": "gold"}
    assert client.predict(model, []) == []
    with pytest.raises(InvalidInput, match=r"instances\[0\].amount: expected a finite number"):
        client.predict(model, [[math.inf, "gold"]])
    with pytest.raises(InvalidInput, match="put a single one in a list"):
        client.predict(model, {"amount": 1, "plan": "gold"})
    with pytest.raises(NotFound, match=r'no model "\.\."'):
        client.model("..")


def test_an_absent_service_is_unavailable_once_the_retries_run_out():
    with (
        Client(f"http://127.0.0.1:{free_port()}", retry_seconds=0.3) as client,
        pytest.raises(Unavailable, match="no answer"),
    ):
        client.models()


def test_final_labels_wait_for_the_reviewers(client, add_model):
    model = add_model()
    decisions = client.predict(model, [SURE, UNSURE, UNSURE])
    assert client.final_labels(decisions, timeout=0.1) == ["good", None, None]
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(client.final_labels, decisions)
        client.cancel(decisions[2].id)
        for review in client.reviews(model, reviewer="r1", until_empty=True):
            client.resolve(review, "bad")
        assert waiting.result() == ["good", "bad", None]
    assert client.feedback({decisions[0].id: "bad", "nonsense": "bad"}) == ["nonsense"]
    assert {event.type for event in client.events()[0] if event.model == model} == {
        "review.cancelled",
        "review.resolved",
    }


def test_final_labels_of_thousands_take_few_requests(server, client, add_model):
    model = add_model()
    decisions = client.predict(model, [UNSURE] * 5_001)
    for review in client.claim(model, reviewer="r1", limit=2):
        client.resolve(review, "bad")
    with Relay(server.url) as relay, Client(relay.url, retry_seconds=0) as counted:
        assert counted.final_labels(decisions[::-1], timeout=0.5) == [None] * 4_999 + ["bad"] * 2
        assert len(relay.paths) <= 4
    with pytest.raises(NotFound, match="no decision has the id gone"):
        client.final_labels([decisions[2], decisions[3].model_copy(update={"id": "gone"})])


def test_final_labels_are_read_one_by_one_from_a_service_without_the_route(server, client, add_model):
    async def to_a_missing_route(request):
        request.url = request.url.copy_with(path=request.url.path.replace("/labels", "/missing"))

    model = add_model()
    decisions = client.predict(model, [UNSURE, UNSURE, SURE])
    client.resolve(client.claim(model, reviewer="r1")[0], "bad")
    with Client(server.url, event_hooks={"request": [to_a_missing_route]}) as older:
        assert older.final_labels(decisions, timeout=0) == ["bad", None, "good"]


def test_a_claim_whose_answer_is_lost_gets_its_own_cases_and_no_other_workers(server, client, add_model):
    model = add_model()
    ids = [decision.id for decision in client.predict(model, [UNSURE] * 6)]
    (others,) = client.claim(model, reviewer="shared", idempotency_key="wörker 1")
    with Relay(server.url) as relay, Client(relay.url) as unlucky:
        relay.faults += ["drop", 502]
        assert {review.id for review in unlucky.claim(model, reviewer="shared", limit=2)} == set(ids[1:3])
    assert [review.lease for review in client.claim(model, reviewer="shared", idempotency_key="wörker 1")] == [
        others.lease
    ]
    assert {review.id for review in client.claim(model, reviewer="shared", limit=3, resume=True)} == set(ids[:3])


def test_two_loops_that_skip_the_same_case_go_on_to_all_the_others(client, api, add_model):
    model = add_model()
    hard, *easy = client.predict(model, [UNSURE] * 9)
    loops = [client.reviews(model, reviewer=name, until_empty=True) for name in ("r1", "r2")]
    for loop in loops:
        assert next(loop).id == hard.id
        client.resolve(next(loop), "good")
    for loop in loops:
        for review in loop:
            client.resolve(review, "good")
    assert client.final_labels(easy, timeout=0) == ["good"] * 8
    assert [review["id"] for review in api.reviews(model=model)] == [hard.id]


@pytest.mark.parametrize(("names", "status"), [(["r1"], "pending"), (["r1", "r2"], "escalated")])
def test_waiting_loops_escalate_a_case_only_if_more_than_one_leaves_it(
    server, api, add_model, monkeypatch, names, status
):
    model, pauses = add_model(), []
    (decision,) = api.predict(model, [UNSURE])

    async def stop_at_every_tenth_pause(*_, **__):
        pauses.append(None)
        if len(pauses) % 10 == 0:
            raise TimeoutError

    monkeypatch.setattr(polling, "pace", stop_at_every_tenth_pause)
    monkeypatch.setattr(polling, "LONGEST_SECONDS", 0)
    with Client(server.url) as client:
        for name in names:
            loop = client.reviews(model, reviewer=name)
            assert next(loop).id == decision["id"]
            with pytest.raises(TimeoutError):
                next(loop)
    assert [review["id"] for review in api.reviews(model=model, status=status)] == [decision["id"]]


def test_the_loop_keeps_its_lease_past_its_end_and_releases_what_it_leaves(client, api, add_model):
    model = add_model()
    slow, skipped = client.predict(model, [UNSURE] * 2)
    seen = []
    for review in client.reviews(model, reviewer="r1", lease_seconds=1.5, until_empty=True):
        seen.append(review.id)
        if review.id == slow.id:
            wait_until(lambda review=review: datetime.now(UTC) > review.lease_expires_at)
            (taken,) = api.claim(model, reviewer="r2", limit=2)
            assert taken["id"] == skipped.id
            api.act(taken, "release")
            client.resolve(review, "good")
    assert seen == [slow.id, skipped.id]

    for review in client.reviews(model, reviewer="r1"):  # noqa: B007
        break
    assert [each["id"] for each in api.claim(model, reviewer="r2")] == [skipped.id]
    with pytest.raises(Conflict):
        client.resolve(review, "good")


def test_async_callers_get_the_same_methods(server, add_model):
    model = add_model()

    async def review(client):
        async for case in client.reviews(model, reviewer="r1", until_empty=True):
            await client.resolve(case, "bad")

    async def job():
        async with AsyncClient(server.url) as client:
            decisions = await client.predict(model, [SURE, UNSURE])
            return (await asyncio.gather(client.final_labels(decisions), review(client)))[0]

    assert asyncio.run(job()) == ["good", "bad"]
    public = [name for name in dir(AsyncClient) if not name.startswith("_")]
    for name in ["__init__", *public]:
        assert inspect.signature(getattr(Client, name)) == inspect.signature(getattr(AsyncClient, name))


def test_a_script_may_fork_and_need_not_close_its_client(server, add_model):
    script = f"""
import os, sys
from demur.client import Client
client = Client({server.url!r})
client.models()
if os.fork():
    os.wait()
print(client.predict({add_model()!r}, [{SURE}])[0].label, "fastapi" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60, check=True)
    assert (done.stdout, done.stderr) == ("good False\n" * 2, "")


def test_a_script_that_exits_in_the_middle_of_its_loop_releases_the_review(server, api, add_model):
    model = add_model()
    (decision,) = api.predict(model, [UNSURE])
    script = f"""
from demur.client import Client
loop = Client({server.url!r}).reviews({model!r}, reviewer="r1")
print(next(loop).id)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60, check=True)
    assert (done.stdout.strip(), done.stderr) == (decision["id"], "")
    assert [review["id"] for review in api.claim(model, reviewer="r2")] == [decision["id"]]


def test_ctrl_c_stops_a_call_and_leaves_the_client_usable():
    cancelled = threading.Event()

    async def answer(request):
        if request.url.path == "/v1/events":
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
            try:
                await asyncio.Event().wait()
            finally:
                cancelled.set()
        return httpx.Response(200, json={"models": []})

    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with Client(transport=httpx.MockTransport(answer)) as client:
            with pytest.raises(KeyboardInterrupt):
                client.events()
            assert cancelled.wait(30)
            assert client.models() == []
    finally:
        signal.signal(signal.SIGUSR1, before)


def test_an_error_has_the_class_of_its_problem_type(server, client, add_model):
    model = add_model("max_pending = 1")
    client.predict(model, [UNSURE], idempotency_key="k")
    with pytest.raises(errors.IdempotencyKeyReused):
        client.predict(model, [SURE], idempotency_key="k")
    with Client(server.url, retry_seconds=0) as impatient, pytest.raises(errors.QueueFull):
        wait_until(lambda: not impatient.predict(model, [UNSURE]))
    (review,) = client.claim(model, reviewer="r1")
    client.release(review)
    with pytest.raises(errors.LeaseReleased):
        client.resolve(review, "good")
    client.cancel(review.id)
    with pytest.raises(errors.ReviewCancelled):
        client.resolve(review, "good")


@pytest.mark.parametrize(
    ("status", "code", "expected"),
    [
        (409, "urn:demur:problem:of-a-later-release", Conflict),
        (409, "about:blank", Conflict),
        (409, "urn:demur:problem:not-found", Conflict),
        (413, "urn:demur:problem:too-large", errors.TooLarge),
        (413, None, InvalidInput),
        (504, None, Unavailable),
        (500, "urn:demur:problem:internal-error", errors.DemurError),
    ],
)
def test_the_status_decides_where_the_type_is_unknown_absent_or_contradicts_it(status, code, expected):
    problem = {"json": {"type": code, "detail": "no"}, "headers": {"content-type": "application/problem+json"}}
    transport = httpx.MockTransport(lambda _: httpx.Response(status, **problem if code else {"text": "a proxy"}))
    with Client(retry_seconds=0, transport=transport) as client, pytest.raises(errors.DemurError) as raised:
        client.models()
    assert raised.type is expected


def test_a_correction_can_name_the_revision_that_it_replaces(client, add_model):
    (decision,) = client.predict(add_model(), [UNSURE])
    seen = client.decision(decision.id).revision
    assert client.correct(decision.id, "bad", "checked", revision=seen).label == "bad"
    with pytest.raises(errors.DecisionChanged, match='its label is now "bad"'):
        client.correct(decision.id, "good", revision=seen)
    assert client.correct(decision.id, "good").label == "good"


def test_a_preview_counts_no_more_audits_than_a_day_allows(client, add_model):
    model = add_model("audits_per_day = 5", audit_rate=0.5)
    client.predict(model, [SURE] * 900 + [UNSURE] * 100)
    expected = client.preview(model, {"cost": 0.2})["expected"]
    assert (expected["review_rate"] - expected["reject_rate"]) * 1000 == pytest.approx(5)


def test_it_says_whose_key_it_has_and_describes_a_version(client, add_model):
    me, version = client.me(), client.version(model := add_model(), 1)
    assert (me.name, me.role, me.models, me.open) == (None, "admin", None, True)
    assert (version.name, version.classes) == (model, ["bad", "good"])
    assert [feature["name"] for feature in version.features] == ["amount", "plan"]
