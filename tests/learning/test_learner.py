"""`demur learn` beside a running service. An imported model is recalibrated, which is quick and needs no torch."""

import asyncio
import json
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from demur.client import Client
from demur.db import open_database
from demur.learning.learner import Learner
from tests.support.learning import Learning, write_imported
from tests.support.server import wait_until


@pytest.fixture
def learning(server, add_model):
    made = []

    def add(promote="auto", every_labels=100, more=""):
        settings = f'audits_per_day = 100000\n{more}\n[learning]\nevery_labels = {every_labels}\npromote = "{promote}"'
        made.append(Learning(server, add_model(settings, 1, write_imported)))
        return made[-1]

    yield add
    for each in made:  # The next test's learner must have nothing to do for these.
        each.change(learning=None)


@pytest.fixture
def without_torch(tmp_path):
    (tmp_path / "torch.py").write_text("raise ModuleNotFoundError(name='torch')")
    return {"PYTHONPATH": ":".join([str(tmp_path), *sys.path])}


def test_a_better_version_waits_for_its_owner_and_is_rolled_back_when_it_does_worse(learning, without_torch, server):
    model = learning("ask")
    model.traffic(120, good_from=3)
    model.learn(**without_torch)
    assert (model.states(), model.settings()["version"]) == ([(2, "shadow")], 1)
    assert "No decision that it has scored has a label" in model.runs()[0]["gate"]["lacking"]

    model.trial(90, good_from=3)
    model.learn()
    assert (model.states(), model.settings()["version"]) == ([(2, "ready")], 1)
    assert server.api.metric("demur_learning_ready", model=model.model) == 1
    model.change(version=2, learning={"every_labels": 1000})
    assert model.states() == [(2, "promoted")]  # before any learner has seen it
    assert model.runs()[0]["reason"].startswith("An owner promoted it. It passed the gate: its risk was 0.")
    assert model.settings()["learning"]["promote"] == "ask"
    model.learn()
    assert server.api.predict(model.model, [[1.0]])[0]["label"] == "bad"

    model.trial(90, good_from=0)
    model.learn()
    with Client(server.url) as client:
        (run,) = client.learning(model.model)["runs"]
    assert (run["state"], run["labels"], run["learnt"]["method"]) == ("rolled_back", 120, "recalibrated")
    assert model.steps() == [{"shadow": 2}, {}, {"shadow": 1}, {"version": 1, "shadow": None}]
    assert run["reason"] in server.api.read(f"/v1/models/{model.model}/revisions")["revisions"][0]["note"]
    server.api.call("POST", f"/v1/models/{model.model}/revisions/5/restore")  # where it was watched
    assert (model.settings()["version"], model.settings()["shadow"]) == (2, None)


def test_a_worse_candidate_is_dropped_and_erased_decisions_are_not_learnt_from(learning, server):
    model = learning()
    for decision in model.traffic(110, good_from=3)[:7]:
        server.api.delete(f"/v1/decisions/{decision['id']}").raise_for_status()
    model.learn()
    model.trial(80, good_from=0)
    model.learn()
    assert (model.states(), model.runs()[0]["labels"]) == ([(2, "dropped")], 103)
    assert model.steps() == [{"shadow": 2}, {"shadow": None}]


def test_with_complete_feedback_it_needs_no_reviewer(learning, server):
    model = learning(more='feedback = "complete"\npolicy = { cost = 1.0 }')
    model.change(audit_rate=0)

    def send(rows):
        amounts = [[-6 + 12 * (i * 0.618 % 1)] for i in range(rows)]
        made = zip(server.api.predict(model.model, amounts), amounts, strict=True)
        labels = [{"id": each["id"], "label": "good" if amount > 3 else "bad"} for each, (amount,) in made]
        server.api.call("POST", "/v1/feedback", {"labels": labels})

    send(120)
    model.learn()
    wait_until(lambda: model.runs()[0]["gate"])
    send(90)
    wait_until(lambda: model.runs()[0]["gate"]["labels"] == 90)
    model.learn()
    assert model.states() == [(2, "promoted")]


def test_a_failed_training_is_recorded_and_serving_goes_on(learning, server):
    model = learning(every_labels=20)
    model.traffic(25, good_from=9)
    for _ in range(2):  # A new learner tries again, and the same failure is listed once.
        assert "training failed" in model.learn(code=1)
    (run,) = model.runs()
    assert (run["number"], run["state"], run["version"]) == (2, "failed", None)
    assert 'every label to learn from is "bad"' in run["reason"]
    assert server.api.metric("demur_learning_failed", model=model.model) == 1
    assert "tried again within an hour" in server.api.read(f"/v1/models/{model.model}/learning")["status"]
    assert server.api.predict(model.model, [[5.0]])[0]["label"] == "good"


