"""Paused and disabled webhooks, on both databases."""

from demur.events import deliveries, outbox, webhook_states
from demur.learning import changes
from demur.learning.plan import Step
from demur.registry import revisions
from demur.registry.endpoints import save_webhooks
from tests.support.store import REJECTED, StoredModel

WEEK = 7 * 86_400


def queue_one(database, webhooks):
    model = StoredModel(database, webhooks=webhooks)
    model.record([REJECTED])
    model.resolve(model.claim()[0], "a")
    database.write(outbox.publish_waiting, 10)


def test_a_disabled_webhook_loses_nothing_however_late_it_is_resumed(database):
    queue_one(database, ["hook"])
    database.write(webhook_states.record_failure, "m", "hook", "status 410", 0, True)
    database.write(lambda tx: tx.run("UPDATE events SET created_at = created_at - ?", WEEK))
    database.write(lambda tx: tx.run("UPDATE webhooks SET resumed_at = resumed_at - ?", WEEK))
    assert database.write(deliveries.give_up_on_old, 10) == 0
    assert database.write(deliveries.take_due, "m", "hook", 10, 60) == []

    database.write(webhook_states.resume, "m", database.read(webhook_states.of_model, "m")[0].id)
    assert database.write(deliveries.give_up_on_old, 10) == 0
    assert len(database.write(deliveries.take_due, "m", "hook", 10, 60)) == 1


def test_a_step_of_the_learner_leaves_a_webhook_disabled_and_an_owners_change_does_not(database):
    url = "https://example.org/hook"
    values = {"version": 1, "shadow": 2, "webhooks": [{"url": url, "secret_env": "SECRET"}]}
    database.write(revisions.start, "m")
    database.write(revisions.add, "m", 0, values, "owner")
    database.write(webhook_states.record_failure, "m", url, "status 410", 0, True)

    run = database.write(changes.begin, "m", 1, 1, None)
    database.write(changes.take_step, run, 1, Step("dropped", "It was worse."), {"shadow": None}, False)
    assert "shadow" not in database.read(revisions.in_force, "m").values
    assert database.read(webhook_states.is_stopped, "m", url)

    database.write(revisions.add, "m", 2, values, "owner")
    assert not database.read(webhook_states.is_stopped, "m", url)


def test_a_pause_is_one_webhooks_and_outlasts_a_shorter_one_and_a_reload(database):
    queue_one(database, ["busy", "idle"])
    for seconds in (3600, 1e-6):
        database.write(webhook_states.record_failure, "m", "busy", "status 429", seconds, False)
    database.write(save_webhooks, "m", ["busy", "idle"])
    assert [database.read(deliveries.any_due, "m", url) for url in ("busy", "idle")] == [False, True]
