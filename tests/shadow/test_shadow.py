"""A shadow in a running service. Version 1 rejects an amount below 1.39, and a slope of 10 rejects below 0.139."""

import shutil
from contextlib import closing
from itertools import pairwise

import numpy as np
import pytest
from onnx import helper

from demur.arrays import NO_LABEL
from demur.auth.scopes import EVERYTHING
from demur.bundle.folder import promote
from demur.client import Client
from demur.db import open_database
from demur.decisions import correcting, feedback
from demur.errors import InvalidInput, NotFound
from demur.shadow import cases, costs
from tests.support.bundles import linear, number, onnx_model, write_bundle, write_claims
from tests.support.reviewers import work
from tests.support.server import Server, wait_until
from tests.support.store import ACCEPTED, REJECTED, remove_old_requests

SURE, UNSURE, TOSS_UP = [9, "gold"], [0.5, "gold"], [0.05, "gold"]


@pytest.fixture(scope="module")
def client(server):
    with Client(server.url) as client:
        yield client


def change(client, model, **settings):
    return client.change_settings(model, settings)


@pytest.fixture
def shadowed(add_model, client):
    """Adds a model whose version 2 is its shadow."""

    def add(second=lambda folder: write_claims(folder, slope=10), settings="", audit_rate=0):
        model = add_model(settings, audit_rate, lambda folder: (write_claims(folder), second(folder)))
        change(client, model, shadow=2)
        return model

    return add


def compared(client, model, decisions, still_open=None):
    def done():
        found = client.comparison(model)
        return found["decisions"] == decisions and still_open in (None, found["labels"]["open"]) and found

    return wait_until(done)


def answer_all(api, model, label):
    while reviews := api.claim(model, limit=50):
        for review in reviews:
            api.act(review, "resolve", label=label)


def rows_of(server, table):
    with closing(open_database(server.database)) as database:
        return database.read(lambda tx: tx.value(f"SELECT count(*) FROM {table}"))


def test_a_shadow_decides_nothing_and_is_found_better_from_the_reviews_until_it_is_promoted(api, client, shadowed):
    model = shadowed()
    made = api.predict(model, [UNSURE] * 50 + [SURE] * 40 + [TOSS_UP] * 10)
    assert [each["outcome"] for each in made].count("rejected") == 60
    found = compared(client, model, 100)
    assert found["served"] == {"version": 1, "reject_rate": 0.6, "error_rate": None}
    assert found["shadow"] == {"version": 2, "reject_rate": 0.1, "error_rate": None}
    assert (found["agreement"], found["verdict"], found["labels"]["open"]) == (0.5, "undecided", 50)
    assert (client.quality(model)["decisions"], len(api.reviews(model=model))) == (100, 60)
    assert api.metric("demur_decisions_total", model=model) == 100
    assert api.metric("demur_shadow_decisions_total", model=model, result="scored") == 100

    answer_all(api, model, "good")
    assert compared(client, model, 100, still_open=0)["verdict"] == "better"
    assert api.metric("demur_shadow_verdict", model=model, verdict="better") == 1
    assert change(client, model, version=2).settings["shadow"] is None
    with pytest.raises(NotFound, match="has no shadow"):
        client.comparison(model)


def test_audits_judge_a_shadow_with_other_features_and_classes_and_complaints_do_not(api, client, shadowed):
    def contrary(folder):  # It takes only the amount, and calls a high one bad.
        write_bundle(folder, ("good", "new", "bad"), [number("amount")], linear([[0, 0, 1]]))

    model = shadowed(contrary, audit_rate=0.5)
    made = api.predict(model, [SURE] * 80)
    audited = {review["id"] for review in api.reviews(model=model)}
    complaints = [{"id": each["id"], "label": "bad"} for each in made]
    api.call("POST", "/v1/feedback", {"labels": [each for each in complaints if each["id"] not in audited]})
    answer_all(api, model, "good")
    api.call("POST", "/v1/feedback", {"labels": complaints})
    for each in made[:20]:
        client.correct(each["id"], "bad")
    found = compared(client, model, 80, still_open=0)
    assert (found["served"]["error_rate"]["estimate"], found["shadow"]["error_rate"]["estimate"]) == (0, 1)
    assert (found["labels"]["answered"], found["agreement"], found["verdict"]) == (40, 0, "worse")


