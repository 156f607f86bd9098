"""The order of claims, and the drawing of audits."""

import random
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import numpy as np

from demur.auth.scopes import EVERYTHING
from demur.reviews import claiming, queue
from demur.reviews.audits import Auditor
from tests.support.store import ACCEPTED, REJECTED, StoredModel

DAY = 86_400


def test_claims_over_several_models_follow_priority_and_then_age(database, model):
    other = StoredModel(database, "other")
    made = [
        which.record([REJECTED], priority)[0]
        for which, priority in [(model, 0), (other, 0), (other, 5), (model, 9), (model, 0)]
    ]
    claimed = [database.write(claiming.claim, EVERYTHING, "r1", None, limit, None) for limit in (1, 2, 9)]
    assert [[review.id for review in part] for part in claimed] == [[made[3]], [made[2], made[0]], [made[1], made[4]]]


def test_a_claim_over_100_models_takes_about_as_many_statements_as_over_one(database):
    models = [StoredModel(database, f"m{number}") for number in range(100)]
    for model in models:
        model.record([REJECTED] * 3 + [ACCEPTED] * 3, audit_rate=1)

    def statements(name, limit):
        with database.transaction(write=True) as tx, patch.object(tx, "run", wraps=tx.run) as run:
            return len(claiming.claim(tx, EVERYTHING, "r1", name, limit, None)), run.call_count

    for name, limit in [("m98", 1), ("m99", 2)]:
        (_, named), (claimed, unnamed) = statements(name, limit), statements(None, limit)
        assert claimed == limit
        assert unnamed <= named + 1  # The second case may have another bundle.
    assert statements(None, 1000)[0] == 594
    assert statements(None, 1) == statements("m0", 1)  # Every review is held now.


def test_concurrent_claims_each_get_their_own_reviews_and_none_goes_empty(database):
    made = [id_ for number in range(10) for id_ in StoredModel(database, f"m{number}").record([REJECTED] * 9)]
    with ThreadPoolExecutor(3) as threads:
        claims = list(
            threads.map(lambda i: database.write(claiming.claim, EVERYTHING, f"r{i}", None, 2, None), range(40))
        )
    taken = {review.id for claim in claims for review in claim}
    assert len(taken) == 80
    assert taken <= set(made)


def test_a_backlog_of_urgent_reviews_cannot_starve_audits(model):
    random.seed(0)
    model.record([REJECTED] * 3000, priority=9)
    audited = set(model.record([ACCEPTED] * 60, audit_rate=1))
    is_audit = [model.claim()[0].id in audited for _ in range(100)] + [r.id in audited for r in model.claim(limit=100)]
    assert 10 <= sum(is_audit[:100]) <= 35
    assert 0 < sum(is_audit[100:150]) < sum(is_audit[100:])  # mixed in, not gathered at one end


def test_audits_stay_within_the_days_budget_and_their_chance_never_reaches_0(database, model):
    settings = {"auditor": Auditor(rng=np.random.default_rng(0)), "audit_rate": 0.5, "audits_per_day": 40}
    model.record([ACCEPTED] * 1000, age=DAY, **settings)
    yesterday = database.read(queue.depths)["m"].audits
    for size in [4] * 40 + [5000] * 3 + [50] * 40:
        model.record([ACCEPTED] * size, **settings)
    assert 35 <= database.read(queue.depths)["m"].audits - yesterday <= 40
    chances = [row[0] for row in database.read(lambda tx: tx.run("SELECT audit_chance FROM requests ORDER BY id"))][1:]
    assert chances[0] == 0.5
    assert 0 < chances[-1] < 0.01


def test_an_audits_label_weighs_as_many_decisions_as_it_stands_for(database, model):
    model.record([ACCEPTED] * 4, audit_rate=0.25)
    model.resolve(model.claim()[0], "b")
    assert database.read(lambda tx: tx.run("SELECT source, weight FROM labels")) == [("audit", 4)]


def test_three_different_verdicts_go_to_an_admin(model):
    model.record([REJECTED], verdicts_needed=2)
    assert [model.resolve(model.claim(label)[0], label) for label in "abc"] == ["pending", "pending", "escalated"]
