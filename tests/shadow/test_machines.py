"""A shadow and a replay, when a machine reviewer answers the cases on which the other version is wrong."""

from contextlib import closing

import pytest

from demur.auth import keys
from demur.bundle.folder import open_model
from demur.client import Client
from demur.db import open_database
from demur.decisions.replay import Replay
from demur.registry.bundles import bundles_of
from tests.support.bundles import write_claims
from tests.support.server import wait_until

UNSURE = [0.5, "gold"]  # Version 1 rejects it, and version 2 accepts it as good.


def test_a_machines_label_is_no_truth_and_its_audits_stand_for_its_cases(server, add_model):
    with closing(open_database(server.database)) as database:
        admin_key = database.write(keys.create, "admin", "admin")
        machine = server.client(database.write(keys.create, "llm", "reviewer", machine=True))
    wait_until(lambda: server.api.get("/v1/me").status_code == 401)
    settings = "shadow = 2\nmachine_seconds = 600\nmachine_audit_rate = 0.5"
    model = add_model(settings, write=lambda folder: (write_claims(folder), write_claims(folder, slope=10)))

    with Client(server.url, admin_key) as admin:
        admin.predict(model, [UNSURE] * 50, context=["bad"] * 40 + ["good"] * 10)
        for case in machine.claim(model, limit=50):
            if case["context"] == "bad":
                machine.act(case, "resolve", label="good")
            else:
                assert machine.act(case, "escalate")["status"] == "pending"
        for_people = admin.claim(model, limit=50)
        audits = len(for_people) - 10
        for case in for_people:
            admin.resolve(case, case.context)
        labels = {"answered": len(for_people), "open": 0, "unanswered": 0}
        compared = wait_until(lambda: (found := admin.comparison(model))["labels"] == labels and found)

    assert 0 < audits < 40
    assert compared["shadow"]["error_rate"]["estimate"] == pytest.approx(2 * audits / (2 * audits + 10))
    assert compared["verdict"] != "better"
    second = open_model(server.models / model / "2")
    with closing(open_database(server.database)) as database:
        replayed = Replay(second, second.policy).run(database, database.read(bundles_of, model), 0).replayed
    assert replayed.error_rate.estimate == pytest.approx(40 / 50)