def test_a_killed_learner_and_two_at_once_make_one_version_and_one_promotion(learning, server):
    model = learning()
    model.traffic(120, good_from=3)
    with model.start() as killed:
        (child,) = wait_until(psutil.Process(killed.pid).children)
        wait_until(lambda: "demur_training.learning" in child.cmdline())
        child.suspend()
        rows = Path(child.cmdline()[-1])
        assert (rows / "rows.jsonl").exists()
        killed.kill()
        child.resume()
        wait_until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)
    assert model.states() == [(None, "training")]
    assert not rows.exists()
    with closing(open_database(server.database)) as database:
        database.write(lambda tx: tx.run("UPDATE learning_runs SET lease_expires_at = 0 WHERE state = 'training'"))

    def two_at_once():
        for learner in [model.start(), model.start()]:
            with learner:
                log = learner.communicate()[1]
            assert all(json.loads(line)["level"] != "error" for line in log.splitlines())

    two_at_once()
    assert model.states() == [(2, "shadow"), (None, "failed")]
    assert not list(server.folder.glob("demur-cache-*/.draft-*/rows.jsonl"))
    model.trial(90, good_from=3)
    two_at_once()
    assert model.steps() == [{"shadow": 2}, {"version": 2, "shadow": 1}]
    assert [each["version"] for each in server.api.read(f"/v1/models/{model.model}/versions")["versions"]] == [2, 1]


def test_an_owners_shadow_is_left_alone_and_old_candidates_are_removed(learning, server):
    model = learning(every_labels=20)
    for _ in range(4):  # With no traffic for a shadow, each new candidate takes the last one's place.
        amounts = model.rng.uniform(-6, 6, 20).tolist()
        examples = {"instances": [[each] for each in amounts], "labels": ["good" if a > 2 else "bad" for a in amounts]}
        server.api.call("POST", f"/v1/models/{model.model}/examples", examples)
        model.learn()
        server.api.delete(f"/v1/models/{model.model}/examples?known_answer=false").raise_for_status()  # delays nothing
    assert [(run["version"], run["removed"]) for run in model.runs()] == [(5, False), (4, False), (3, False), (2, True)]
    assert [each["version"] for each in server.api.read(f"/v1/models/{model.model}/versions")["versions"]] == [
        5,
        4,
        3,
        1,
    ]

    model.change(shadow=3)
    model.traffic(30, good_from=2)
    model.learn()
    assert (model.runs()[0]["reason"], model.settings()["shadow"]) == ("An owner ended its shadow.", 3)
    assert "which an owner chose" in server.api.read(f"/v1/models/{model.model}/learning")["status"]


def test_a_shadow_that_has_yet_to_score_its_traffic_is_not_replaced(learning, server):
    model = learning(every_labels=20)
    model.traffic(25, good_from=2)
    model.learn()
    model.trial(30, good_from=2)
    wait_until(lambda: model.runs()[0]["gate"]["labels"] == 30)
    with closing(open_database(server.database)) as database:  # As if the verdicts had come before the scores.
        for table in ("shadow_cases", "shadow_tallies", "comparisons"):
            database.write(lambda tx, table=table: tx.run(f"DELETE FROM {table}"))
    model.learn()
    assert model.states() == [(2, "shadow")]


def test_a_running_learner_is_seen_as_soon_as_another_model_learns(learning, server, tmp_path):
    learning()
    with closing(Learner(open_database(server.database), Path(server.models), str(tmp_path))) as learner:

        async def look_twice():
            await learner.run_once()
            later = learning()
            await learner.run_once()
            return later

        later = asyncio.run(look_twice())
    assert server.api.read(f"/v1/models/{later.model}/learning")["learner_running"]


def test_a_trained_model_that_learns_asks_for_its_training_rows(learning, server, add_model):
    def warnings(name):
        return server.api.read(f"/v1/models/{name}/learning")["warnings"]

    trained = Learning(server, add_model("[learning]"))
    (warning,) = warnings(trained.model)
    assert f"demur examples add {trained.model}" in warning
    server.api.call("POST", f"/v1/models/{trained.model}/examples", {"instances": [[9, "gold"]], "labels": ["good"]})
    assert warnings(trained.model) == warnings(learning().model) == []
    trained.change(learning=None)
