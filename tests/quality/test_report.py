"""/v1/models/{name}/quality and its gauges, on both stores."""

import shutil
from contextlib import closing
from datetime import datetime

import numpy as np
import pytest
from scipy.stats import binomtest

from demur.db import open_database
from demur.rejection.links import Link
from tests.support.bundles import number, write_bundle, write_scores
from tests.support.server import wait_until
from tests.support.store import ACCEPTED, StoredModel
from tests.support.world import CLASSES, draw, flipped, review_all, send, write_world

approx = pytest.approx
SURE, UNSURE = [9.0, 40, "gold"], [0.1, 40, "gold"]


def quality(api, model, **params):
    return api.read(f"/v1/models/{model}/quality", **params)


def exact_interval(events, trials):
    limits = binomtest(events, trials).proportion_ci(method="exact")
    return approx({"estimate": events / trials, "lower": limits.low, "upper": limits.high}, abs=1e-6)


def limits(figure):
    return {key: figure[key] for key in ("estimate", "lower", "upper")}


def drift_after(api, model, decisions):
    return wait_until(lambda: (drift := quality(api, model)["drift"])["decisions"] == decisions and drift)


def test_without_traffic_or_audits_rates_are_unknown_not_zero(api, add_model):
    model = add_model(write=write_world)
    report = quality(api, model)
    assert (report["decisions"], report["reject_rate"], report["drift"]["status"]) == (0, None, "unknown")

    decisions = send(api, model, [SURE, SURE, SURE, UNSURE], ["bad"] * 4)
    review_all(api, model)
    api.call("POST", "/v1/feedback", {"labels": [{"id": decisions[0]["id"], "label": "bad"}]})
    report = quality(api, model)
    assert (report["decisions"], report["reject_rate"], report["unmeasured"]) == (4, 0.25, 3)
    assert report["reported_error_rate"] == {"estimate": 1, "at_least": approx(1 / 3), "labels": 1, "errors": 1}
    assert report["audited_error_rate"] is report["risk"] is report["class_error_rates"]["bad"] is None
    assert api.metric("demur_error_rate", model=model) is api.metric("demur_class_reject_rate", model=model) is None


def test_with_every_decision_labelled_the_figures_are_those_of_the_labels(api, add_model):
    policy = "policy = { cost = 0.3, error_costs = { bad = { good = 3 } } }"
    model = add_model(policy, audit_rate=1, write=write_world)
    decisions = send(api, model, *draw(np.random.default_rng(3), 120))
    review_all(api, model)
    report = quality(api, model)

    accepted = [d for d in decisions if d["label"]]
    wrong = [d for d in accepted if d["label"] != d["truth"]]
    assert wrong
    assert limits(report["audited_error_rate"]) == exact_interval(len(wrong), len(accepted))
    assert report["expected_error_rate"] == approx(np.mean([1 - d["confidence"] for d in accepted]))
    lost = sum(3 if d["truth"] == "bad" else 1 for d in wrong) + 0.3 * (120 - len(accepted))
    assert report["risk"]["lower"] < report["risk"]["estimate"] == approx(lost / 120)
    for name in CLASSES:
        own = [d for d in decisions if d["truth"] == name]
        assert report["class_reject_rates"][name] == exact_interval(sum(not d["label"] for d in own), len(own))
        assert report["class_error_rates"][name] == exact_interval(sum(d in wrong for d in own), len(own))
        gauge = api.metric("demur_class_error_rate", model=model, **{"class": name})
        assert gauge == approx(report["class_error_rates"][name]["estimate"])
    assert api.metric("demur_error_rate", model=model, bound="upper") == approx(report["audited_error_rate"]["upper"])

    (point,) = [point for point in report["series"] if point["decisions"]]
    assert point["audited_error_rate"] == report["audited_error_rate"]
    assert sum(point["verdicts"] for point in report["series"]) == report["queue"]["arrivals"] == 120
    assert set(np.diff([datetime.fromisoformat(p["start"]).timestamp() for p in report["series"]])) == {report["step"]}

    api.call("POST", "/v1/feedback", {"labels": [{"id": d["id"], "label": flipped(d["label"])} for d in accepted]})
    assert limits(quality(api, model)["audited_error_rate"]) == exact_interval(len(accepted), len(accepted))


