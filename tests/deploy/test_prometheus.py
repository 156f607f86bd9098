"""The dashboard's queries and the rules, on a real Prometheus that scrapes two replicas, one with two workers."""

import json
import re
import time
from collections import Counter
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import psycopg
import pytest
from scipy.stats import binomtest

from demur.auth import keys
from demur.db import open_database
from demur.learning import runs
from demur.records.counts import REASONS
from tests.support.prometheus import DEPLOY, Prometheus, program, rules_in
from tests.support.receiver import Receiver
from tests.support.server import Server, wait_until
from tests.support.world import CLASSES, draw, flipped, review_all, send, write_world

approx = pytest.approx
ADMIN, MONITOR = "an admin's key for this test", "a monitor's key for this test"
STRICT = """max_reject_rate = 0.01
    max_class_reject_rates = { "*" = 0.01 }
    max_class_error_rates = { "*" = 0.01 }"""
LENIENT = STRICT.replace("0.01", "0.9") + "\nmax_error_rate = 0.3"


@pytest.fixture(scope="module")
def stack(postgres, tmp_path_factory):
    program("prometheus")
    folder, receiver = tmp_path_factory.mktemp("stack"), Receiver()  # it never listens
    gone = Receiver(*[(410, {})] * 25)
    for name, settings in {
        "healthy": f"audit_rate = 1\nverdicts_needed = 2\n[targets]\n{LENIENT}",
        "unshifted": "audit_rate = 0\npolicy = { cost = 0.5 }",
        "shifted": "audit_rate = 0\npolicy = { cost = 0.5 }",
        "flipped": f"audit_rate = 1\n{gone.settings}",  # with the target that a model has when none is stated
        "strict": f"audit_rate = 1\n{receiver.settings}[targets]\n{STRICT}\n[learning]\nevery_labels = 10",
        "neglected": "audit_rate = 1\n[targets]\nmax_wait_seconds = 0.1",
        "automated": "audit_rate = 0\nmachine_seconds = 600\nmachine_audit_rate = 1",
        "blind": "live = true\naudit_rate = 0.25\naudit_by_doubt = false\npolicy = { max_error_rate = 0.1 }",
        "overspent": "live = true\naudit_rate = 0\npolicy = { max_reject_rate = 0.1 }",
        "broken": "version = 7",
        "undecided": "version = 1\nshadow = 2\n[learning]",
    }.items():
        write_world(folder / "models" / name, settings)
    write_world(folder / "models" / "undecided", slope=2)
    env = {"DEMUR_ADMIN_KEY": ADMIN, "DEMUR_MONITOR_KEY": MONITOR, **receiver.env}
    url = postgres.new_database()
    servers = [Server(folder, "--workers", workers, probe="/healthz", database=url, env=env) for workers in (2, 1)]
    with ExitStack() as running:
        running.enter_context(gone)
        prometheus = running.enter_context(Prometheus(folder, servers, MONITOR))
        for server in servers:
            running.enter_context(server)
        wait_until(lambda: len(servers[0].workers()) == 2, 60)
        apis = [server.client(ADMIN) for server in servers]
        for api in apis:  # a series of the histogram exists only from its first request on
            api.headers["connection"] = "close"  # so that both workers get some
            api.predict("unshifted", [[1, 40, "gold"]])
        prometheus.wait_until_ready()
        wait_until(lambda: prometheus.value('sum(demur_decisions_total{model="unshifted"})') == 2, 60)
        yield SimpleNamespace(prometheus=prometheus, servers=servers, apis=apis, url=url)