def test_feedback_gives_a_cases_label_only_if_it_came_before_the_verdict(database, model):
    early, late = decisions = model.record([REJECTED] * 2)
    database.write(
        cases.add, 1, [cases.WaitingCase(decision, 0, 0, 0.2, costs.REJECTED, 0, 1) for decision in decisions]
    )
    database.write(feedback.add, [(early, "c")], "caller", EVERYTHING)
    for review in model.claim(limit=2):
        model.resolve(review, "b")
    database.write(feedback.add, [(late, "c")], "caller", EVERYTHING)
    assert database.read(cases.find_settled, 1, "")[0] == {early: 2, late: 1}


def test_a_case_that_waits_for_feedback_ends_when_retention_removes_its_decision(database, model):
    (decision,) = model.record([ACCEPTED])
    database.write(cases.add, 1, [cases.WaitingCase(decision, 0, 0, 0.2, 0, 0, 1, by_feedback=1)])
    assert database.read(cases.find_settled, 1, "")[0] == {}
    remove_old_requests(database, model.bundle.id, -1)
    assert database.read(cases.find_settled, 1, "")[0] == {decision: NO_LABEL}


def test_a_neglected_review_does_not_hold_back_for_ever_those_that_an_admin_settled(database, model):
    row = (1, "m", 1, 2, 1, 0, 0)
    database.write(
        lambda tx: tx.insert("comparisons", "id, model, served, shadow, revision, decisions, dropped", [row])
    )
    model.record([REJECTED])
    model.claim("away")
    (picked,) = model.record([REJECTED])
    database.write(cases.add, 1, [cases.WaitingCase(picked, 0, 0, 0.2, costs.REJECTED, 0, 1)])
    database.write(correcting.correct, picked, EVERYTHING, "admin", "c", None)
    for answered, settled in ((5, {}), (100, {picked: 2})):
        model.record([REJECTED] * answered)
        work(model, "r1")
        assert database.read(cases.find_settled, 1, "")[0] == settled


def test_a_review_that_an_admin_picks_out_waits_for_its_turn_and_a_cancelled_one_has_no_label(api, client, shadowed):
    model = shadowed()
    made = api.predict(model, [UNSURE] * 5)
    client.correct(made[4]["id"], "bad")
    client.cancel(made[3]["id"])
    api.act(api.claim(model)[0], "resolve", label="good")
    found = compared(client, model, 5, still_open=3)
    assert (found["labels"]["unanswered"], found["shadow"]["error_rate"]["estimate"]) == (1, 0)
    answer_all(api, model, "good")
    assert compared(client, model, 5, still_open=0)["shadow"]["error_rate"]["estimate"] == 0.25


def test_each_version_solves_a_requests_policy_on_its_own_rows(api, client, shadowed):
    def timid(folder):  # Its calibration rows show errors even where it is surer than of the traffic.
        margins = np.linspace(10, 15, 100)
        rows = np.c_[0 * margins, margins], [0] * 10 + [1] * 90
        write_bundle(folder, ("bad", "good"), [number("amount")], linear([[0, 1]]), calibration=rows)

    model = shadowed(timid)
    api.predict(model, [SURE] * 3, policy={"max_error_rate": 0.02})
    api.predict(model, [SURE])
    found = compared(client, model, 4)
    assert (found["served"]["reject_rate"], found["shadow"]["reject_rate"]) == (0, 0.75)


def test_requests_that_the_shadow_would_refuse_are_counted_and_their_values_are_not_quoted(api, client, shadowed):
    model = shadowed(lambda folder: write_bundle(folder, ("bad", "good"), [number("plan")], linear([[0, 1]])))
    api.predict(model, [SURE, [9, None]])
    api.predict(model, [[9, None]])
    found = compared(client, model, 3)
    assert found["refused"] == 2
    assert found["last_problem"] == 'version 2 refuses some values of "plan"'


def test_a_change_of_policy_starts_again_and_another_change_does_not(api, client, shadowed):
    model = shadowed()
    api.predict(model, [UNSURE] * 3)
    since = compared(client, model, 3)["since"]
    change(client, model, audit_rate=0.1, review_everything=True)
    api.predict(model, [SURE] * 5)
    change(client, model, review_everything=False)
    api.predict(model, [UNSURE])
    assert compared(client, model, 4)["since"] == since
    change(client, model, policy={"cost": 0.1})
    assert client.comparison(model)["decisions"] == 0