def test_the_queue_and_reviewers_are_counted_without_telling_audits_apart(api, add_model):
    model = add_model("verdicts_needed = 2", audit_rate=1, write=write_world)
    decisions = send(api, model, [SURE, UNSURE, UNSURE, UNSURE], ["good", "good", "good", "bad"])
    assert quality(api, model)["queue"]["seconds_to_clear"] is None
    review_all(api, model, reviewer="<b>ann</b>")
    review_all(api, model, lambda _: "good", reviewer="bob")
    api.call("POST", f"/v1/decisions/{decisions[1]['id']}/correct", {"label": "bad"})
    report = quality(api, model)
    work = ("name", "verdicts", "pairs", "agreement", "overturned")
    assert [{key: each[key] for key in work} for each in report["reviewers"]] == [
        {"name": name, "verdicts": 4, "pairs": 4, "agreement": 0.75, "overturned": 1} for name in ("<b>ann</b>", "bob")
    ]
    assert limits(report["agreement"]) == exact_interval(3, 4)
    assert report["reviews"] == {"answered": 2, "open": 1, "unanswered": 0}
    queue = report["queue"]
    assert (queue["pending"], queue["arrivals"], queue["verdicts"], queue["resolved"]) == (1, 4, 8, 3)
    assert 60 / 3 <= queue["seconds_to_clear"] <= 180 / 3


def test_stated_targets_come_before_the_policys_bounds_and_need_evidence(api, add_model):
    settings = """policy = { max_class_reject_rates = { bad = 0.1, "*" = 0.2 } }
        [targets]
        max_error_rate = 0.3
        max_class_reject_rates = { good = 0.5 }"""
    model = add_model(settings, audit_rate=1, write=write_world)
    assert quality(api, model)["targets"]["max_class_reject_rates"] == {"bad": 0.1, "good": 0.5}
    for sent, expected in ((1, []), (5, [{"target": "max_error_rate", "class": None}])):
        send(api, model, [SURE] * sent, ["bad"] * sent)
        review_all(api, model)
        assert quality(api, model)["exceeded"] == expected


def test_a_target_for_an_unknown_class_is_refused(server, api):
    write_world(draft := server.folder / "typo", "[targets]\nmax_class_error_rates = { god = 0.1 }")
    draft.rename(server.models / "typo")
    (entry,) = wait_until(lambda: [e for e in server.log if e.get("model") == "typo"])
    assert 'targets.max_class_error_rates: unknown class "god"' in entry["cause"]


def test_drift_names_what_moved_and_counts_a_repeated_request_once(api, add_model):
    rng = np.random.default_rng(1)
    steady, aged, richer = (add_model(write=write_world) for _ in range(3))
    instances, _ = draw(rng, 1000)
    for _ in range(2):
        api.predict(steady, instances, headers={"idempotency-key": steady})
    api.predict(aged, draw(rng, 1000, age=50)[0])
    api.predict(richer, draw(rng, 900, amount=3)[0] + [[0, 40, "platinum"]] * 100)

    assert drift_after(api, steady, 1000)["status"] == "stable"
    assert api.metric("demur_drift", model=steady) == 0
    drift = drift_after(api, aged, 1000)
    assert (drift["status"], drift["moved"], drift["confidence"]["moved"]) == ("drifting", ["age"], False)
    assert drift["features"][0]["part"].startswith("above 4")
    assert drift["features"][0]["shift"] == approx(0.383, abs=0.06)  # 2 Φ(½) − 1
    assert api.metric("demur_feature_drift", model=aged, feature="age") == approx(drift["features"][0]["shift"])
    drift = drift_after(api, richer, 1000)
    assert (drift["classes"]["part"], drift["classes"]["moved"]) == ('"good"', True)
    assert (drift["novel"]["moved"], drift["novel"]["observed"]) == (True, approx(0.1))


def test_a_version_that_is_not_served_is_reported_apart_even_after_its_folder_is_gone(server, api, add_model):
    model = add_model(write=write_world)
    api.predict(model, [SURE, UNSURE])
    write_world(server.models / model, slope=0.01)
    path = f"/v1/models/{model}/versions/2/predict"
    wait_until(lambda: api.post(path, json={"instances": [SURE] * 3}).is_success)
    report = quality(api, model)
    assert (report["decisions"], report["reject_rate"], report["drift"]["version"]) == (2, 0.5, 1)
    assert [(v["version"], v["reject_rate"]) for v in report["versions"]] == [(1, 0.5), (2, 1)]
    second = quality(api, model, version=2)
    assert (second["decisions"], second["drift"]["version"]) == (3, 2)
    api.read(f"/v1/models/{model}/quality", 404, version=3)
    api.read("/v1/models/no%00thing/quality", 404, version=1)

    shutil.rmtree(server.models / model / "2")
    wait_until(lambda: api.get(f"/v2/models/{model}/versions/2/ready").status_code == 404)
    assert (quality(api, model, version=2)["decisions"], quality(api, model, version=2)["reject_rate"]) == (3, 1)
    shutil.rmtree(server.models / model)
    wait_until(lambda: api.get(f"/v1/models/{model}").status_code == 404)
    assert quality(api, model, version=1)["decisions"] == 2


