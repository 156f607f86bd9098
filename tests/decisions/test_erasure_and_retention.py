"""Erasure and retention, on both databases."""

import numpy as np
import pytest

from demur.auth.scopes import EVERYTHING
from demur.decisions import erasure
from demur.errors import NotFound
from demur.events import deliveries, outbox
from demur.records.idempotency import Key
from tests.support.store import ACCEPTED, REJECTED, StoredModel, remove_old_requests

DAY = 86_400


def test_erasure_reaches_the_probabilities_kept_for_a_replay(database, model):
    shares = np.float64([[0.9, 0.1, 0], [0.8, 0.1, 0.1]])
    request = model.request([ACCEPTED] * 2, key=Key("caller", "k", "body"), probabilities=shares.tobytes())
    database.write(erasure.erase, f"{model.record_batch([request])[0].request}-0", EVERYTHING, "")
    np.testing.assert_array_equal(
        np.frombuffer(model.record_batch([request])[0].probabilities), [np.nan] * 3 + [0.8, 0.1, 0.1]
    )


def test_retention_keeps_a_review_until_its_answer_has_been_there_long_enough(database):
    model = StoredModel(database, webhooks=["hook"])
    reviewed, neighbour = model.record([REJECTED, ACCEPTED], contexts=["kept", "old"], age=2 * DAY)
    (young,) = model.record([ACCEPTED], age=DAY / 2)

    def sweep(age):
        remove_old_requests(database, model.bundle.id, age)
        return database.write(outbox.remove_old, "m", age, 100)

    sweep(DAY)
    assert [model.read(decision).context for decision in (reviewed, neighbour)] == ["kept", None]
    model.resolve(model.claim()[0], "b", "a note")
    sweep(DAY)
    assert (model.read(reviewed).label, model.read(young).instance) == ("b", {"x": 0})

    assert sweep(0) == 0  # the webhook has not taken the event yet
    with pytest.raises(NotFound):
        model.read(reviewed)
    (delivery,) = database.write(deliveries.take_due, "m", "hook", 10, 60)
    assert database.write(deliveries.take_due, "m", "hook", 10, 60) == []
    database.write(deliveries.finish, "hook", {delivery.position: None})
    assert sweep(0) == 1
    for table in ("requests", "payloads", "reviews", "verdicts", "history", "labels"):
        assert database.read(lambda tx, table=table: tx.run(f"SELECT * FROM {table}")) == []