def test_a_shadow_that_cannot_be_served_is_refused(server, client, add_model):
    model = add_model(
        write=lambda folder: [write_claims(folder), write_claims(folder), (folder / "2/model.onnx").write_text("")]
    )
    for version, cause in ((1, "is the served version"), (2, "cannot be loaded"), (3, "does not exist")):
        with pytest.raises(InvalidInput, match=rf"settings.shadow: {version} {cause}"):
            change(client, model, shadow=version)
    (server.models / model / "serving.toml").write_text("version = 1\nshadow = 3")
    wait_until(lambda: "shadow: 3 does not exist" in str(server.api.read("/v1/models")["problems"]))
    assert client.settings(model).settings["shadow"] is None


def test_a_shadow_that_breaks_holds_up_no_caller_and_no_change(server, api, client, shadowed):
    model = shadowed()
    shutil.rmtree(server.models / model / "2")
    wait_until(lambda: "2" not in api.read(f"/v2/models/{model}")["versions"])
    change(client, model, policy={"cost": 0.1})
    assert api.predict(model, [SURE] * 2)[0]["label"] == "good"
    found = wait_until(lambda: (found := client.comparison(model))["dropped"] and found)
    assert (found["decisions"], found["dropped"]) == (0, 2)
    assert "has been removed" in found["last_problem"]


def test_a_slow_shadow_drops_work_and_says_how_much(api, client, shadowed):
    def slow(folder):
        names = ["x", *(f"layer {i}" for i in range(12)), "scores"]
        weights = ["in", *["square"] * 11, "out"]
        nodes = [helper.make_node("MatMul", [a, w], [b]) for (a, b), w in zip(pairwise(names), weights, strict=True)]
        constants = {
            "in": np.ones((1, 512), "f4"),
            "square": np.eye(512, dtype="f4"),
            "out": np.eye(512, 2, dtype="f4"),
        }
        write_bundle(folder, ("bad", "good"), [number("amount")], onnx_model(nodes, {"x": 1}, 2, constants))

    model = shadowed(slow)
    wait_until(lambda: api.predict(model, [SURE] * 5000) and client.comparison(model)["dropped"])
    assert api.metric("demur_shadow_decisions_total", model=model, result="dropped") >= 5000
    assert client.comparison(model)["last_problem"] is None
    change(client, model, shadow=None)


def test_an_erased_instance_is_left_out(api, client, shadowed):
    model = shadowed()
    made = api.predict(model, [SURE, UNSURE, UNSURE])
    client.erase(made[1]["id"])  # Nearly always before the shadow has scored it.
    answer_all(api, model, "bad")
    found = wait_until(lambda: (found := client.comparison(model))["labels"]["answered"] and found)
    assert (found["decisions"] + found["dropped"], found["labels"]["answered"]) == (3, 1)


def test_promoting_through_the_file_ends_the_shadow_and_going_back_does_not_revive_it(server, client, add_model):
    model = add_model("shadow = 2", write=lambda folder: [write_claims(folder), write_claims(folder, slope=10)])
    assert client.comparison(model)["shadow"]["version"] == 2
    for version in (2, 1):
        promote(server.models / model, version)
        wait_until(lambda version=version: client.settings(model).settings["version"] == version)
        assert client.settings(model).settings["shadow"] is None


def test_replicas_share_a_comparison_that_is_removed_when_it_ends(tmp_path, database_url):
    write_claims(tmp_path / "models/claims")
    write_claims(tmp_path / "models/claims", "version = 1\nshadow = 2\nretain_days = 1", slope=10)
    with (
        Server(tmp_path, database=database_url) as one,
        Server(tmp_path, database=database_url) as other,
        Client(other.url) as client,
    ):
        for replica in (one, other):
            replica.api.predict("claims", [UNSURE] * 20)
        compared(client, "claims", 40)
        for review in one.api.claim("claims", limit=30):
            one.api.act(review, "resolve", label="good")
        found = compared(client, "claims", 40, still_open=10)
        assert (found["labels"]["answered"], rows_of(one, "shadow_cases")) == (30, 10)
        assert one.api.read("/v1/models/claims/comparison") == found
        change(client, "claims", shadow=None, retain_days=1e-5)
        wait_until(lambda: not any(rows_of(one, table) for table in ("comparisons", "shadow_tallies", "shadow_cases")))