@pytest.fixture(scope="module")
def traffic(stack):
    """What was sent to the healthy model, how many requests there were in all, and how long predicting took."""
    rng, (first, second) = np.random.default_rng(4), stack.apis
    database = open_database(stack.url)
    reviewers = [server.client(database.write(keys.create, f"r{server.port}", "reviewer")) for server in stack.servers]
    machine = stack.servers[0].client(database.write(keys.create, "llm", "reviewer", machine=True))
    # The learner's own tests show that it leaves such runs.
    database.write(runs.save, runs.Run("strict", 1, "failed", "Training failed.", 1, 0, 0, 0, 0))
    database.write(runs.save, runs.Run("undecided", 1, "ready", "It passed the gate.", 1, 0, 0, 0, 0, version=2))
    database.close()
    seconds = []
    for api in (*stack.apis, *reviewers, machine):
        api.event_hooks["response"].append(lambda response: seconds.append((response.read(), response.elapsed)[1]))

    judged = [d for api in stack.apis for d in send(api, "healthy", *draw(rng, 20))]
    for reviewer in reviewers:
        review_all(reviewer, "healthy")
    began = time.monotonic()
    waiting = send(first, "healthy", [[0, 40, "gold"], [0, 40, "platinum"], [9, 40, "gold"]], ["good"] * 3)
    first.act(first.claim("healthy")[0], "escalate")
    accepted = [d for d in judged if d["label"]]
    feedback = [{"id": d["id"], "label": d["label"] if i else flipped(d["label"])} for i, d in enumerate(accepted[:4])]
    second.call("POST", "/v1/feedback", {"labels": feedback})
    for decision, told in zip(accepted, feedback, strict=False):  # Feedback outranks an audit's verdict.
        decision["truth"] = told["label"]

    for api in stack.apis:
        for _ in range(3):
            api.predict("unshifted", draw(rng, 3000)[0])
        api.predict("shifted", draw(rng, 500, age=48)[0])
    for model in ("flipped", "strict"):
        send(first, model, *draw(rng, 25))
        review_all(reviewers[1], model, flipped)
    send(first, "automated", [[0, 40, "gold"]] * 4, ["good"] * 4)
    review_all(machine, "automated", flipped)
    review_all(reviewers[0], "automated")
    unchecked = sum(bool(d["label"]) for d in send(first, "blind", *draw(rng, 200)))
    second.predict("overspent", [[0, 40, "gold"]] * 100)
    late = sum(not d["label"] for d in send(second, "neglected", *draw(rng, 30), queue="de", due_seconds=0.1))
    return SimpleNamespace(
        judged=judged,
        waiting=waiting,
        late=late,
        unchecked=unchecked,
        began=began,
        seconds=[s.total_seconds() for s in seconds],
    )


def eventually(observe, expected):
    """Fails with the difference, rather than with a timeout."""
    deadline = time.monotonic() + 40
    while (observed := observe()) != (wanted := expected()) and time.monotonic() < deadline:
        time.sleep(0.3)
    assert observed == wanted


class Between:
    def __init__(self, low, high):
        self.low, self.high = low, high

    def __eq__(self, value):
        return self.low <= value <= self.high

    def __repr__(self):
        return f"between {self.low} and {self.high}"


