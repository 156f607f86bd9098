"""Live control in the real service, on both stores."""

import asyncio
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from demur.bundle.folder import open_model
from demur.bundle.live import control_of
from demur.db import open_database
from demur.db.async_database import AsyncDatabase
from demur.jobs.live import DormantPromises
from demur_training.simulating.playing import Pace, play
from tests.support.bundles import write_claims
from tests.support.server import Server, wait_until

CLASSES = ("bad", "good")
LIVE = "live = true\naudits_per_day = 1000000\n"
ERRORS = LIVE + "policy = { max_error_rate = 0.08 }\n"
BUDGET = LIVE + "policy = { max_reject_rate = 0.1 }\n"


def traffic(rows, seed=0, spread=3.0, trust=1.0):
    """Instances of the claims model, and their true classes. With `trust` below 1, the model is too sure."""
    rng = np.random.default_rng(seed)
    amounts = rng.normal(0, spread, rows).clip(-9, 9).round(3)
    return [[amount, "gold"] for amount in amounts.tolist()], 1 * (
        rng.random(rows) < 1 / (1 + np.exp(-trust * amounts))
    )


def live_of(api, model):
    return api.read(f"/v1/models/{model}/quality")["live"]


def tell(api, decisions, truth):
    """Feedback is a label like any other, and one request carries a whole step's."""
    labels = [{"id": each["id"], "label": CLASSES[k]} for each, k in zip(decisions, truth, strict=True)]
    api.call("POST", "/v1/feedback", {"labels": labels})


def audited_ids(api, model):
    return {review["id"] for review in api.reviews(model=model) if review["kind"] == "audit"}


@pytest.mark.parametrize(
    "settings", [ERRORS, BUDGET, LIVE + 'policy = { max_class_reject_rates = { "*" = 0.2 } }'], ids=lambda s: s[46:62]
)
def test_the_service_and_the_simulation_decide_alike(server, api, add_model, settings):
    name, (instances, truth) = add_model(settings, audit_rate=0.2), traffic(800, spread=2, trust=0.4)
    decisions, used = [], []
    for start in range(0, 800, 100):
        decisions += (step := api.predict(name, instances[start : start + 100]))
        used.append(api.decision(step[0])["history"][0]["rule"])
        tell(api, step, truth[start : start + 100])
        live = live_of(api, name)  # Reading it counts the labels that wait.

    audited = audited_ids(api, name)
    drawn = iter(
        np.flatnonzero([each["id"] in audited for each in decisions[start : start + 100] if each["label"]])
        for start in range(0, 800, 100)
    )
    model = open_model(server.models / name)
    scored = model.bundle.score(model.bundle.runtime.prepare(instances), model.settings)
    control = control_of(model.bundle, model.policy, model.settings)
    played = play(scored, truth, model.settings, control, Pace(), lambda chances: next(drawn))

    assert [each["outcome"] == "accepted" for each in decisions] == played.accepted.tolist()
    assert used == [step.rule.describe() for step in played.steps]
    assert len({str(rule) for rule in used}) > 2
    assert (live["allowance"], live["state"]) == (played.allowance.max(), played.steps[-1].state)
    assert [point["decisions"] for point in live["series"]] == list(range(100, 801, 100))


def test_late_unordered_and_corrected_labels_end_in_the_true_count(api, add_model):
    name, (instances, truth) = add_model(ERRORS + 'feedback = "complete"'), traffic(300, trust=0.3)
    decisions = api.predict(name, instances)
    accepted = [each["outcome"] == "accepted" for each in decisions]
    wrong = sum(each["label"] not in (None, CLASSES[k]) for each, k in zip(decisions, truth, strict=True))
    waiting = live_of(api, name)
    assert waiting["unchecked"] == sum(accepted)
    assert waiting["allowance"] >= 0.9 * sum(accepted)

    tell(api, decisions[200:], 1 - truth[200:])
    tell(api, decisions[::-1], truth[::-1])
    live = live_of(api, name)
    assert (live["counted"], live["allowed"]) == (wrong, pytest.approx(0.08 * sum(accepted), abs=0.06))
    assert live["unchecked"] == 0
    assert live["allowance"] < waiting["allowance"]


def test_a_complaint_about_a_decision_that_was_not_audited_does_not_count(api, add_model):
    name = add_model(ERRORS, audit_rate=0.1)
    decisions = api.predict(name, [[9, "gold"]] * 100)
    before, audited = live_of(api, name), audited_ids(api, name)
    others = [each for each in decisions if each["id"] not in audited]
    tell(api, others, [0] * len(others))
    assert len(others) == 90
    assert live_of(api, name)["counted"] == before["counted"] < 1