def test_trying_a_version_moves_no_gauge_even_once_it_is_promoted(server, api, add_model, demur):
    model = add_model("[targets]\nmax_error_rate = 0.1", audit_rate=1, write=write_world)
    write_world(server.models / model)
    wait_until(lambda: api.read(f"/v2/models/{model}")["versions"] == ["1", "2"])
    send(api, f"{model}/versions/1", [SURE] * 4, ["good"] * 4)
    *tried, withdrawn = send(api, f"{model}/versions/2", [SURE] * 6 + [UNSURE], ["bad"] * 7)
    api.call("POST", f"/v1/decisions/{withdrawn['id']}/cancel")
    api.call("POST", "/v1/feedback", {"labels": [{"id": tried[0]["id"], "label": "bad"}]})
    review_all(api, model)
    wait_until(lambda: quality(api, model, version=2)["drift"]["decisions"] == 7)

    for version in (1, 2):
        if version == 2:
            demur("promote", server.models / model, 2)
            wait_until(lambda: api.read(f"/v1/models/{model}")["version"] == 2)
            assert quality(api, model)["drift"]["decisions"] == 0
        report = quality(api, model)
        assert (report["decisions"], report["exceeded"], report["reported_error_rate"]) == (4, [], None)
        assert (report["reviews"]["unanswered"], report["queue"]["arrivals"]) == (0, 11)
        assert sum(point["decisions"] for point in report["series"]) == 4
        assert api.metric("demur_error_rate", model=model, bound="estimate") == 0
        assert api.metric("demur_window_decisions", model=model) == 4
        own = quality(api, model, version=2)
        assert (own["audited_error_rate"]["errors"], own["reviews"]["unanswered"]) == (6, 1)


def test_a_new_target_is_judged_only_on_the_new_policys_decisions(server, api, add_model):
    model = add_model(write=write_world)
    api.predict(model, [UNSURE] * 20)
    (server.models / model / "serving.toml").write_text("version = 1\npolicy = { max_reject_rate = 0.1 }")
    wait_until(lambda: api.metric("demur_reject_rate_target", model=model) == 0.1)
    api.predict(model, [SURE] * 5)
    assert (quality(api, model)["reject_rate"], quality(api, model)["exceeded"]) == (0.8, [])
    assert api.metric("demur_reject_rate_lower", model=model) == 0

    api.predict(model, [[0, 40, "platinum"]] * 10)
    assert quality(api, model)["exceeded"] == [{"target": "max_reject_rate", "class": None}]
    assert api.metric("demur_reject_rate", model=model) == approx(10 / 15)


def test_a_versions_default_error_target_is_not_judged_on_the_version_before(server, api, add_model, demur):
    model = add_model(audit_rate=1, write=write_world)
    send(api, model, [SURE] * 6, ["bad"] * 6)
    review_all(api, model)
    assert quality(api, model)["exceeded"] == [{"target": "max_error_rate", "class": None}]
    write_world(server.models / model)
    demur("promote", server.models / model, 2)
    wait_until(lambda: api.read(f"/v1/models/{model}")["version"] == 2)
    assert (quality(api, model)["exceeded"], quality(api, model)["audited_error_rate"]["errors"]) == ([], 6)
    assert api.metric("demur_error_rate", model=model) is None


def test_audits_are_paced_by_the_last_days_traffic(server, api):
    with closing(open_database(server.database)) as database:
        StoredModel(database, "busy").record([ACCEPTED] * 5000, age=20 * 3600)
    write_world(draft := server.folder / "busy", "audit_rate = 1\naudits_per_day = 500")
    (draft / "1").rename(draft / "2")
    draft.rename(server.models / "busy")
    wait_until(lambda: api.get("/v1/models/busy").is_success)
    api.predict("busy", [SURE] * 100)
    assert quality(api, "busy")["audits"]["open"] == 10


def write_hinge(folder):
    rule = {"cost": 0.2, "threshold": 0.0}
    write_bundle(folder, CLASSES, [number(name) for name in CLASSES], None, Link.OVA_HINGE, trained_rule=rule)


@pytest.mark.parametrize(
    ("write", "instance", "label", "expected"),
    [(write_scores, [0.9, 0.05, 0.05], "cat", approx(0.1)), (write_hinge, [2, -1], "bad", None)],
)
def test_score_only_bundles_are_measured_with_or_without_probabilities(
    api, add_model, write, instance, label, expected
):
    model = add_model(audit_rate=1, write=write)
    send(api, model, [instance] * 2, [label] * 2)
    review_all(api, model)
    report = quality(api, model)
    assert (report["expected_error_rate"], report["audited_error_rate"]["audits"]) == (expected, 2)
    assert drift_after(api, model, 2)["status"] == "unknown"


def test_a_bad_window_or_model_is_named(api, add_model):
    model = add_model()
    for window in ("0", "1h", "1e99"):
        assert "window" in api.read(f"/v1/models/{model}/quality", 422, window=window)["detail"]
    assert len(quality(api, model, window=3660 * 86_400)["series"]) <= 62
    api.read("/v1/models/nothing/quality", 404)