def expected_panels(traffic):
    """By title and legend, from what was sent."""
    judged, everything = traffic.judged, traffic.judged + traffic.waiting
    accepted, rejected = [d for d in judged if d["label"]], [d for d in judged if not d["label"]]
    wrong, reject_rate = [d for d in accepted if d["label"] != d["truth"]], (len(rejected) + 2) / 43
    limits = binomtest(len(wrong), len(accepted)).proportion_ci(method="exact")
    errors = {"estimate": len(wrong) / len(accepted), "lower": limits.low, "upper": limits.high}

    def of_class(part, name):
        def scaled(decisions):  # the three that wait are taken to be like the others of their outcome
            return sum(
                1 + (1 / len(accepted) if d["label"] else 2 / len(rejected)) for d in decisions if d["truth"] == name
            )

        return scaled(part) / scaled(judged)

    def per_second(counts):  # rate() stretches what it saw by up to a scrape's interval
        return {key: Between(0.97 * count / 300, 1.2 * count / 300) for key, count in counts.items()}

    def by_class(part):
        return {name: of_class(part, name) for name in CLASSES} | {f"{name} target": 0.9 for name in CLASSES}

    reasons = Counter(d["reason"] or "none" for d in everything)
    return {
        "Error rate": {"error rate": errors["estimate"]},
        "Error rate, at most": {"error rate, at most": errors["upper"]},
        "Reject rate": {"reject rate": reject_rate},
        "Waiting": {"waiting": 3},
        "Time to clear": {"time to clear": Between(3 * 60 / 40, 3 * 240 / 40)},
        "Drift": {"drift": 0},
        "Audited error rate": errors
        | {"target": 0.3, "expected": np.mean([1 - d["confidence"] for d in everything if d["label"]])},
        "Rejections": {"window": reject_rate, "novel": 1 / 43, "target": 0.9}
        | {"last 5 minutes": Between(reject_rate * 0.9, reject_rate * 1.1)},
        "Error rate by true class": by_class(wrong),
        "Reject rate by true class": by_class(rejected),
        "Cost per decision": {key: 0.2 * reject_rate + (1 - reject_rate) * rate for key, rate in errors.items()},
        "Audits in the window": {"answered": len(accepted), "open": 1, "unanswered": 0},
        "Errors in feedback": {"reported": 0.25},
        "Targets exceeded": dict.fromkeys(
            ["max_error_rate", "max_reject_rate", "max_class_reject_rates", "max_class_error_rates"], 0
        ),
        "What has moved": dict.fromkeys(["confidence", "classes", "novel", "features"], 0),
        "Features that moved": {},
        "Reviews waiting": {"all": 3, "audits": 1, "escalated": 1},
        "Oldest review": {"oldest": Between(0.01, time.monotonic() - traffic.began), "target": 14_400},
        "Waiting by queue": {},
        "Overdue": {"all": 0},
        "Machine reviewers' error rate": {},
        "In and out": {"arrived": 43, "resolved": 40, "withdrawn": 0},
        "Reviewer agreement": {"agreement": 1},
        "Decisions a second": per_second({**dict.fromkeys(REASONS, 0), **reasons}),
        "Labels a second": per_second({"audit": len(accepted), "review": len(rejected), "feedback": 4}),
        "Webhook backlog": {"events": 0},
        # Each route's first requests come before its series does, and rate() misses them.
        "Requests a second": {"200": Between(8 / 300, 1.2 * len(traffic.seconds) / 300)},
        "Predict latency": {"p99": Between(0.001, 2.5 * max(traffic.seconds))},
        "Replicas": {"up": 2, "with a database": 2},
        "Against the live bound": {},
        "Live state": {},
        "Live audit chance": {},
        "Labels since the last training": {},
        "Learning needs a person": {},
    }


def panels(prometheus, model):
    dashboard = json.loads((DEPLOY / "grafana" / "dashboards" / "demur.json").read_text())
    return {
        panel["title"]: {
            re.sub(r"{{(\w+)}}", lambda match, labels=labels: labels[match[1]], target["legendFormat"]): value
            for target in panel["targets"]
            for labels, value in prometheus.query(target["expr"].replace("$model", model))
        }
        for panel in dashboard["panels"]
        if panel["type"] != "row"
    }