def test_it_is_blind_while_audits_wait_and_sees_again_when_reviewers_answer(api, add_model):
    name = add_model(ERRORS, audit_rate=0.25)
    assert (empty := live_of(api, name))["state"] == "holding"
    assert empty["series"] == []
    api.predict(name, [[9, "gold"]] * 100)
    assert live_of(api, name)["state"] == "blind"
    assert api.metric("demur_live_state", model=name, state="blind") == 1
    for review in api.claim(name, limit=25):
        api.act(review, "resolve", label="good")
    assert (live := live_of(api, name))["state"] == "holding"
    assert live["unchecked"] == 0


def test_the_days_audits_are_not_exceeded_and_the_allowance_shows_it(api, add_model):
    name = add_model(ERRORS.replace("1000000", "10"), audit_rate=0.05)
    for _ in range(10):
        api.predict(name, [[9, "gold"]] * 300)
    live = live_of(api, name)
    assert live["audits"] <= 10
    assert live["state"] == "blind"
    assert live["allowance"] > 2000


def test_requests_with_a_policy_and_the_emergency_switch_stay_outside_the_promise(api, add_model):
    name, (instances, _) = add_model(BUDGET), traffic(150)
    own = api.predict(name, instances, policy={"max_reject_rate": 0.1})
    assert live_of(api, name)["decisions"] == 0
    for _ in range(2):  # The second is a retry.
        api.predict(name, [[0, "gold"]] * 150, headers={"idempotency-key": name})
    assert live_of(api, name)["decisions"] == 150
    assert live_of(api, name)["state"] == "recovering"
    assert [d["outcome"] for d in api.predict(name, instances, policy={"max_reject_rate": 0.1})] == [
        d["outcome"] for d in own
    ]
    change(api, name, review_everything=True)
    api.predict(name, instances)
    assert (live := live_of(api, name))["decisions"] == 150
    assert "emergency" in live["action"]


def test_labels_for_a_promise_that_is_not_in_force_leave_its_inbox_and_count_when_it_is_back(server, api, add_model):
    name, (instances, truth) = add_model(ERRORS + 'feedback = "complete"'), traffic(150, trust=0.3)
    decisions = api.predict(name, instances)
    wrong = sum(each["label"] not in (None, CLASSES[k]) for each, k in zip(decisions, truth, strict=True))
    change(api, name, live=False)
    tell(api, decisions, truth)
    with closing(AsyncDatabase(open_database(server.database))) as database:

        async def rows_after_two_runs():
            job = DormantPromises(SimpleNamespace(database=database))
            await job.count()
            await job.count()
            return await database.read(lambda tx: tx.value("SELECT count(*) FROM live_inbox"))

        assert asyncio.run(rows_after_two_runs()) == 0
    change(api, name, live=True)
    live = live_of(api, name)
    assert (live["decisions"], live["counted"], live["unchecked"]) == (150, wrong, 0)


def test_a_cost_cannot_be_made_live(api, add_model):
    name = add_model()
    assert "keeps a bound" in change(api, name, 422, live=True)["detail"]
    assert live_of(api, name) is None


def change(api, model, status=200, **settings):
    revision = api.read(path := f"/v1/models/{model}/settings")["revision"]
    return api.call("PATCH", path, {"revision": revision, "settings": settings}, status)


def test_replicas_share_a_debt_that_a_crash_and_a_promotion_do_not_forgive(tmp_path, database_url):
    for slope in (1, 2):
        write_claims(tmp_path / "models/m", "version = 1\n" + BUDGET, slope)
    with Server(tmp_path, database=database_url) as first, Server(tmp_path, database=database_url) as second:
        unsure = [[0.001, "gold"]] * 90
        assert all(each["outcome"] == "rejected" for each in first.api.predict("m", unsure))
        first.kill()  # It had too few decisions for a step.
        wait_until(lambda: live_of(second.api, "m")["thresholds"]["threshold"] == "-inf")
        change(second.api, "m", version=2)
        assert all(each["outcome"] == "accepted" for each in second.api.predict("m", unsure))
        live = live_of(second.api, "m")
        assert (live["decisions"], live["counted"], live["allowed"], live["confidence"]) == (180, 90, 18, 1)
