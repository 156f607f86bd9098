"""Rates by group, on both stores."""

from functools import partial

import numpy as np
import pytest

from demur.auth.scopes import EVERYTHING
from demur.client import Client
from demur.decisions import correcting, erasure
from demur.errors import InvalidInput
from demur.quality.groups import figures
from demur.records import cohorts, groups
from demur.records.buckets import DAY
from demur.records.ids import decision_id
from tests.quality.test_report import exact_interval, limits
from tests.records.test_counts import AUDIT_ALL, judge_all, roll_up_all
from tests.support.store import ACCEPTED, REJECTED, remove_old_requests
from tests.support.world import draw, review_all, write_world


def test_each_groups_rates_are_those_of_its_own_decisions(server, api, add_model):
    model = add_model(audit_rate=1, write=write_world)
    instances, truth = draw(np.random.default_rng(1), 60)
    regions = ["north", "<b>south\0", None] * 20
    contexts = [{"truth": name, "customer": {"region": region}} for name, region in zip(truth, regions, strict=True)]
    with Client(server.url) as client:
        assert client.quality(model)["groups"] == {}
        change = partial(client.change_settings, model, revision=client.settings(model).revision)
        for bad in (["plan", "plan"], list("abcdef"), "plan", [""], [3], ["a\0"]):
            with pytest.raises(InvalidInput, match="group_by"):
                change({"group_by": bad})
        change({"group_by": ["plan", "customer.region", "age"]})
        decisions = api.predict(model, instances, context=contexts)
        review_all(api, model)
        found = client.quality(model)["groups"]

    for field, values in (("plan", [row[2] for row in instances]), ("customer.region", regions)):
        assert found[field].keys() == {value or "(missing)" for value in values}
        for value in set(values):
            own = [(d["label"], true) for d, true, v in zip(decisions, truth, values, strict=True) if v == value]
            wrong, group = [label != true for label, true in own if label], found[field][value or "(missing)"]
            assert (group["decisions"], group["reject_rate"]) == (len(own), pytest.approx(1 - len(wrong) / len(own)))
            assert group["reject_rate_interval"] == exact_interval(len(own) - len(wrong), len(own))
            assert limits(group["audited_error_rate"]) == exact_interval(sum(wrong), len(wrong))
    assert (len(found["age"]), sum(group["decisions"] for group in found["age"].values())) == (5, 60)


def record(model, names, made=ACCEPTED, **settings):
    request = model.request([made] * len(names), groups={"who": names})
    (recorded,) = model.record_batch([request], group_by=["who"], **settings)
    return [decision_id(recorded.request, i) for i in range(len(names))]


def counted(model):
    """By group: the decisions, the audits and the errors."""
    found = model.database.read(lambda tx: figures(tx, "m", ["who"], cohorts.of_model(tx, "m", None), 0))["who"]
    audited = {name: group.audited_error_rate for name, group in found.items()}
    return {name: (found[name].decisions, *((a.audits, a.errors) if a else (0, 0))) for name, a in audited.items()}


def sweep(database, retain_seconds=None):
    database.write(groups.remove_names, "m", "who", database.read(groups.unused_names, "m", "who", retain_seconds))
    return {bytes(name).decode() for (name,) in database.read(lambda tx: tx.run("SELECT name FROM group_names"))}


def test_the_commonest_50_values_are_named_and_idle_ones_give_way(database, model):
    record(model, [*map(str, range(500)), "big", "big", "(missing)"], age=40 * DAY)
    record(model, ["big", "new"], REJECTED)
    roll_up_all(model)
    found = counted(model)
    assert (len(found), found["big"][0], found["(missing)"][0], found["(other)"][0]) == (52, 3, 1, 452)
    assert sweep(database) == {"big"}
    record(model, ["new"])
    assert {name: each[0] for name, each in counted(model).items()} == {
        "(other)": 501,
        "big": 3,
        "(missing)": 1,
        "new": 1,
    }


def test_erasure_takes_a_decision_and_its_label_out_of_their_group_and_then_the_name_goes(database, model):
    ann, bob, _ = record(model, ["ann", "bob", "bob"], **AUDIT_ALL)
    judge_all(model, "b")
    database.write(correcting.correct, bob, EVERYTHING, "admin", "a", None)
    assert counted(model) == {"bob": (2, 2, 1), "ann": (1, 1, 1)}
    for _ in range(2):
        database.write(erasure.erase, ann, EVERYTHING, "admin")
    assert counted(model) == {"bob": (2, 2, 1), "(other)": (1, 1, 1)}
    assert sweep(database) == {"bob"}
    database.write(correcting.correct, ann, EVERYTHING, "admin", "a", None)
    assert counted(model) == {"bob": (2, 2, 1), "(other)": (1, 1, 0)}


def test_retention_removes_old_names_and_keeps_their_counts(database, model):
    record(model, ["old", "both"], age=3 * DAY)
    record(model, ["both"])
    remove_old_requests(database, model.bundle.id, DAY)
    assert sweep(database, DAY) == {"both"}
    assert database.read(lambda tx: tx.value("SELECT count(*) FROM decision_groups")) == 1
    assert counted(model) == {"both": (2, 0, 0), "(other)": (1, 0, 0)}