def test_every_query_of_the_dashboard_gives_what_was_sent(stack, traffic):
    def expected():
        return {
            title: {key: v if isinstance(v, Between) else approx(v, abs=1e-6) for key, v in series.items()}
            for title, series in expected_panels(traffic).items()
        }

    eventually(lambda: panels(stack.prometheus, "healthy"), expected)
    # The panels that are empty for a healthy model.
    eventually(
        lambda: panels(stack.prometheus, "shifted")["Features that moved"], lambda: {"age": approx(0.31, abs=0.06)}
    )
    eventually(lambda: panels(stack.prometheus, "strict")["Webhook backlog"], lambda: {"events": 25})
    eventually(lambda: panels(stack.prometheus, "neglected")["Waiting by queue"], lambda: {"default": 0, "de": 30})
    machine = {"llm estimate": 1, "llm lower": approx(0.025 ** (1 / 4)), "llm upper": 1, "target": 0.1}
    eventually(lambda: panels(stack.prometheus, "automated")["Machine reviewers' error rate"], lambda: machine)
    overdue = {"all": traffic.late, "default": 0, "de": traffic.late}
    eventually(lambda: panels(stack.prometheus, "neglected")["Overdue"], lambda: overdue)
    spent = {"excess": 100 - 0.1 * 100, "allowance": 200, "awaiting labels": 0}
    eventually(lambda: panels(stack.prometheus, "overspent")["Against the live bound"], lambda: spent)
    eventually(
        lambda: panels(stack.prometheus, "blind")["Live state"], lambda: {"holding": 0, "recovering": 0, "blind": 1}
    )
    blind, reported = panels(stack.prometheus, "blind"), stack.apis[0].read("/v1/models/blind/quality")["live"]
    assert blind["Against the live bound"]["awaiting labels"] == approx(traffic.unchecked, rel=0.2)
    assert 0.25 <= blind["Live audit chance"]["audit chance"] == approx(reported["audit_chance"])
    learning = panels(stack.prometheus, "strict")
    assert learning["Labels since the last training"] == {"new labels": 25}
    assert learning["Learning needs a person"] == {"training failed": 1, "version waits": 0, "no learner": 1}
    assert len(stack.prometheus.query("count by (model) (demur_model_load_failed)")) == 11  # the list of models


def test_each_alert_fires_for_its_cause_and_for_no_healthy_model(stack, traffic):
    """It ends by stopping the service, so it comes last."""
    prometheus = stack.prometheus
    expected = {
        ("DemurDrift", "shifted"),
        ("DemurErrorRateAboveTarget", "flipped"),
        ("DemurReloadFailed", "broken"),
        ("DemurMachineErrorRateAboveTarget", "automated"),
        *((f"Demur{rate}RateAboveTarget", "strict") for rate in ("Error", "Reject", "ClassError", "ClassReject")),
        ("DemurLiveBlind", "blind"),
        *(("DemurQueueGrowing", unreviewed) for unreviewed in ("blind", "overspent")),
        *((f"Demur{name}", "overspent") for name in ("LiveRecovering", "RejectRateAboveTarget", "Drift")),
        *((f"Demur{name}", "strict") for name in ("WebhooksFailing", "TrainingFailed", "LearnerMissing")),
        ("DemurVersionWaiting", "undecided"),
        *((f"Demur{name}", "flipped") for name in ("WebhookDisabled", "WebhooksFailing")),
        *((f"Demur{name}", "neglected") for name in ("QueueOld", "QueueGrowing", "AuditsStalled", "ReviewsOverdue")),
    }
    wait_until(lambda: stack.apis[0].read("/v1/models/unshifted/quality")["drift"]["decisions"] == 18_002)
    eventually(prometheus.firing, lambda: expected)
    assert prometheus.value('max(demur_drift{model="unshifted"})') == 0
    assert not prometheus.unhealthy_rules()

    def fires(name):
        wait_until(lambda: (name, None) in prometheus.firing())
        expected.add((name, None))

    def requests_fail():
        for _ in range(10):
            stack.apis[0].predict("broken", [[1, 40, "gold"]], status=503)
        return ("DemurRequestsFailing", None) in prometheus.firing() or time.sleep(0.3)

    wait_until(requests_fail)
    fires("DemurRequestsFailing")
    stack.servers[1].kill()
    fires("DemurReplicaDown")
    assert prometheus.value('max(demur_reviews_pending{model="healthy"})') == 3  # from the two workers alone
    with psycopg.connect(stack.url.rpartition("/")[0] + "/postgres", autocommit=True) as connection:
        connection.execute(f"DROP DATABASE {stack.url.rpartition('/')[2]} WITH (FORCE)")
    fires("DemurDatabaseDown")
    stack.servers[0].kill()
    fires("DemurDown")
    assert {name for name, _ in expected} == {rule["alert"] for rule in rules_in("alerts.yml")}
